//! Candidates from an [analysis](crate::analyses) of the imported run.

use racefuzz_core::candidate::Candidate;
use racefuzz_core::races::Synchronisation;
use smallvec::SmallVec;

use super::conflicts::Pair;
use super::{Observed, Prediction, deadlocks, races, witness_constraints};
use crate::analyses::{Analyser, Finding, Predictor, Soundness};
use crate::import::RecordedRun;
use crate::trace::EventId;

/// How many events an analysis that the user has chosen sees, and its effort as a share of that of
/// the `predict` command.
const CHOSEN_EVENTS: usize = 1 << 17;
const CHOSEN_EFFORT: f64 = 0.02;

/// The longest trace that `auto` seeks witnesses in, and its effort.
const AUTO_EVENTS: usize = 1 << 13;
const AUTO_EFFORT: f64 = 0.002;

/// How many witnesses of one trace are turned into candidates.
const MAX_WITNESSES: usize = 8;

/// A race or deadlock that a known schedule leads to.
#[derive(Clone, Debug)]
pub struct Witnessed {
    /// The race or deadlock itself.
    pub prediction: Prediction,
    /// The witness constraints: the steps that lead there from the observed run, if it takes any.
    pub constraints: Option<Candidate>,
}

/// The data races that `predictor` proposes in place of the hybrid ones, and its witnesses.
pub(super) fn predict(
    observed: &Observed<'_>,
    predictor: Predictor,
) -> Option<(Vec<Prediction>, Vec<Witnessed>)> {
    let (analysis, effort) = match predictor {
        Predictor::Auto if may_pay(observed) => (Predictor::SeqCheck, AUTO_EFFORT),
        Predictor::Auto | Predictor::Hybrid => return None,
        chosen => (chosen, CHOSEN_EFFORT),
    };
    let Observed { trace, actors, symbols, .. } = *observed;
    let count = observed.conflicts.occurrences.len().min(CHOSEN_EVENTS);
    // What a run did with its locks need not be well formed: another actor may release one.
    let run = RecordedRun::by_statement(trace, count, actors, symbols).ok()?;
    let analyser = Analyser::new(&run.recording);
    let findings = analyser.with_effort(effort).without_atomicity().run(analysis).ok()?;

    let (mut data_races, mut witnessed) = (Vec::new(), Vec::new());
    for finding in findings.races.iter().chain(&findings.deadlocks) {
        let Some(events) = forcible(observed, &run, finding) else { continue };
        let prediction = match events[..] {
            [earlier, later] if finding.events[0].1.is_access() => {
                let orders = [[later, earlier], [earlier, later]];
                let [reversed, as_seen] = orders.map(|order| races::data_race(observed, order));
                data_races.extend([reversed.clone(), as_seen]);
                reversed
            }
            _ => deadlocks::direct(observed, &events),
        };
        // A race on volatile accesses is only a warning, and so is not urgent.
        let is_urgent = events.iter().all(|&id| !observed.event(id).op.kind.is_volatile());
        if let Some(witness) = &finding.witness
            && is_urgent
            && witnessed.len() < MAX_WITNESSES
        {
            // The witness of a deadlock ends just before the acquisitions that get stuck.
            let stuck = finding.events.iter().filter(|(_, event)| event.blocks());
            let order: Vec<_> = witness.events().chain(stuck.map(|&(id, _)| id)).collect();
            let constraints =
                witness_constraints::find(observed, &run, &order, witness.prefix(), &events);
            witnessed.push(Witnessed { prediction, constraints });
        }
    }
    // `auto` keeps the data races of hybrid detection, and wants only the witnesses.
    data_races.retain(|_| predictor != Predictor::Auto);
    Some((data_races, witnessed))
}

/// Whether a witness is cheap and may save runs: the trace is short, and has a data race that only a
/// lock orders. If it also has one that nothing orders, that race is forced at once anyway.
fn may_pay(observed: &Observed<'_>) -> bool {
    let has_race = |ordered_by| {
        let is_it = |pair: &Pair| pair.ordered_by == ordered_by && observed.is_data_race(pair);
        observed.conflicts.pairs.iter().any(is_it)
    };
    observed.trace.events.len() <= AUTO_EVENTS
        && has_race(Some(Synchronisation::Locks))
        && !has_race(None)
}

/// The run's events behind `finding`, unless it is refuted or no actor can be postponed at one.
fn forcible(
    observed: &Observed<'_>,
    run: &RecordedRun,
    finding: &Finding,
) -> Option<SmallVec<[EventId; 4]>> {
    let events: SmallVec<[EventId; 4]> =
        finding.events.iter().map(|&(id, _)| run.origin(id)).collect();
    (finding.soundness != Soundness::Refuted
        && events.len() <= Candidate::MAX_STEPS
        && events.iter().all(|&id| observed.can_postpone(id)))
    .then_some(events)
}
