//! Traces that can be gone through again and again, without being held in memory.

use std::borrow::Cow;
use std::io::{self, Read};

use super::repair::Repair;
use super::{Error, Event, Names, Recording, formats};

/// What is known of a trace once it has been read.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Its names.
    pub names: Names,
    /// How many events it came with, before any was dropped or added.
    pub records: u64,
    /// What was repaired.
    pub warnings: Vec<String>,
}

/// Where a trace comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// It is in memory.
    Memory(&'a Recording),
    /// Each call gives its bytes from the start.
    Stream(&'a dyn Fn() -> io::Result<Box<dyn Read + 'a>>),
}

impl<'a> Source<'a> {
    /// Shows `visit` all the well-formed events, a batch at a time.
    pub fn scan(self, visit: &mut dyn FnMut(&[Event])) -> Result<Cow<'a, Summary>, Error> {
        match self {
            Self::Memory(recording) => {
                visit(&recording.events);
                Ok(Cow::Borrowed(&recording.summary))
            }
            Self::Stream(open) => scan(open()?, visit).map(Cow::Owned),
        }
    }

    /// The same for the events as they are written, marks and requests included.
    pub(super) fn scan_verbatim(
        self,
        visit: &mut dyn FnMut(&[Event]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Memory(recording) => visit(&recording.events),
            Self::Stream(open) => {
                formats::decode(open()?, &mut |batch, _, _| visit(batch)).map(drop)
            }
        }
    }

    /// At least the first `count` events in memory, or all if there are fewer.
    pub fn load(self, count: usize) -> Result<Cow<'a, Recording>, Error> {
        if let Self::Memory(recording) = self {
            return Ok(Cow::Borrowed(recording));
        }
        let mut events = Vec::new();
        let summary = self.scan(&mut |batch| {
            events.extend_from_slice(&batch[..batch.len().min(count - events.len())]);
        })?;
        Ok(Cow::Owned(Recording { events, summary: summary.into_owned() }))
    }
}

pub(super) fn scan(input: impl Read, visit: &mut dyn FnMut(&[Event])) -> Result<Summary, Error> {
    let (mut repair, mut repaired) = (Repair::default(), Vec::new());
    let names = formats::decode(input, &mut |batch, names, place| {
        repair.feed(batch, names, place, &mut repaired)?;
        visit(&repaired);
        repaired.clear();
        Ok(())
    })?;
    let summary = repair.finish(names, &mut repaired);
    visit(&repaired);
    Ok(summary)
}
