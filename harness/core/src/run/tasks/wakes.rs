//! A task is spawned, becomes ready, or ends.

use super::state::{Frame, FutureId, HostId, Purpose, Queueing};
use super::terms::{Code, Key};
use crate::engine::{ActorId, ActorKind, Op, OpKind, Ordering};
use crate::footprint::{Access, READY_TASKS, end_of};
use crate::log::EntryKind;
use crate::run::Run;
use crate::symbols::Statement;
use crate::trace::Event;

/// Where the flags of [`Run::trace_abort_flag`] lie, which is no program's memory, and how far apart.
const ABORT_FLAGS: u64 = 1 << 60;
const ABORT_FLAG_SPACING: u64 = 16;

/// Why a task goes into its executor's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// Its waker is called, whose code is this.
    Waker(Code),
    /// It is aborted, and its next poll will drop its future.
    Abort,
}

impl Run {
    /// Notes that `thread` puts a new task in the queue of `executor`. Without one, the task is a
    /// closure that waits for a thread of its own.
    pub fn spawn_task(&mut self, thread: ActorId, key: Key, executor: Option<Key>, at: Statement) {
        let host = self.host_of(thread);
        let parent = self.tasks[host].top();
        // An executor starts its own workers as such closures.
        if executor.is_none() && parent.code == Code::Executor {
            return;
        }
        let actor = self.spawn_as(ActorKind::Task, Some(parent.actor), at);
        let future = self.tasks.add(actor, Op::bare(OpKind::Await, at));
        self.tasks.set_key(future, key);
        self.panics.spawned(key, actor);
        self.tasks[future].executor = executor.map(|key| self.tasks.executor(key));
        self.tasks[future].is_blocking = executor.is_none();
        self.tasks[future].is_aside = true;
        self.enqueue(host, future);
        self.make_ready(future);
    }

    /// Whether `key` is that of a future which has not ended.
    pub fn knows_task(&self, key: Key) -> bool {
        self.tasks.find(key).is_some()
    }

    /// Notes that the task which `thread` is waking goes into the queue of `executor`, whatever was
    /// said at its spawn.
    pub fn move_task(&mut self, thread: ActorId, executor: Key) {
        let (host, executor) = (self.host_of(thread), self.tasks.executor(executor));
        if let Purpose::Wake(Some(future)) = self.tasks[host].top().purpose
            && self.tasks[future].executor.is_some_and(|known| known != executor)
        {
            self.tasks.set_queueing(future, Queueing::Idle);
            self.tasks[future].executor = Some(executor);
            self.enqueue(host, future);
        }
    }

    /// Notes that `thread` begins to wake a task. [`Self::leave`] must follow.
    pub fn begin_wake(&mut self, thread: ActorId, key: Key, wake: Wake, at: Statement) {
        let (host, future) = (self.host_of(thread), self.tasks.find(key));
        let top = self.tasks[host].top();
        if let Some(future) = future {
            if matches!(self.tasks[future].queueing, Queueing::Idle | Queueing::Deferred) {
                self.enqueue(host, future);
            }
            if wake == Wake::Abort {
                self.tasks[future].is_aborted = true;
                self.trace_abort_flag(
                    top.actor,
                    self.tasks[future].actor,
                    OpKind::Store(Ordering::Relaxed),
                );
                let op = Op {
                    address: self.tasks[future].actor.0.into(),
                    ..Op::bare(OpKind::Notify, at)
                };
                self.with_logger(|logger| logger.push(top.actor, op, EntryKind::Aborts));
            }
            // An inner executor passes the wake-ups of its tasks on to the future that drives it.
            let mut frames =
                self.tasks[host].frames.iter().rev().take_while(|it| it.actor == top.actor);
            if !frames.any(|frame| matches!(frame.purpose, Purpose::Wake(_))) {
                self.wake_from(top, future, at);
            }
        }
        let code = match wake {
            Wake::Waker(Code::Program) => top.code,
            _ => Code::Executor,
        };
        self.push(host, Frame { purpose: Purpose::Wake(future), code, ..top });
    }

    /// Shows predictors that an abort conflicts with each await of its task: as if it set a flag, and the
    /// task read that at each. The executor's own flag is trusted, and so in no trace.
    pub(super) fn trace_abort_flag(&mut self, actor: ActorId, task: ActorId, kind: OpKind) {
        if self.is_tracing()
            && self.tasks.are_active()
            && self.engine.actor(task).kind == ActorKind::Task
        {
            let address = ABORT_FLAGS + ABORT_FLAG_SPACING * u64::from(task.0);
            self.add_to_trace(Event::new(
                actor,
                Op { address, size: 1, ..Op::bare(kind, Statement::default()) },
            ));
        }
    }

