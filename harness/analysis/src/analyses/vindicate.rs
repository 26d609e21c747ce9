//! Vindication: which of the races of DC or WDP are real? From section 6 of Genç, Roemer, Xu and
//! Bond, "Dependence-Aware, Unbounded Sound Predictive Race Detection" (OOPSLA 2019).
//!
//! There, the two accesses are made adjacent in a graph, the graph is saturated with the edges that
//! causal reads and locks demand, a cycle refutes the race, and otherwise a witness is built without
//! backtracking. [SeqCheck](super::seqcheck) takes those same steps, so this uses it. It differs by
//! also keeping other writes from between a read and its writer while it saturates, by building
//! forwards, and by deriving the edges for each race rather than keeping a graph of the trace.

use super::seqcheck::{SeqCheck, confirm};
use super::stream::Races;
use super::{Findings, Soundness};
use crate::budget::Budget;
use crate::trace::Recording;

/// How many pairs of accesses are tried for a race.
pub(super) const INSTANCES: usize = 64;

/// How much of a streamed trace is held in memory for vindication.
pub(super) const MAX_EVENTS: usize = 8 << 20;

/// The budget at the usual effort.
const STEPS: f64 = 1e8;

pub(super) fn vindicate(recording: &Recording, races: &Races, effort: f64) -> Findings {
    let mut findings = Findings::of(races, Soundness::Candidate);
    let events = &recording.events[..recording.events.len().min(MAX_EVENTS)];
    let mut seqcheck = SeqCheck::over(events);
    let budget = Budget::new((STEPS * effort) as u64);
    findings.races = confirm::Confirmation::run(&mut seqcheck, &budget, races).findings;
    let open = findings.races.iter().filter(|race| race.soundness == Soundness::Candidate).count();
    if open > 0 && (budget.is_spent() || events.len() == MAX_EVENTS) {
        findings.limits.push(format!(
            "vindication left {open} undecided: it has limited effort, and sees only the first \
             {MAX_EVENTS} events"
        ));
    }
    findings
}
