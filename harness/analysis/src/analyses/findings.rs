//! What an analysis has found, and how far that can be trusted.

use racefuzz_core::engine::OpKind;

use super::stream::{Races, Side};
use super::witness::Witness;
use crate::atomicity;
use crate::trace::{Event, EventId};

/// How far a result can be trusted, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Soundness {
    /// A schedule that shows it has been found and checked.
    Witnessed,
    /// The trace has a predictable race or deadlock, though perhaps not this one.
    Sound,
    /// It may be false.
    Candidate,
    /// No predictable trace has it.
    Refuted,
}

/// One race, deadlock or atomicity violation.
#[derive(Clone, Debug)]
pub struct Finding {
    /// A race's accesses in the recorded order; the acquisitions at which a deadlock's threads
    /// wait, each for the next; or a violation's accesses in the violating order.
    pub events: Vec<(EventId, Event)>,
    /// How far it can be trusted.
    pub soundness: Soundness,
    /// The schedule that shows it. Even a witnessed finding has none if earlier findings have used
    /// up the memory for witnesses.
    pub witness: Option<Witness>,
}

impl Finding {
    /// The name of its pattern, if it is an atomicity violation.
    pub fn pattern(&self) -> Option<&'static str> {
        atomicity::pattern(self.events.iter().map(|(_, event)| event.writes()))
    }

    pub(super) fn race(variable: u32, pair: [Side; 2], soundness: Soundness) -> Self {
        let event = |Side { event, thread, writes, location }| {
            let op = if writes { OpKind::Write } else { OpKind::Read };
            (EventId(event), Event { thread, op, object: variable, location })
        };
        Self { events: pair.map(event).into(), soundness, witness: None }
    }
}

/// The results of one analysis.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// How many accesses race with an earlier one.
    pub racy_events: u64,
    /// One for each variable and pair of locations.
    pub races: Vec<Finding>,
    /// One for each set of locks and locations.
    pub deadlocks: Vec<Finding>,
    /// One for each sequence of variables and locations.
    pub atomicity_violations: Vec<Finding>,
    /// The limits that the analysis ran into, in words.
    pub limits: Vec<String>,
    /// Whether the analysis gave up on a race or deadlock, and does not list it.
    pub is_inconclusive: bool,
}

impl Findings {
    pub(super) fn of(races: &Races, soundness: Soundness) -> Self {
        let mut findings = Self { racy_events: races.racy_events, ..Self::default() };
        let first = races.distinct.iter().map(|r| Finding::race(r.variable, r.pairs[0], soundness));
        findings.races.extend(first);
        if !races.has_every_pair && races.racy_events > 0 {
            let limit =
                "the trace is too long or too racy for every pair of locations to be listed";
            findings.limits.push(limit.to_owned());
        }
        findings
    }

    /// Whether anything is or may be a bug. An interleaving that breaks atomicity is one only if
    /// atomicity was meant, which a trace does not tell.
    pub fn has_bugs(&self) -> bool {
        self.races
            .iter()
            .chain(&self.deadlocks)
            .any(|finding| finding.soundness != Soundness::Refuted)
    }
}
