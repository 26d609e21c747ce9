//! Who waits for what, and whether some of them can never stop.

use super::outcome::{Waiter, WaitsFor};
use crate::engine::{Actor, ActorId, Block, Engine, OpKind, Reason, Step};
use crate::symbols::LockMode;

/// The program's live actors that are `wanted`, each with what keeps it.
#[cold]
pub(super) fn waiters(engine: &Engine, wanted: impl Fn(&Actor) -> bool) -> Vec<Waiter> {
    let actors = || (0..).map(ActorId).zip(engine.actors());
    let waiter = |(id, actor): (ActorId, &Actor)| {
        // A thread that is parked in a `block_on` waits for what its future does.
        let suspended = actor.awaits.filter(|_| actor.block.is_some());
        let op = suspended.unwrap_or(actor.pending);
        // A writer may claim a lock first and then wait for its readers. That claim is no hold.
        let is_claim = |&(holder, held): &Step| holder == id && held.statement == op.statement;
        let waits_for = match actor.block.map(|block| block.reason) {
            Some(Reason::Executor) => WaitsFor::Executor,
            None | Some(Reason::Time) => WaitsFor::Spinning,
            Some(_) if op.kind.is_request() => {
                let hold = |(id, actor): (_, &Actor)| Some((id, *actor.holds(op.address)?));
                let mut holders: Vec<Step> = actors().filter_map(hold).collect();
                if holders.len() > 1 {
                    holders.retain(|hold| !is_claim(hold));
                }
                WaitsFor::Lock(holders)
            }
            Some(Reason::Waker) => WaitsFor::Waker,
            Some(_) if suspended.is_some() => WaitsFor::Waker,
            Some(Reason::Actor(other)) => WaitsFor::Actor(other),
            Some(Reason::Io(_)) => WaitsFor::Io,
            Some(Reason::Word(_) | Reason::Mutex) => WaitsFor::WakeUp,
        };
        Waiter { at: (id, op), waits_for }
    };
    actors()
        .filter(|(id, actor)| *id == ActorId::ROOT || actor.lineage.parent.is_some())
        .filter(|(id, actor)| {
            *id == ActorId::ROOT || !actor.is_in_executor || actor.awaits.is_some()
        })
        .filter(|(_, actor)| !actor.finished && wanted(actor))
        .map(waiter)
        .collect()
}

/// The program's live actors. Those that wait for a deadline count as spinning.
pub(super) fn timing_out(engine: &Engine) -> Vec<Waiter> {
    let mut all = waiters(engine, |_| true);
    for waiter in &mut all {
        if engine.actor(waiter.at.0).block.is_some_and(|block| block.deadline.is_some()) {
            waiter.waits_for = WaitsFor::Spinning;
        }
    }
    all
}

/// The actors that wait without a deadline, if some of them wait for each other's locks. That is
/// a deadlock whatever timers tick, and whatever else still runs. An await does not count, since it
/// may yet be cancelled.
pub(super) fn deadlocked(engine: &Engine) -> Option<Vec<Waiter>> {
    let is_stuck = |actor: &Actor| {
        let is_for_good = |block: Block| {
            block.deadline.is_none() && !matches!(block.reason, Reason::Time | Reason::Waker)
        };
        actor.awaits.is_none() && actor.block.is_some_and(is_for_good)
    };
    let could_be_in_ring = |actor: &Actor| {
        is_stuck(actor) && actor.pending.kind.is_request() && !actor.held.is_empty()
    };
    if !engine.actors().iter().any(could_be_in_ring) {
        return None;
    }
    let stuck = waiters(engine, is_stuck);
    let ring = lock_cycle(&stuck);
    // A reader waits for other readers only through a queued writer, which may yet give up.
    let is_certain = |waiter: &Waiter| {
        waiter.at.1.kind == OpKind::Lock(LockMode::Exclusive)
            || waiter
                .holders()
                .iter()
                .all(|hold| hold.1.kind == OpKind::Acquired(LockMode::Exclusive))
    };
    let mut members = stuck.iter().filter(|waiter| ring.contains(&waiter.at.0));
    (!ring.is_empty() && members.all(is_certain)).then_some(stuck)
}

/// The actors of a cycle in which each waits for a lock that the next one holds; empty if none.
pub fn lock_cycle(waiters: &[Waiter]) -> Vec<ActorId> {
    let waiter_of = |actor| waiters.iter().find(|waiter| waiter.at.0 == actor);
    let next = |waiter: &&Waiter| {
        let waiting = waiter.holders().iter().filter_map(|(actor, _)| waiter_of(*actor));
        waiting.max_by_key(|holder| matches!(holder.waits_for, WaitsFor::Lock(_)))
    };
    for start in waiters {
        let path = std::iter::successors(next(&start), next).take(waiters.len());
        let mut actors: Vec<_> = path.map(|waiter| waiter.at.0).collect();
        if let Some(back) = actors.iter().position(|&actor| actor == start.at.0) {
            actors.truncate(back + 1);
            return actors;
        }
    }
    Vec::new()
}
