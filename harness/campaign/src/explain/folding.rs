//! What a timeline says in place of the insides of executors and async primitives: one event for each
//! thing that comes of a call, at the user's line.

use racefuzz_core::choice::ChoiceKind;
use racefuzz_core::engine::{ActorId, ActorKind, Op, OpKind, Step};
use racefuzz_core::log::{Entry, EntryKind, LoggedSlice};
use racefuzz_core::symbols::LockMode;
use racefuzz_report::Location;
use racefuzz_report::timeline::Action;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::describe::{Call, CalleeKind, Calls, ThreadNames};

/// One thing that comes of a call.
#[derive(Clone)]
pub struct Event {
    pub action: Action,
    pub object: Option<EventObject>,
    pub line: Location,
}

/// What an [`Event`] is done to.
#[derive(Clone)]
pub enum EventObject {
    /// The async lock with this address.
    Lock(u64),
    Task(ActorId),
    Callee(String),
}

/// The events of one run.
pub struct Folding<'a> {
    pub calls: &'a Calls<'a>,
    names: &'a ThreadNames<'a>,
    /// By the index of the entry at which each happens.
    events: FxHashMap<usize, Event>,
    /// The actors that run, but only to wait and in no code of the user's. They are an executor's own.
    idle: FxHashSet<ActorId>,
}

impl<'a> Folding<'a> {
    /// `None` for a run of threads that only block on futures. A bug there lies between the threads,
    /// and most likely inside the calls. `last_steps` has the waits in which the run ends, if any.
    pub fn of(
        calls: &'a Calls<'a>,
        names: &'a ThreadNames<'a>,
        last_steps: &[Step],
    ) -> Option<Self> {
        let mut spawned = names.actors.iter().filter(|actor| actor.lineage.parent.is_some());
        if !names.has_tasks() && spawned.any(|actor| actor.kind == ActorKind::Thread) {
            return None;
        }
        let mut folding =
            Self { calls, names, events: FxHashMap::default(), idle: FxHashSet::default() };
        folding.add_operations();
        folding.drop_false_waits(last_steps);
        folding.add_calls();
        folding.find_idle();
        Some(folding)
    }

    /// The event that happens at the entry with this `index`.
    pub fn event(&self, index: usize) -> Option<&Event> {
        self.events.get(&index)
    }

    /// Whether `actor` is one that an executor has for its own use.
    pub fn is_idle(&self, actor: ActorId) -> bool {
        self.idle.contains(&actor)
    }

    /// What the actor of a pre-empted `slice` is about to do, if it stands at an await.
    pub fn suspension(&self, slice: &LoggedSlice) -> Option<Event> {
        let op = Some(slice.pending).filter(|&op| self.names.places.is_await(op))?;
        let (action, object) = match op.kind {
            OpKind::Lock(mode) => (locking(mode), Some(EventObject::Lock(op.address))),
            _ => {
                let future = self.names.places.callee(op.statement).filter(|it| it.is_future());
                (Action::Await, future.map(|it| EventObject::Callee(it.name)))
            }
        };
        Some(Event { action, object, line: self.calls.line(slice.actor, op.statement)? })
    }

    /// The wait of `actor` at the await `op`, which the log does not have. If the actor `is_ready`, it
    /// waits for its thread.
    pub fn wait(&self, actor: ActorId, op: Op, is_ready: bool) -> Option<Event> {
        let line =
            self.calls.line(actor, op.statement).filter(|_| self.names.places.is_await(op))?;
        let (action, object) = if is_ready { (Action::AwaitPoll, None) } else { waiting(op, None) };
        Some(Event { action, object, line })
    }

    /// Adds the events that are single operations: those on async locks and on tasks, and choices.
    fn add_operations(&mut self) {
        let (calls, places) = (self.calls, self.names.places);
        // The line of each actor's latest call, and the actors that have begun or are aborted.
        let (mut lines, mut begun) = (FxHashMap::default(), FxHashSet::default());
        let mut aborted = FxHashSet::default();
        for (index, &Entry { actor, op, kind, .. }) in calls.entries.iter().enumerate() {
            let (call, other) = (calls.around(index), ActorId(op.address as u32));
            let (task, lock) =
                (Some(EventObject::Task(other)), Some(EventObject::Lock(op.address)));
            let is_users = call.is_some_and(|call| call.is_users);
            let is_blocked = kind == EntryKind::Blocks;
            let mut line = call.and_then(|call| call.line.clone());
            if is_users && op.kind != OpKind::Spawn {
                lines.insert(actor, line.clone());
            }
            let (action, object) = match (kind, op.kind) {
                (EntryKind::Fault | EntryKind::Chooses(ChoiceKind::Spurious, _), _) => continue,
                (EntryKind::Chooses(ChoiceKind::Branch, branch), _) => {
                    line = calls.select_at(op.statement);
                    (Action::Select(branch), None)
                }
                (EntryKind::Chooses(choice, _), _) => {
                    line = calls.line(actor, op.statement);
                    (
                        if choice == ChoiceKind::Delay { Action::Delay } else { Action::Pending },
                        None,
                    )
                }
                (EntryKind::Aborts, _) => {
                    aborted.insert(other);
                    (Action::Abort, task)
                }
                _ if call.is_none() => continue,
                _ if !is_users && aborted.remove(&actor) => {
                    line = lines.get(&actor).cloned().flatten().or(line);
                    (Action::Cancel, None)
                }
                (_, OpKind::Await)
                    if !is_blocked
                        && calls.spawn_of(actor) == Some(op.statement)
                        && begun.insert(actor) =>
                {
                    (Action::Begin, None)
                }
                (_, OpKind::Spawn) if self.names.is_task(other) => (Action::SpawnTask, task),
                (_, OpKind::Notify) if is_users => (Action::Wake, task),
                _ if !places.is_await(op) => continue,
                (EntryKind::Blocks, _) => waiting(op, call),
                (_, OpKind::Acquired(mode)) => (locking(mode), lock),
                (_, OpKind::Unlock) => (Action::Unlock, lock),
                _ => continue,
            };
            self.events.extend(line.map(|line| (index, Event { action, object, line })));
        }
    }

