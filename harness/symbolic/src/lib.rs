//! Questions about symbolic inputs, for an SMT solver.
//!
//! A [`SmtSearch`] gets to counterexamples fast. It is the method of Zhuang Li, Qiuping Yi and Jeff
//! Huang, "VeriFix: Verifying Your Fix Towards An Atomicity Violation", whose sections and
//! algorithms the modules here name. Its constraints see only symbolic cells, locks, and the
//! starts, ends and wake-ups of threads, so that finding nothing proves nothing about a program
//! with other shared data. What does is a [`Partition`] of the inputs, with every schedule explored
//! for one member of each class.

#![forbid(unsafe_code)]

mod atomicity;
mod cycles;
mod encode;
mod hunt;
mod partition;
mod path;
mod prefixes;
mod process;
mod schedule;
mod smt;

pub use self::hunt::{Proposal, SmtSearch};
pub use self::partition::{Partition, Shortfall};
pub use self::prefixes::Prefix;
pub use self::process::{Setup, SolverError};
