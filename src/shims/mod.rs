//! The way in for plain `cargo test`: stand-ins for `std`'s primitives, which announce each
//! operation in a run and are the real thing outside one.

mod check;
pub mod future;
pub mod hint;
mod rt;
pub mod thread;
pub mod time;

pub use self::check::{Config, Finding, Kind, Report, Site, Status, Strategy, check, model};