    /// The last poll of a `block_on` is logged like one that waits. A thread has waited only if it is
    /// resumed at that await, or stays there.
    fn drop_false_waits(&mut self, last_steps: &[Step]) {
        let mut next_awaits: FxHashMap<_, _> =
            last_steps.iter().map(|(actor, op)| (*actor, op.statement)).collect();
        for (index, &Entry { actor, op, kind, .. }) in self.calls.entries.iter().enumerate().rev() {
            if kind == EntryKind::Blocks && self.names.places.is_await(op) {
                if next_awaits.remove(&actor) != Some(op.statement) && !self.names.is_task(actor) {
                    self.events.remove(&index);
                }
            } else if matches!(op.kind, OpKind::Await | OpKind::Yield) {
                next_awaits.insert(actor, op.statement);
            }
        }
    }

    /// Adds an event for each call that has none, if it is an await or another actor could notice it.
    fn add_calls(&mut self) {
        let calls = || self.calls.all.iter().filter(|call| call.is_users);
        // For each word, its first user, whether it has others, and whether any changes it.
        let mut users = FxHashMap::default();
        for (call, &(word, changes)) in calls().flat_map(|it| it.words.iter().map(move |w| (it, w)))
        {
            let (first, is_shared, is_changed) =
                users.entry(word).or_insert((call.actor, false, false));
            (*is_shared, *is_changed) =
                (*is_shared || *first != call.actor, *is_changed || changes);
        }
        for (number, call) in self.calls.all.iter().enumerate().filter(|(_, call)| call.is_users) {
            let is_noticed =
                call.words.iter().any(|(word, _)| matches!(users[word], (_, true, true)));
            let name = call.callee.as_ref().map(|callee| &callee.name);
            let next = self.calls.all.get(number + 1).filter(|next| next.is_poll());
            let makes_future = next.and_then(|next| Some(&next.callee.as_ref()?.name)) == name;
            let callee = name.cloned().map(EventObject::Callee);
            let (action, object) = match (call.joins, call.callee.as_ref().map(|it| it.kind)) {
                _ if call.entries.iter().any(|index| self.events.contains_key(index)) => continue,
                (Some(task), _) => (Action::Join, Some(EventObject::Task(task))),
                _ if call.is_poll() && !call.words.is_empty() => (Action::Await, callee),
                _ if !is_noticed || makes_future => continue,
                (_, Some(CalleeKind::Destructor)) => (Action::Drop, callee),
                // A bare `drop` is some destructor that a macro has written.
                (_, Some(_)) if name.is_some_and(|name| name != "drop") => (Action::Call, callee),
                _ => continue,
            };
            let event = call.line.clone().map(|line| Event { action, object, line });
            self.events.extend(event.map(|event| (call.entries[0], event)));
        }
    }

    fn find_idle(&mut self) {
        let (mut ran, mut busy) = (FxHashSet::default(), FxHashSet::default());
        for (index, entry) in self.calls.entries.iter().enumerate() {
            ran.insert(entry.actor);
            let is_busy = match (self.calls.around(index), self.event(index).map(|it| it.action)) {
                (_, Some(Action::Begin | Action::Suspend)) => false,
                (Some(call), None) => call.is_users && entry.op.kind != OpKind::Await,
                _ => true,
            };
            busy.extend(is_busy.then_some(entry.actor));
        }
        self.idle = &ran - &busy;
    }
}

fn locking(mode: LockMode) -> Action {
    if mode == LockMode::Shared { Action::LockShared } else { Action::Lock }
}

/// What it is to be left waiting at the await `op`, by `call`.
fn waiting(op: Op, call: Option<&Call>) -> (Action, Option<EventObject>) {
    match (call.and_then(|it| it.joins), call.and_then(|it| it.callee.clone())) {
        _ if op.kind.is_request() => (Action::AwaitLock, Some(EventObject::Lock(op.address))),
        (Some(task), _) => (Action::AwaitThread, Some(EventObject::Task(task))),
        (None, callee) => (Action::Suspend, callee.map(|callee| EventObject::Callee(callee.name))),
    }
}
