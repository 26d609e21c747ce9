//! The operations behind a finding's parties, and where they are in its run's log.

use super::Showing;
use crate::campaign::parties::Cast;
use crate::engine::OpKind;
use crate::predict;
use crate::report::{Kind, Party};
use crate::run::{Act, Cause, End, Entry, Happening, Log};
use crate::symbols::Symbols;

/// For each party to the finding, its operation.
pub fn of(
    Showing { outcome, sighting, .. }: &Showing,
    check_ordering: bool,
    cast: &Cast<'_>,
    symbols: &dyn Symbols,
) -> Vec<Option<Act>> {
    let finding = &sighting.finding;
    // Each group is all that one finding could be made of.
    let mut groups: Vec<Vec<Act>> = Vec::new();
    match (finding.kind, &outcome.end) {
        (Kind::DataRace | Kind::AtomicityViolation, _) => {
            let meetings = outcome.meetings.iter().filter(|meeting| meeting.is_finding());
            groups.extend(meetings.map(|meeting| meeting.steps.clone()));
            let intrusions = outcome.annotated.intrusions.iter();
            groups.extend(
                intrusions.map(|it| vec![it.between[0], it.between[1], it.before, it.after]),
            );
            if let Some(trace) = outcome.trace.as_ref().filter(|_| check_ordering) {
                for race in predict::analyse(trace, &outcome.threads, symbols).unordered {
                    let weak = race.weaknesses.iter().map(|weakness| weakness.at);
                    groups.push([race.earlier, race.later].into_iter().chain(weak).collect());
                }
            }
        }
        (_, End::Failed { exit, panics, .. }) => {
            let acts = panics.iter().rev().map(|panic| panic.at).chain(*exit);
            // A panic's line is the printed one, which the stack may not have.
            let is_by = |party: &Party, act: &Act| cast.name(act.0) == party.thread;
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
    let assign = |mut group: Vec<Act>| -> Vec<_> {
        let mut take =
            |party| Some(group.remove(group.iter().position(|&act| plays(party, act, cast))?));
        finding.sites.iter().map(&mut take).collect()
    };
    let fewest_missing = |acts: &Vec<Option<Act>>| acts.iter().filter(|it| it.is_none()).count();
    groups.into_iter().map(assign).min_by_key(fewest_missing).unwrap_or_default()
}

fn plays(party: &Party, (thread, op): Act, cast: &Cast<'_>) -> bool {
    let (location, caller) = cast.places.of(op.statement);
    location == party.location && caller == party.caller && cast.name(thread) == party.thread
}

/// For each of `acts`, its index among `entries`. Where a loop repeats them, these are the passes
/// that make the finding.
pub fn find(kind: Kind, acts: &[Option<Act>], entries: &[Entry], log: &Log) -> Vec<Option<usize>> {
    let is = |entry: &Entry, (thread, op): Act| {
        entry.thread == thread
            && (entry.op.statement, entry.op.address) == (op.statement, op.address)
            && entry.op.kind.code() == op.kind.code()
    };
    let last_before =
        |act: Act, end: usize| entries[..end].iter().rposition(|entry| is(entry, act));
    let first_from = |act: Act, start: usize| {
        Some(start + entries[start..].iter().position(|entry| is(entry, act))?)
    };
    match (kind, acts) {
        (Kind::DataRace, &[Some(first), Some(second), ..]) => {
            // Best is a pass of the first while the second's thread stands at its access.
            let held = log.turns.windows(2).filter(|pair| {
                pair[0].cause == Cause::Preempted && (pair[0].thread, pair[0].pending) == second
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
            let is_free = |it: &Entry| it.happening != Happening::Mishap && is(it, free);
            vec![last_before(access, entries.len()), entries.iter().rposition(is_free)]
        }
        (Kind::Deadlock | Kind::Livelock, _) => {
            let find = |act: Act| match act.1.kind {
                OpKind::Acquired(_) => last_before(act, entries.len()),
                _ if kind == Kind::Livelock && !act.1.kind.is_request() => {
                    last_before(act, entries.len())
                }
                // A thread that was pre-empted before a lock that is then taken has logged no wait.
                _ => entries.iter().rposition(|entry| entry.thread == act.0).filter(|&last| {
                    entries[last].happening == Happening::Blocks && is(&entries[last], act)
                }),
            };
            acts.iter().map(|act| find((*act)?)).collect()
        }
        _ => acts.iter().map(|act| last_before((*act)?, entries.len())).collect(),
    }
}
