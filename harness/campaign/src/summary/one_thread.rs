//! Noticing that tokio's tasks share a blocking lock or an atomic on one thread.
//!
//! Such tasks change places only at their awaits. A race between two awaits then cannot happen, though
//! it would in a program that runs the same code on several workers.

use racefuzz_core::engine::{ActorId, ActorKind, OpKind};
use racefuzz_core::run::{ActorInfo, Outcome};
use racefuzz_core::symbols::{Frame, Origin, Role, Statement, Symbols};
use racefuzz_core::trace::Event;
use rustc_hash::FxHashMap;

use super::executor::package;
use crate::describe::Places;

/// How many of a campaign's traces are looked at.
const TRACES: u32 = 16;

/// Crates whose frames lie between the user's line and the lock that it takes.
const LOCK_CRATES: [&str; 2] = ["lock_api", "parking_lot"];

/// What a campaign's first traces show of sharing on one thread.
#[derive(Default)]
pub struct Sharing {
    traces: u32,
    has_second_thread: bool,
    /// The first access that was found to be shared.
    found: Option<Statement>,
}

impl Sharing {
    /// Hears of a run.
    pub fn learn(&mut self, Outcome { trace, actors, .. }: &Outcome, symbols: &dyn Symbols) {
        let has_tasks = || actors.iter().any(|actor| actor.kind == ActorKind::Task);
        let Some(trace) = trace.as_ref().filter(|_| self.traces < TRACES && has_tasks()) else {
            return;
        };
        self.traces += 1;
        match only_poller(&trace.events, actors) {
            Some(thread) if self.found.is_none() => {
                self.found = shared_access(&trace.events, actors, thread, symbols);
            }
            Some(_) => {}
            None => self.has_second_thread |= trace.events.iter().any(is_handover),
        }
    }

    /// The line that says how to search more, if there is reason to.
    pub fn hint(&self, places: &Places<'_>) -> Option<String> {
        let (location, caller) = places.of(self.found.filter(|_| !self.has_second_thread)?);
        let place = caller.unwrap_or(location);
        Some(format!(
            "its tasks share the lock or atomic at {}:{} on one thread; `flavor = \"multi_thread\"` \
             would search more",
            place.file, place.line
        ))
    }
}

fn is_handover(event: &Event) -> bool {
    event.op.kind == OpKind::Handover
}

/// The thread of the program's that polls all tasks, if one does.
fn only_poller(events: &[Event], actors: &[ActorInfo]) -> Option<ActorId> {
    let kind = |actor: ActorId| actors[actor.index()].kind;
    let handing_over = events.iter().filter(|event| is_handover(event)).map(|event| event.actor);
    let mut threads = handing_over.filter(|&actor| kind(actor) != ActorKind::Task);
    let first = threads.next().filter(|&thread| kind(thread) == ActorKind::Thread)?;
    threads.all(|thread| thread == first).then_some(first)
}

/// An access in the user's code that conflicts with that of another task, or of `thread`'s own future.
fn shared_access(
    events: &[Event],
    actors: &[ActorInfo],
    thread: ActorId,
    symbols: &dyn Symbols,
) -> Option<Statement> {
    // For each actor that could move to a worker, the indices of its spawn and of its last event.
    let mut lives = FxHashMap::from_iter([(thread, (0, 0))]);
    let mut is_movable = FxHashMap::default();
    for (index, &Event { actor, op, .. }) in events.iter().enumerate() {
        let child = ActorId(op.address as u32);
        if op.kind == OpKind::Spawn
            && actors[child.index()].kind == ActorKind::Task
            && *is_movable
                .entry(op.statement)
                .or_insert_with(|| is_tokio_spawn(op.statement, symbols))
        {
            lives.insert(child, (index, index));
        }
        lives.entry(actor).and_modify(|life| life.1 = index);
    }
    // What comes before a task's spawn does not race with it, nor does its parent's look at the result.
    let may_overlap = |earlier: usize, later: usize| {
        let (first, second) = (events[earlier].actor, events[later].actor);
        let is_result =
            actors[first.index()].lineage.parent == Some(second) && lives[&first].1 < later;
        first != second && lives[&second].0 < earlier && !is_result
    };

    let mut is_own = FxHashMap::default();
    // For each address, the indices of the latest access and of the latest that did more than read.
    let mut latest = FxHashMap::<u64, [Option<usize>; 2]>::default();
    for (index, &Event { actor, op, quiet, is_await, .. }) in events.iter().enumerate() {
        let synchronises = !quiet && !is_await && (op.kind.is_atomic() || op.kind.is_request());
        if !synchronises
            || !lives.contains_key(&actor)
            || !*is_own.entry(op.statement).or_insert_with(|| is_users(op.statement, symbols))
        {
            continue;
        }
        let [access, write] = latest.entry(op.address).or_default();
        let races =
            |earlier: usize| events[earlier].op.conflicts_with(&op) && may_overlap(earlier, index);
        if access.is_some_and(races) || write.is_some_and(races) {
            return Some(op.statement);
        }
        (*access, *write) = (Some(index), if op.kind.only_reads() { *write } else { Some(index) });
    }
    None
}

/// Whether `statement` spawns a task on a tokio runtime. That of a `LocalSet` keeps to its thread.
fn is_tokio_spawn(statement: Statement, symbols: &dyn Symbols) -> bool {
    let frames = statement.frames(symbols);
    let spawner = frames.iter().find(|frame| frame.origin != Origin::Std);
    spawner.is_some_and(|frame| package(frame).0 == "tokio" && !frame.function.contains("Local"))
}

/// Whether the user's own code makes the access at `statement`, and not a library that it calls.
fn is_users(statement: Statement, symbols: &dyn Symbols) -> bool {
    let is_primitive = |frame: &&Frame| match frame.origin {
        Origin::Std => true,
        Origin::Dependency => LOCK_CRATES.contains(&package(frame).0),
        Origin::User => false,
    };
    let frames = statement.frames(symbols);
    symbols.info(statement.site).role != Role::RefCount
        && frames.iter().find(|it| !is_primitive(it)).is_some_and(|it| it.origin == Origin::User)
}
