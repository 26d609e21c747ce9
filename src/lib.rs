//! A concurrency fuzzer. It predicts which statements could race, deadlock or break atomicity,
//! holds threads at them until the bug happens, and replays any failure from a seed.
//!
//! The `cargo racefuzz` command fuzzes a crate as it is. This library does the same under plain
//! `cargo test`, for code that takes its threads and locks from here rather than from `std`:
//!
//! ```should_panic
//! use racefuzz::sync::atomic::{AtomicU32, Ordering::SeqCst};
//! use racefuzz::thread;
//!
//! racefuzz::check(|| {
//!     let count = AtomicU32::new(0);
//!     let increment = || count.store(count.load(SeqCst) + 1, SeqCst);
//!     thread::scope(|scope| {
//!         scope.spawn(increment);
//!         scope.spawn(increment);
//!     });
//!     assert_eq!(count.load(SeqCst), 2);
//! });
//! ```
//!
//! Outside a run, every shim behaves as the real thing.
//!
//! # Targets
//!
//! The shims need threads, and panics that unwind. They switch threads fastest on x86-64 Linux with
//! glibc.

#![deny(unsafe_code)]

#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod analyses;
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
pub mod recording;
#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod run;
#[cfg(feature = "shims")]
mod shims;
#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod solve;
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
