//! A concurrency fuzzer.

#![forbid(unsafe_code)]

#[cfg(feature = "campaign")]
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod symbols;
