//! A concurrency fuzzer. It predicts which statements could race, deadlock or break atomicity,
//! holds threads at them until the bug happens, and replays any failure from a seed.
//!
//! This crate is the engine behind the `cargo racefuzz` command, which is the way to use it. Its
//! modules are shared with the command and its runtime, and are not a public interface.

#![deny(unsafe_code)]

#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod campaign;
#[doc(hidden)]
pub mod engine;
#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod plan;
#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod predict;
#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod run;
#[cfg(feature = "shims")]
mod shims;
#[doc(hidden)]
pub mod strategy;
#[doc(hidden)]
pub mod symbols;
#[doc(hidden)]
pub mod trace;
#[doc(hidden)]
pub mod wire;

#[cfg(feature = "shims")]
pub use self::shims::*;
