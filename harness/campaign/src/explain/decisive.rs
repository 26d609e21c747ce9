//! Where the steps of a finding's participants are in its run's log.

use racefuzz_core::choice::ChoiceKind;
use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::log::{Entry, EntryKind, Log, SliceEnd};
use racefuzz_report::Kind;

/// For each of `steps`, its index among `entries`. Where a loop repeats a step, this is the
/// iteration that makes the finding.
pub fn find(kind: Kind, steps: &[Step], entries: &[Entry], log: &Log) -> Vec<Option<usize>> {
    let is = |entry: &Entry, (actor, op): Step| {
        entry.actor == actor
            && !matches!(entry.kind, EntryKind::Chooses(ChoiceKind::Spurious, _))
            && (entry.op.statement, entry.op.address) == (op.statement, op.address)
            && entry.op.kind.code() == op.kind.code()
    };
    let last_before = |step: Step, end: usize| entries[..end].iter().rposition(|it| is(it, step));
    let last = |step: Step| last_before(step, entries.len());
    let first_from = |step: Step, start: usize| {
        Some(start + entries[start..].iter().position(|entry| is(entry, step))?)
    };
    match (kind, steps) {
        (Kind::DataRace, &[first, second, ref weak @ ..]) => {
            // Best is an iteration of the first access while the other actor stands at the second.
            let mut preemptions = log.slices.windows(2).filter(|pair| {
                pair[0].end == SliceEnd::Preempted && (pair[0].actor, pair[0].pending) == second
            });
            let hit = preemptions.find_map(|pair| {
                let start = entries.partition_point(|it| it.serial < pair[1].start);
                let resumes = first_from(second, start).unwrap_or(entries.len());
                entries[start..resumes].iter().position(|it| is(it, first)).map(|at| start + at)
            });
            let later = hit.or_else(|| first_from(first, 0)).and_then(|at| first_from(second, at));
            let end = later.unwrap_or(entries.len());
            let weak = weak.iter().map(|&step| last_before(step, end));
            [hit.or_else(|| last_before(first, end)), later].into_iter().chain(weak).collect()
        }
        (Kind::UseAfterFree | Kind::DoubleFree, &[access, free]) => {
            let is_free = |it: &Entry| it.kind != EntryKind::Fault && is(it, free);
            vec![last(access), entries.iter().rposition(is_free)]
        }
        (Kind::Deadlock | Kind::Livelock | Kind::Hang, _) => {
            let find = |step @ (actor, op): Step| match op.kind {
                OpKind::Acquired(_) => last(step),
                _ if kind != Kind::Deadlock && !op.kind.is_request() => last(step),
                // A thread may go on to work for its executor once its future is suspended.
                OpKind::Await => {
                    entries.iter().rposition(|it| it.kind == EntryKind::Blocks && is(it, step))
                }
                // An actor that was pre-empted before a lock that is then taken has logged no wait.
                _ => entries.iter().rposition(|entry| entry.actor == actor).filter(|&latest| {
                    entries[latest].kind == EntryKind::Blocks && is(&entries[latest], step)
                }),
            };
            steps.iter().copied().map(find).collect()
        }
        _ => steps.iter().copied().map(last).collect(),
    }
}
