//! Recorded traces, and what else their programs could have done.
//!
//! [Read](Recording::read) a trace or [build](Builder) one, and ask [`SeqCheck`] whether some of
//! its events could happen in another order. Here `b`'s write comes long after `a`'s, and a lock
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

mod builder;
mod error;
mod event;
#[doc(hidden)]
pub mod formats;
mod from_run;
mod names;
mod repair;
mod source;
#[cfg(test)]
pub(crate) mod tests;

use std::borrow::Cow;
use std::io::Read;

pub use self::builder::{Action, Builder};
pub use self::error::Error;
pub use self::event::EventId;
#[doc(hidden)]
pub use self::{
    event::{Event, Location, Op, Space, Thread},
    from_run::RecordedRun,
    names::Names,
    source::{Source, Summary},
};
pub use crate::analyses::seqcheck::{Feasibility, QueryError, SeqCheck};
pub use crate::analyses::witness::Witness;

/// The events of one execution, in the order in which they happened.
///
/// It is well formed: a lock is taken only when it is free, and not again by its holder.
///
/// Methods that take an [`EventId`] panic if the recording has no such event.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub(crate) events: Vec<Event>,
    #[doc(hidden)]
    pub summary: Summary,
}

impl Recording {
    /// Reads racefuzz's own format, STD text or RapidBin, and tells them apart by content.
    ///
    /// # Errors
    ///
    /// If `input` fails, is compressed, is in none of the formats, or is no possible execution.
    pub fn read(input: impl Read) -> Result<Self, Error> {
        let mut events = Vec::new();
        let summary = source::scan(input, &mut |batch| events.extend_from_slice(batch))?;
        Ok(Self { events, summary })
    }

    /// Every event, in order. Those that mean nothing, such as a re-entrant acquisition, are gone.
    pub fn events(&self) -> impl ExactSizeIterator<Item = EventId> + use<> {
        (0..self.events.len() as u32).map(EventId)
    }

    /// The events at `location`, in order.
    pub fn events_at(&self, location: &str) -> impl Iterator<Item = EventId> {
        let wanted = self.summary.names.find_location(location);
        self.events().filter(move |id| Some(self.events[id.index()].location) == wanted)
    }

    /// The name of the thread that did `event`.
    pub fn thread(&self, event: EventId) -> &str {
        self.summary.names.thread(self.events[event.index()].thread)
    }

    /// Where in the program `event` is.
    pub fn location(&self, event: EventId) -> Cow<'_, str> {
        self.summary.names.location_name(self.events[event.index()].location)
    }

    /// What had to be repaired to make it well formed.
    pub fn warnings(&self) -> &[String] {
        &self.summary.warnings
    }
}
