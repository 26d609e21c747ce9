//! From a trace, the bugs that other schedules could show.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod analyses;
pub mod atomicity;
mod budget;
mod hold;
pub mod lock_cycles;
pub mod predict;
pub mod recording;

pub use self::budget::Budget;
pub use self::hold::Hold;
