//! The way in for plain `cargo test`: stand-ins for `std`'s primitives, which announce each
//! operation in a run and are the real thing outside one.

pub mod alloc;
mod annotations;
pub mod cell;
mod check;
pub mod collections;
pub mod future;
pub mod hint;
pub mod model;
pub mod parking_lot;
mod rt;
pub mod symbolic;
pub mod sync;
pub mod thread;
pub mod time;

pub use racefuzz_macros::test;

pub use self::annotations::{__sometimes, Random, atomic_region, input, random};
pub use self::check::{
    Config, Finding, Kind, Predictor, Report, Site, Status, Strategy, Verdict, check, verify,
};
pub use self::model::{explore, model, skip_branch, stop_exploring};
