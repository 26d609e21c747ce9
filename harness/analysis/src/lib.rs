//! From the trace of one run, the bugs that other schedules could show.
//!
//! | Module | Job |
//! |---|---|
//! | [`trace`] | The trace model: events on variables, locks and threads |
//! | [`import`], `formats` | Where a trace comes from: one of our own runs, or a file |
//! | [`analyses`] | The published analyses of a trace, one file each |
//! | [`lock_cycles`], [`atomicity`] | The shapes of deadlocks and atomicity violations |
//! | [`predict`] | Ranked candidates, for a campaign to force |
//! | [`recording`] | The part that `racefuzz` offers its users |
//!
//! The feature `formats` adds the reading and writing of files, and changes no result.
//!
//! Apart from [`recording`] and [`analyses::Predictor`], this crate serves racefuzz's other crates,
//! at exactly their version, and is no public interface.

#![forbid(unsafe_code)]

pub mod analyses;
pub mod atomicity;
mod budget;
mod dense;
#[cfg(feature = "formats")]
pub mod formats;
mod hold;
pub mod import;
pub mod lock_cycles;
mod locksets;
pub mod predict;
pub mod recording;
pub mod trace;

pub use self::budget::Budget;
pub use self::hold::Hold;
