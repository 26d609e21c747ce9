//! x86-64, with the System V calling convention.

#[macro_use]
pub mod stub;
#[macro_use]
mod fast_path;
#[macro_use]
pub mod unwind;

pub mod abi;
pub mod context;
pub mod frames;
pub mod instructions;
pub mod layout;
pub mod legacy;