    fn wake_from(&mut self, waker: Frame, future: FutureId, at: Statement) {
        let actor = self.tasks[future].actor;
        self.note_access(Access::write(end_of(actor)));
        if self.tasks[future].ready.is_some() {
            return;
        }
        if waker.future == Some(future) && self.tasks[future].is_polled {
            self.tasks.round += 1;
            self.note_yield(future);
            self.tasks.round += 1;
        } else if waker.code == Code::Program && self.tasks[future].request.is_none() {
            // Who gets a lock first is chance, so handing one over orders nobody for good.
            let edge = Op { address: actor.0.into(), ..Op::bare(OpKind::Notify, at) };
            // The memory model has only the order that the waker's own code gives, which may be none.
            self.record_accidental(Event::quiet(waker.actor, edge));
        }
        self.make_ready(future);
    }

    /// Notes that the future with this `key` yields, and that its executor will wake it only once the
    /// queue is empty.
    pub fn defer(&mut self, thread: ActorId, key: Key, at: Statement) {
        let host = self.host_of(thread);
        let Some(future) = self.tasks.find(key).filter(|&it| self.tasks[it].is_polled) else {
            return;
        };
        self.tasks[future].awaits = Op::bare(OpKind::Await, at);
        self.note_yield(future);
        // A seek empties the outermost queue only, and so could not find the task of an inner one.
        let polls =
            self.tasks[host].linked_frames().filter(|it| matches!(it.purpose, Purpose::Poll(_)));
        if polls.count() == 1 && self.tasks[future].queueing == Queueing::Idle {
            self.tasks.set_queueing(future, Queueing::Deferred);
            self.tasks[future].bound_to = Some(thread);
            self.make_ready(future);
        }
    }

    /// Tests count on the tasks that are ready at a yield to run before the yielding one goes on.
    fn note_yield(&mut self, future: FutureId) {
        self.note_access(Access::write(READY_TASKS));
        self.tasks.wakes += 1;
        self.tasks[future].yielded_in = Some(self.tasks.round);
        self.tasks[future].ready_since = self.tasks.wakes;
    }

    fn enqueue(&mut self, host: HostId, future: FutureId) {
        self.tasks.set_queueing(future, Queueing::Queued);
        let own = self.tasks[future].executor;
        let is_own = |frame: &Frame| match frame.purpose {
            Purpose::Drive { executor, is_linked: false } => Some(executor) == own,
            _ => false,
        };
        let host = &self.tasks[host];
        self.tasks[future].bound_to = host.frames.iter().any(is_own).then_some(host.thread);
    }

    /// Gives a future that has been suspended its next step, which is to go on from its await.
    pub(super) fn make_ready(&mut self, id: FutureId) {
        self.note_access(Access::read(READY_TASKS));
        self.tasks.wakes += 1;
        let now = self.tasks.wakes;
        let future = &mut self.tasks[id];
        let kind = if future.yielded_in.is_some() { OpKind::Yield } else { OpKind::Await };
        (future.ready, future.has_arrived) = (Some(Op::bare(kind, future.awaits.statement)), false);
        if future.yielded_in.is_none() {
            future.ready_since = now;
        }
        if future.is_aside {
            let actor = future.actor;
            self.set_aside(actor, Some(id));
        }
    }

    /// Notes that the future of a task has returned or has been dropped.
    pub fn end_task(&mut self, key: Key) {
        let Some(future) = self.tasks.find(key) else { return };
        self.end_future(future);
        if !self.tasks[future].is_polled {
            self.finish_task(future);
        }
    }

    pub(super) fn end_future(&mut self, future: FutureId) {
        let key = self.tasks[future].key;
        self.tasks.by_key.remove(&key);
        self.tasks.seek.take_if(|seek| seek.future == future);
        self.tasks.set_queueing(future, Queueing::Idle);
        (self.tasks[future].has_ended, self.tasks[future].ready) = (true, None);
    }

    /// Ends the actor of a future that has ended, unless that actor goes on after a `block_on`.
    pub(super) fn finish_task(&mut self, future: FutureId) {
        if self.tasks[future].executor.is_some() || self.tasks[future].is_blocking {
            self.finish(self.tasks[future].actor);
        }
    }
}
