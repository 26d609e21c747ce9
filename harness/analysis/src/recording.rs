//! Recorded traces, and what else their programs could have done.
//!
//! Read a [`Recording`] or [build](Builder) one, and ask [`SeqCheck`] whether some of its
//! events could happen in another order. Here `b`'s write comes long after `a`'s, and a lock
//! lies between them. Yet the two can meet:
//!
//! ```
//! use racefuzz_analysis::recording::{Action, Builder, Feasibility, SeqCheck};
//!
//! let recording = Builder::new()
//!     .event("a", Action::Write("x"), "a.rs:1")
//!     .event("a", Action::Acquire("m"), "a.rs:2")
//!     .event("a", Action::Release("m"), "a.rs:3")
//!     .event("b", Action::Acquire("m"), "b.rs:1")
//!     .event("b", Action::Release("m"), "b.rs:2")
//!     .event("b", Action::Write("x"), "b.rs:3")
//!     .build()?;
//! let [a, b] = ["a.rs:1", "b.rs:3"].map(|at| recording.events_at(at).next().unwrap());
//!
//! let answer = SeqCheck::new(&recording).check(&[b, a], &[(b, a)])?;
//! let Feasibility::Feasible(witness) = answer else { panic!("they can meet") };
//! let order: Vec<_> = witness.events().map(|event| recording.location(event)).collect();
//! assert_eq!(order, ["b.rs:1", "b.rs:2", "b.rs:3", "a.rs:1"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use crate::analyses::seqcheck::{Feasibility, QueryError, SeqCheck};
pub use crate::analyses::witness::Witness;
pub use crate::trace::{Action, Builder, Error, EventId, Recording};
