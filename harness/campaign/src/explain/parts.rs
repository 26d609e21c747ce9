//! The operations behind a finding's parties, and where they are in its run's log.

use racefuzz_analysis::predict;
use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::log::{Entry, EntryKind, Log, SliceEnd};
use racefuzz_core::run::End;
use racefuzz_core::symbols::Symbols;
use racefuzz_report::{Kind, Participant};

use super::Showing;
use crate::parties::Cast;

/// For each party to the finding, its operation.
pub fn of(
    Showing { outcome, sighting, .. }: &Showing,
    check_ordering: bool,
    cast: &Cast<'_>,
    symbols: &dyn Symbols,
) -> Vec<Option<Step>> {
    let finding = &sighting.finding;
    // Each group is all that one finding could be made of.
    let mut groups: Vec<Vec<Step>> = Vec::new();
    match (finding.kind, &outcome.end) {
        (Kind::DataRace | Kind::AtomicityViolation, _) => {
            let meetings = outcome.hits.iter().filter(|meeting| meeting.is_finding());
            groups.extend(meetings.map(|meeting| meeting.steps.clone()));
            let intrusions = outcome.annotated.intrusions.iter();
            groups.extend(
                intrusions.map(|it| vec![it.between[0], it.between[1], it.before, it.after]),
            );
            if let Some(trace) = outcome.trace.as_ref().filter(|_| check_ordering) {
                for race in predict::analyse(trace, &outcome.actors, symbols).unordered {
                    let weak = race.weaknesses.iter().map(|weakness| weakness.at);
                    groups.push([race.earlier, race.later].into_iter().chain(weak).collect());
                }
            }
        }
        (_, End::Failed { exit, panics, .. }) => {
            let acts = panics.iter().rev().map(|panic| panic.at).chain(*exit);
            // A panic's line is the printed one, which the stack may not have.
            let is_by = |party: &Participant, act: &Step| cast.name(act.0) == party.thread;
            let nearest = |party| {
                acts.clone()
                    .filter(|act| is_by(party, act))
                    .min_by_key(|act| !plays(party, *act, cast))
            };
            return finding.sites.iter().map(nearest).collect();
        }
        (_, End::Deadlock(waiters) | End::Livelock(waiters) | End::CutShort(waiters)) => {
            let holds = waiters.iter().flat_map(|waiter| waiter.holders());
            groups.push(waiters.iter().map(|waiter| waiter.at).chain(holds.copied()).collect());
        }
        (_, End::Freed { access, free, .. }) => return vec![Some(*access), Some(*free)],
        (_, End::Crash { at, .. }) => return vec![Some(*at)],
        _ => {}
    }
    let assign = |mut group: Vec<Step>| -> Vec<_> {
        let mut take =
            |party| Some(group.remove(group.iter().position(|&act| plays(party, act, cast))?));
        finding.sites.iter().map(&mut take).collect()
    };
    let fewest_missing = |acts: &Vec<Option<Step>>| acts.iter().filter(|it| it.is_none()).count();
    groups.into_iter().map(assign).min_by_key(fewest_missing).unwrap_or_default()
}

fn plays(party: &Participant, (thread, op): Step, cast: &Cast<'_>) -> bool {
    let (location, caller) = cast.places.of(op.statement);
    location == party.location && caller == party.caller && cast.name(thread) == party.thread
}

/// For each of `acts`, its index among `entries`. Where a loop repeats them, these are the passes
/// that make the finding.
pub fn find(kind: Kind, acts: &[Option<Step>], entries: &[Entry], log: &Log) -> Vec<Option<usize>> {
    let is = |entry: &Entry, (thread, op): Step| {
        entry.actor == thread
            && (entry.op.statement, entry.op.address) == (op.statement, op.address)
            && entry.op.kind.code() == op.kind.code()
    };
    let last_before =
        |act: Step, end: usize| entries[..end].iter().rposition(|entry| is(entry, act));
    let first_from = |act: Step, start: usize| {
        Some(start + entries[start..].iter().position(|entry| is(entry, act))?)
    };
    match (kind, acts) {
        (Kind::DataRace, &[Some(first), Some(second), ..]) => {
            // Best is a pass of the first while the second's thread stands at its access.
            let held = log.slices.windows(2).filter(|pair| {
                pair[0].end == SliceEnd::Preempted && (pair[0].actor, pair[0].pending) == second
            });
            let mut since =
                held.map(|pair| entries.partition_point(|it| it.serial < pair[1].start));
            let met = since.find_map(|start| {
                let resumes = first_from(second, start).unwrap_or(entries.len());
                entries[start..resumes].iter().position(|it| is(it, first)).map(|at| start + at)
            });
            let later = met.or_else(|| first_from(first, 0)).and_then(|at| first_from(second, at));
            let end = later.unwrap_or(entries.len());
            let weak = acts[2..].iter().map(|act| last_before((*act)?, end));
            [met.or_else(|| last_before(first, end)), later].into_iter().chain(weak).collect()
        }
        (Kind::UseAfterFree | Kind::DoubleFree, &[Some(access), Some(free)]) => {
            let is_free = |it: &Entry| it.kind != EntryKind::Fault && is(it, free);
            vec![last_before(access, entries.len()), entries.iter().rposition(is_free)]
        }
        (Kind::Deadlock | Kind::Livelock, _) => {
            let find = |act: Step| match act.1.kind {
                OpKind::Acquired(_) => last_before(act, entries.len()),
                _ if kind == Kind::Livelock && !act.1.kind.is_request() => {
                    last_before(act, entries.len())
                }
                // A thread that was pre-empted before a lock that is then taken has logged no wait.
                _ => entries.iter().rposition(|entry| entry.actor == act.0).filter(|&last| {
                    entries[last].kind == EntryKind::Blocks && is(&entries[last], act)
                }),
            };
            acts.iter().map(|act| find((*act)?)).collect()
        }
        _ => acts.iter().map(|act| last_before((*act)?, entries.len())).collect(),
    }
}
