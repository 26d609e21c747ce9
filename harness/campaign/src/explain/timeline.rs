//! From a run's log to its timeline.

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::log::{Entry, EntryKind, SliceEnd};
use racefuzz_core::run::{End, Outcome, Waiter, WaitsFor};
use racefuzz_core::trace::Effect;
use racefuzz_report::timeline::{
    Action, LockSpan, Object, ObjectIndex, Rerun, SliceEnding, StepIndex, Timeline, Wait,
};
use racefuzz_report::{Kind, Participant};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Builder, Draft};
use super::folding::Folding;
use super::minimise::leading_slices;
use super::visibility::{Shown, Visibility};
use super::{FailingRun, decisive, stale};
use crate::describe::{Calls, Describer};

/// The timeline of `run`. `None` if the run has no log.
pub fn draft(run: &FailingRun, describer: &Describer<'_>) -> Option<Draft> {
    let FailingRun { plan, outcome, objects, found } = run;
    let (log, finding) = (outcome.log.as_deref()?, &found.finding);
    let has_proof = matches!(outcome.end, End::Livelock(_) | End::Hang(_) | End::CutShort(_));
    let end = log.fair_since.filter(|_| has_proof).map_or(u64::MAX, |(_, serial)| serial);
    let entries = &log.entries[..log.entries.partition_point(|entry| entry.serial < end)];

    // For each participant, the index of its entry in the log, and then of its step in the timeline.
    let logged = decisive::find(finding.kind, &found.steps, entries, log);
    let mut decisive = vec![None; logged.len()];
    let participants: FxHashMap<_, _> =
        logged.iter().zip(0..).filter_map(|(entry, index)| Some(((*entry)?, index))).collect();

    let stale = stale::in_log(outcome, entries);
    let around_stale: FxHashSet<_> =
        stale.iter().flat_map(|it| [Some(it.access), it.older, it.newer]).flatten().collect();

    let (mut builder, names) = (Builder::new(describer, objects), describer.names(outcome));
    let calls = Calls::of(entries, &names);
    let folding = calls.as_ref().and_then(|calls| Folding::of(calls, &names, &found.steps));
    let folding = folding.as_ref();
    let visibility = Visibility::new(run, entries, folding, &describer.places);
    let (slices, mut rest) = (leading_slices(outcome), entries.iter().enumerate().peekable());
    for (number, slice) in slices.iter().enumerate() {
        let next_start = slices.get(number + 1).map_or(u64::MAX, |next| next.start);
        let is_empty = rest.peek().is_none_or(|(_, entry)| entry.serial >= next_start);
        let is_lost = is_empty && slice.start < log.whole_since;
        while let Some((index, entry)) = rest.next_if(|(_, entry)| entry.serial < next_start) {
            let event = visibility.event(index, entry).map(|it| builder.push_event(entry, it));
            if let Some(&participant) = participants.get(&index) {
                let event = event.filter(|_| describer.places.is_await(entry.op));
                decisive[participant] =
                    event.or_else(|| builder.push(entry, fault(&finding.sites[participant])));
                continue;
            }
            match visibility.step(index, entry) {
                _ if around_stale.contains(&index) => _ = builder.push(entry, None),
                Some(Shown::Step(entry)) => _ = builder.push(&entry, None),
                Some(Shown::Internal(entry)) => builder.push_internal(&entry),
                None => {}
            }
        }
        let suspension = folding.filter(|_| slice.end == SliceEnd::Preempted);
        let end = (visibility.shows(slice.actor) && !is_lost).then(|| {
            match suspension.and_then(|folding| folding.suspension(slice)) {
                _ if number + 1 == slices.len() => SliceEnding::Over,
                Some(event) => builder.suspension(&event),
                None => builder.ending(slice),
            }
        });
        builder.close_slice(slice.actor, end);
    }
    for (index, &(actor, op)) in found.steps.iter().enumerate() {
        let site = &finding.sites[index];
        let Some(kind) =
            unlogged(finding.kind, index, op, site).filter(|_| logged[index].is_none())
        else {
            continue;
        };
        let entry =
            Entry { serial: u64::MAX, actor, op, kind, read: None, written: None, missed: 0 };
        let is_ready = |it: &Waiter| it.at.0 == actor && it.waits_for == WaitsFor::Executor;
        let is_ready = waiters(outcome).iter().any(is_ready);
        decisive[index] = match folding.and_then(|folding| folding.wait(actor, op, is_ready)) {
            Some(event) => Some(builder.push_event(&entry, &event)),
            None => builder.push(&entry, fault(site)),
        };
        let end = if kind == EntryKind::Blocks { SliceEnding::Blocked } else { SliceEnding::Over };
        builder.close_slice(actor, Some(end));
    }
    if let (Kind::Panic, Some(&Some(step))) = (finding.kind, decisive.first()) {
        // The report has the line that the panic printed, which is surer than the stack's.
        builder.move_step(step, &finding.sites[0]);
    }

    mark_stale_accesses(&stale, entries, &mut builder);
    let listed = outcome.stale_accesses.iter().take(stale::MAX_LISTED);
    builder.draft.stale_values = listed.map(|it| builder.values(it)).collect();

    let locks = found.steps.iter().filter(|(_, op)| op.kind.is_request());
    let named_locks = locks.map(|(_, op)| builder.memory(op)).collect();
    let waits = waits(run, &decisive, &mut builder);
    let Builder { draft, serials, .. } = builder;
    let timeline = Timeline {
        threads: (0..outcome.actors.len() as u32).map(|id| names.name(ActorId(id))).collect(),
        lock_spans: lock_spans(&draft.timeline),
        decisive: decisive.into_iter().flatten().collect(),
        waits,
        omitted: log.omitted,
        rerun: Some(Rerun { plan: plan.clone(), serials }),
        ..draft.timeline
    };
    Some(Draft { timeline, named_locks, ..draft })
}

