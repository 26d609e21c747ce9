//! A whole trace in memory.

use std::borrow::Cow;

use super::event::{Event, EventId};
use super::names::Names;

/// What is known of a trace once it has been read, apart from its events.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The names behind the numbers in its events.
    pub names: Names,
    /// How many events it came with, before any was dropped or added.
    pub records: u64,
    /// What was repaired.
    pub warnings: Vec<String>,
}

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
