//! A trace that is decoded and repaired as it is read.

use std::borrow::Cow;
use std::io::{self, Read};

use super::decode;
use crate::trace::repair::Repair;
use crate::trace::{Error, Event, Recording, Source, Summary};

/// A trace in any format. Each call of the function gives its bytes from the start.
pub struct Stream<F>(pub F);

impl<R: Read, F: Fn() -> io::Result<R>> Source for Stream<F> {
    fn scan(&self, visit: &mut dyn FnMut(&[Event])) -> Result<Cow<'_, Summary>, Error> {
        scan(&mut self.0()?, visit).map(Cow::Owned)
    }

    fn scan_verbatim(
        &self,
        visit: &mut dyn FnMut(&[Event]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        decode(&mut self.0()?, &mut |batch, _, _| visit(batch)).map(drop)
    }

    fn load(&self, count: usize) -> Result<Cow<'_, Recording>, Error> {
        load(&mut self.0()?, count).map(Cow::Owned)
    }
}

impl Recording {
    /// Reads racefuzz's own format, STD text or RapidBin, and tells them apart by content.
    ///
    /// # Errors
    ///
    /// If `input` fails, is compressed, is in none of the formats, or is no possible execution.
    pub fn read(mut input: impl Read) -> Result<Self, Error> {
        load(&mut input, usize::MAX)
    }
}

fn load(input: &mut dyn Read, count: usize) -> Result<Recording, Error> {
    let mut events = Vec::new();
    let summary = scan(input, &mut |batch| {
        events.extend_from_slice(&batch[..batch.len().min(count - events.len())]);
    })?;
    Ok(Recording { events, summary })
}

fn scan(input: &mut dyn Read, visit: &mut dyn FnMut(&[Event])) -> Result<Summary, Error> {
    let (mut repair, mut repaired) = (Repair::default(), Vec::new());
    let names = decode(input, &mut |batch, names, place| {
        repair.feed(batch, names, place, &mut repaired)?;
        visit(&repaired);
        repaired.clear();
        Ok(())
    })?;
    let summary = repair.finish(names, &mut repaired);
    visit(&repaired);
    Ok(summary)
}
