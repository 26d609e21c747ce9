//! Traces that can be gone through again and again, perhaps without being held in memory.

use std::borrow::Cow;

use super::{Error, Event, Recording, Summary};

/// Where a trace comes from.
pub trait Source {
    /// Shows `visit` all the well-formed events, a batch at a time.
    fn scan(&self, visit: &mut dyn FnMut(&[Event])) -> Result<Cow<'_, Summary>, Error>;

    /// Shows `visit` the events as they are written: unrepaired, with all marks and requests.
    fn scan_verbatim(
        &self,
        visit: &mut dyn FnMut(&[Event]) -> Result<(), Error>,
    ) -> Result<(), Error>;

    /// At least the first `count` events in memory, or all if there are fewer.
    fn load(&self, count: usize) -> Result<Cow<'_, Recording>, Error>;
}

impl Source for Recording {
    fn scan(&self, visit: &mut dyn FnMut(&[Event])) -> Result<Cow<'_, Summary>, Error> {
        visit(&self.events);
        Ok(Cow::Borrowed(&self.summary))
    }

    fn scan_verbatim(
        &self,
        visit: &mut dyn FnMut(&[Event]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        visit(&self.events)
    }

    fn load(&self, _: usize) -> Result<Cow<'_, Recording>, Error> {
        Ok(Cow::Borrowed(self))
    }
}