/// Marks the steps of the `stale` accesses among `entries`, and those of their stores.
fn mark_stale_accesses(stale: &[stale::Logged<'_>], entries: &[Entry], builder: &mut Builder<'_>) {
    for logged in stale {
        // An entry that is an event too has its own step after that one.
        let step = |index: Option<usize>| {
            let serial = entries[index?].serial;
            let last = builder.serials.partition_point(|&it| it <= serial).checked_sub(1)?;
            (builder.serials[last] == serial).then_some(last as StepIndex)
        };
        let steps = [Some(logged.access), logged.older, logged.newer].map(step);
        builder.draft.stale_steps.extend(steps.into_iter().flatten());
        if let Some(access) = steps[0] {
            builder.mark_stale(access, logged.stale);
        }
    }
}

/// What `participant` does, if that is no operation but the way in which the run fails.
fn fault(participant: &Participant) -> Option<Action> {
    match participant.access.as_str() {
        "panic" => Some(Action::Panic),
        "crash" => Some(Action::Crash),
        "exit" => Some(Action::Exit),
        _ => None,
    }
}

/// What to show of participant number `index` if the run never got to log its step. That may be a
/// wait for a lock that was taken meanwhile, or the access of a race's loser.
fn unlogged(kind: Kind, index: usize, op: Op, site: &Participant) -> Option<EntryKind> {
    const DONE: Option<EntryKind> = Some(EntryKind::Done(Effect::Changed));
    match kind {
        _ if matches!(op.kind, OpKind::Acquired(_)) => None,
        Kind::Deadlock | Kind::Livelock | Kind::Hang
            if site.access == "spin" && op.kind != OpKind::Preempt =>
        {
            DONE
        }
        Kind::Deadlock | Kind::Livelock | Kind::Hang => Some(EntryKind::Blocks),
        Kind::DataRace => DONE.filter(|_| index == 1),
        _ => DONE.filter(|_| index == 0),
    }
}

fn lock_spans(timeline: &Timeline) -> Vec<LockSpan> {
    let mut spans = Vec::new();
    let mut open = FxHashMap::<ObjectIndex, Vec<usize>>::default();
    for (step, index) in timeline.steps.iter().zip(0..) {
        let (Some(Object::Memory(lock)), false) = (step.object, step.is_internal) else { continue };
        if matches!(step.action, Action::Lock | Action::LockShared) {
            open.entry(lock).or_default().push(spans.len());
            spans.push(LockSpan { lock, from: index, until: None });
        } else if let (Action::Unlock, Some(open)) = (step.action, open.get_mut(&lock)) {
            // Guards can be sent, so it may be another thread's span that ends.
            let is_own =
                |&span: &usize| timeline.steps[spans[span].from as usize].thread == step.thread;
            if let Some(at) = open.iter().rposition(is_own).or(open.len().checked_sub(1)) {
                spans[open.remove(at)].until = Some(index);
            }
        }
    }
    spans
}

/// The actors that are stuck at the end of a run.
fn waiters(outcome: &Outcome) -> &[Waiter] {
    match &outcome.end {
        End::Deadlock(waiters)
        | End::Livelock(waiters)
        | End::Hang(waiters)
        | End::CutShort(waiters) => waiters,
        _ => &[],
    }
}

/// Who waits for whom at the end of `run`, whose participants have these `decisive` steps.
fn waits(run: &FailingRun, decisive: &[Option<StepIndex>], builder: &mut Builder<'_>) -> Vec<Wait> {
    let waiters = waiters(&run.outcome);
    let wait = |((site, &(actor, op)), step): ((&Participant, &Step), &Option<StepIndex>)| {
        let event = step.filter(|step| builder.draft.events.contains(step));
        let event = event.map(|step| builder.draft.timeline.steps[step as usize]);
        let waiter = waiters.iter().find(|waiter| waiter.at == (actor, op))?;
        let (lock, on) = match &waiter.waits_for {
            WaitsFor::Lock(holders) => {
                (Some(builder.memory(&op)), holders.iter().map(|it| it.0.0).collect())
            }
            WaitsFor::Actor(other) => (None, vec![other.0]),
            _ => match event.and_then(|event| event.object) {
                Some(Object::Thread(task)) => (None, vec![task]),
                _ => (None, Vec::new()),
            },
        };
        let place = event.map_or_else(|| builder.place(op.statement), |event| event.place);
        Some(Wait { thread: actor.0, place, label: site.label.clone(), lock, on })
    };
    run.found.finding.sites.iter().zip(&run.found.steps).zip(decisive).filter_map(wait).collect()
}
