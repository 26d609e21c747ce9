//! Predictive analyses: from one recording, the bugs that other schedules would show.
//!
//! A *predictable trace* is one that the recording proves possible. Each thread runs a prefix of
//! its events, locks exclude as they should, forks, joins and notifications hold, and each *causal*
//! read sees the write that it saw. A read is causal if its thread goes on to a branch, or to an
//! event that another depends on: a write that a causal read sees, a fork, a notification, its end.

mod dc;
mod findings;
mod hb;
mod hybrid;
mod sdp;
pub(crate) mod seqcheck;
mod shb;
mod stream;
#[cfg(test)]
mod tests;
mod vindicate;
mod wcp;
mod wdp;
pub(crate) mod witness;

use std::borrow::Cow;

pub use self::findings::{Finding, Findings, Worth};
pub use self::seqcheck::pattern;
use self::stream::{Census, Detector, Order, Races};
use crate::recording::{Error, Recording, Source, Summary};

/// The analyses, from the cheapest and blindest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Analysis {
    Hybrid,
    Hb,
    Shb,
    Wcp,
    Dc,
    Sdp,
    Wdp,
    SeqCheck,
}

impl Analysis {
    pub const ALL: [Self; 8] = {
        use Analysis::*;
        [Hybrid, Hb, Shb, Wcp, Dc, Sdp, Wdp, SeqCheck]
    };

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hybrid => "hybrid",
            Self::Hb => "hb",
            Self::Shb => "shb",
            Self::Wcp => "wcp",
            Self::Dc => "dc",
            Self::Sdp => "sdp",
            Self::Wdp => "wdp",
            Self::SeqCheck => "seqcheck",
        }
    }
}

/// WCP and SDP can report a false race where one lock is handed over for another.
fn sound_if_nested(races: Races) -> (Races, Worth) {
    let worth = if races.is_nested { Worth::Sound } else { Worth::Candidate };
    (races, worth)
}

/// Runs analyses on one trace, and keeps what they can share.
pub struct Analyser<'a> {
    source: Source<'a>,
    effort: f64,
    seeks_atomicity: bool,
    summary: Option<Cow<'a, Summary>>,
    census: Option<Census>,
    /// The start of the trace, and how many events were asked for.
    loaded: Option<(Cow<'a, Recording>, usize)>,
}

impl<'a> Analyser<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            effort: 1.0,
            seeks_atomicity: true,
            summary: None,
            census: None,
            loaded: None,
        }
    }

    /// Multiplies the work that searches for witnesses may do. It is counted in steps, never in
    /// time, so results repeat.
    pub fn with_effort(self, effort: f64) -> Self {
        Self { effort, ..self }
    }

    /// Leaves out the search for atomicity violations.
    pub fn without_atomicity(self) -> Self {
        Self { seeks_atomicity: false, ..self }
    }

    pub fn run(&mut self, analysis: Analysis) -> Result<Findings, Error> {
        let (races, worth) = match analysis {
            // These are so fast that a census would cost more than it saves.
            Analysis::Hb => (self.detect(hb::Hb::default(), 1)?, Worth::Sound),
            Analysis::Shb => (self.detect(shb::Shb::default(), 1)?, Worth::Sound),
            Analysis::Hybrid => (self.survey(|_| hybrid::Hybrid::default(), 1)?, Worth::Candidate),
            Analysis::Wcp => sound_if_nested(self.survey(|_| wcp::Wcp::default(), 1)?),
            Analysis::Sdp => sound_if_nested(self.survey(|_| sdp::Sdp::default(), 1)?),
            Analysis::Dc => return self.vindicated(|_| dc::Dc::default()),
            Analysis::Wdp => return self.vindicated(|census| wdp::Wdp::new(census.has_branches)),
            Analysis::SeqCheck => {
                let Self { effort, seeks_atomicity, .. } = *self;
                return Ok(seqcheck::find_bugs(self.load(usize::MAX)?, effort, seeks_atomicity));
            }
        };
        Ok(Findings::of(&races, worth))
    }

    /// The trace's names and warnings, once an analysis has run.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_deref().or_else(|| Some(&self.recording()?.summary))
    }

    /// The events that the witnesses found so far are made of.
    pub fn recording(&self) -> Option<&Recording> {
        self.loaded.as_ref().map(|(recording, _)| &**recording)
    }

    fn detect(&mut self, order: impl Order, per_race: usize) -> Result<Races, Error> {
        let mut detector = Detector::new(order, self.census.as_ref(), Races::new(per_race));
        self.summary = Some(self.source.scan(&mut |batch| detector.feed(batch))?);
        Ok(detector.finish())
    }

    /// Detects after a census.
    fn survey<O: Order>(&mut self, new: fn(&Census) -> O, per_race: usize) -> Result<Races, Error> {
        let census = match &mut self.census {
            Some(census) => census,
            none => {
                let mut census = Census::default();
                self.source.scan(&mut |batch| census.feed(batch))?;
                none.insert(census)
            }
        };
        let order = new(census);
        self.detect(order, per_race)
    }

    fn vindicated<O: Order>(&mut self, new: fn(&Census) -> O) -> Result<Findings, Error> {
        let (races, effort) = (self.survey(new, vindicate::INSTANCES)?, self.effort);
        if races.distinct.is_empty() {
            return Ok(Findings::of(&races, Worth::Candidate));
        }
        Ok(vindicate::vindicate(self.load(vindicate::MAX_EVENTS)?, &races, effort))
    }

    fn load(&mut self, count: usize) -> Result<&Recording, Error> {
        let loaded = match self.loaded.take().filter(|(_, asked)| *asked >= count) {
            Some(loaded) => loaded,
            None => (self.source.load(count)?, count),
        };
        Ok(&self.loaded.insert(loaded).0)
    }
}
