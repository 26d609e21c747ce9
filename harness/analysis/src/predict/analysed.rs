//! Candidates from the [analyses](crate::analyses) of recordings.

use racefuzz_core::candidate::{Candidate, CandidateKind};
use smallvec::SmallVec;

use super::conflicts::{EventId, Pair};
use super::order::Edges;
use super::{Observed, Prediction, Predictor, deadlock, hybrid, scene};
use crate::analyses::{Analyser, Analysis, Finding, Worth};
use crate::recording::{RecordedRun, Source};

/// How much of a trace a chosen analysis sees, and its effort as a share of the command's.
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
    /// The holds that lead there from the observed run, if it takes any.
    pub scene: Option<Candidate>,
}

/// The data races that `predictor` proposes in place of the hybrid ones, and its witnesses.
pub(super) fn predict(
    observed: &Observed<'_>,
    predictor: Predictor,
) -> Option<(Vec<Prediction>, Vec<Witnessed>)> {
    let (analysis, effort) = match predictor.replacement() {
        Some(analysis) => (analysis, CHOSEN_EFFORT),
        None if predictor == Predictor::Auto && may_pay(observed) => {
            (Analysis::SeqCheck, AUTO_EFFORT)
        }
        None => return None,
    };
    let length = observed.conflicts.occurrences.len().min(CHOSEN_EVENTS);
    // What a run did with its locks need not be well formed: another thread may release one.
    let Observed { events, load_address, threads, symbols, .. } = *observed;
    let run = RecordedRun::by_statement(&events[..length], load_address, threads, symbols).ok()?;
    let analyser = Analyser::new(Source::Memory(&run.recording));
    let findings = analyser.with_effort(effort).without_atomicity().run(analysis).ok()?;

    let (mut races, mut witnessed) = (Vec::new(), Vec::new());
    let shaped = |shape| move |finding| (shape, finding);
    let all = findings.races.iter().map(shaped(CandidateKind::Race));
    for (shape, finding) in
        all.chain(findings.deadlocks.iter().map(shaped(CandidateKind::Deadlock)))
    {
        let Some(events) = forcible(observed, &run, finding) else { continue };
        let prediction = match (shape, &events[..]) {
            (CandidateKind::Race, &[earlier, later]) => {
                let orders = [[later, earlier], [earlier, later]];
                let [reversed, as_seen] = orders.map(|order| hybrid::data_race(observed, order));
                races.extend([reversed.clone(), as_seen]);
                reversed
            }
            _ => deadlock::ring(observed, &events),
        };
        // A race on volatile accesses is only a warning, and so is not urgent.
        let is_urgent = events.iter().all(|&id| !observed.event(id).op.kind.is_volatile());
        if let Some(witness) = &finding.witness
            && is_urgent
            && witnessed.len() < MAX_WITNESSES
        {
            let stuck = finding.events.iter().filter(|_| shape == CandidateKind::Deadlock);
            let order: Vec<_> = witness.events().chain(stuck.map(|&(id, _)| id)).collect();
            let scene = scene::set(observed, &run, &order, witness.prefix(), &events);
            witnessed.push(Witnessed { prediction, scene });
        }
    }
    races.retain(|_| predictor != Predictor::Auto);
    Some((races, witnessed))
}

/// Whether a witness could be had cheaply, and save runs: only a lock orders some racing accesses.
/// If nothing orders others, those are forced at once anyway.
fn may_pay(observed: &Observed<'_>) -> bool {
    let has_race = |ordered_by| {
        let is_it = |pair: &Pair| pair.ordered_by == ordered_by && observed.is_data_race(pair);
        observed.conflicts.pairs.iter().any(is_it)
    };
    observed.events.len() <= AUTO_EVENTS && has_race(Some(Edges::Locks)) && !has_race(None)
}

/// The run's events behind `finding`, unless it is refuted or no thread can be held at one.
fn forcible(
    observed: &Observed<'_>,
    run: &RecordedRun,
    finding: &Finding,
) -> Option<SmallVec<[EventId; 4]>> {
    let events: SmallVec<[EventId; 4]> =
        finding.events.iter().map(|&(id, _)| run.origin(id) as EventId).collect();
    (finding.worth != Worth::Refuted
        && events.len() <= Candidate::MAX_STEPS
        && events.iter().all(|&id| observed.can_hold(id)))
    .then_some(events)
}
