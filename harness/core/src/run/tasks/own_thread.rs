//! Tasks that have a thread each, as those of the shims do.
//!
//! No executor stands between such a task and the scheduler, so there is nothing to hold or to seek.
//! The front end runs the task as it would a thread, and only says where it awaits and how it ends.

use super::terms::Key;
use crate::choice::Choice;
use crate::engine::{ActorId, ActorKind, Op};
use crate::run::{Panic, Run};
use crate::symbols::Statement;

impl Run {
    /// Adds a task that has a thread to itself, and so runs in parallel with all other actors.
    pub fn spawn_parallel_task(&mut self, parent: ActorId, at: Statement) -> ActorId {
        self.engine.is_parallel = true;
        self.spawn_as(ActorKind::Task, Some(parent), at)
    }

    /// Notes that `actor` goes on from the await `op`, at which its future has been suspended.
    pub fn resume_future(&mut self, actor: ActorId, op: Op) {
        self.record_await(actor, op);
    }

    /// Whether the await that an aborted task has come to returns `Pending`, which cancels the task there.
    pub fn is_cancelled_at_await(&mut self) -> bool {
        self.choose(Choice::Pending { one_in: 2 }) == 1
    }

    /// [`Self::fail_actor`] for a task whose result [`Self::join_task`] will know by `key`.
    pub fn fail_parallel_task(&mut self, key: Key, panic: Panic) {
        self.panics.spawned(key, panic.at.0);
        self.fail_actor(panic);
    }
}
