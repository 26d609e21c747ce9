//! What async tasks add to the state of actors: a thread runs one of several, and the rest wait.

use super::Engine;
use super::actor::{ActorId, Block, Reason};
use super::op::Op;

impl Engine {
    /// Whether all of the program's actors are tasks of one thread. They can then take turns only at
    /// their awaits, so no other operation need be a scheduling point.
    #[inline]
    pub fn is_cooperative(&self) -> bool {
        self.has_tasks && !self.is_parallel
    }

    /// Notes that `thread` now runs `guest`, and whether in an executor's own code.
    pub(crate) fn host(&mut self, thread: ActorId, guest: ActorId, is_in_executor: bool) {
        self.actors[thread.index()].guest = guest;
        self.actors[guest.index()].is_in_executor = is_in_executor;
    }

    /// Blocks an actor that no thread is running, or with `None` enables it. It joins no queue.
    pub(crate) fn set_aside(&mut self, id: ActorId, reason: Option<Reason>) {
        let block = |reason| Block { reason, deadline: None, expirable: false, is_overdue: false };
        self.actors[id.index()].block = reason.map(block);
        self.refresh(id);
    }

    /// Sets [`Actor::awaits`](super::Actor::awaits).
    pub fn set_await(&mut self, id: ActorId, op: Option<Op>) {
        self.actors[id.index()].awaits = op;
    }

    /// Sets what an actor is about to do, where that is no new step of its own.
    #[inline]
    pub(crate) fn set_pending(&mut self, id: ActorId, op: Op) {
        self.actors[id.index()].pending = op;
    }

    /// Lets a free actor do its pending operation, as part of another actor's step.
    pub(crate) fn execute_unscheduled(&mut self, id: ActorId) {
        self.work += 1;
        self.end_wait(id);
    }
}
