//! From a trace, the bugs that other schedules could show.

#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod analyses;
pub mod predict;
pub mod recording;
