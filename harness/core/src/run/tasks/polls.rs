//! A task is offered, and is held or polled.

use super::state::{Frame, Future, FutureId, Host, HostId, Poll, Purpose, Queueing, Stop};
use super::terms::{Code, Key, Requeue};
use crate::engine::{ActorId, Op, OpKind, Ordering};
use crate::footprint::{Access, READY_TASKS, end_of};
use crate::log::EntryKind;
use crate::run::{End, Run, Unsearched};
use crate::trace::Event;

/// What a thread must do with a task that it is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// Stop, and offer the task again when it is resumed.
    Stop,
    /// Go back to the executor without polling the task.
    Hold,
    /// Poll the task, and then call [`Run::leave`].
    Poll,
}

impl Run {
    /// Notes that the future of the innermost `block_on` of `thread` has a waker with this data.
    pub fn name_block_on(&mut self, thread: ActorId, key: Key) {
        let host = self.host_of(thread);
        let future = self.tasks[host].frames.iter().rev().find_map(|frame| match frame.purpose {
            Purpose::BlockOn { future, .. } => Some(future),
            _ => None,
        });
        if let Some(future) = future {
            self.tasks.set_key(future, key);
        }
    }

    /// Hears that an executor has `thread` poll a task, and says what becomes of that.
    pub fn offer_task(&mut self, thread: ActorId, task: Requeue) -> Gate {
        let host = self.host_of(thread);
        let Some(id) = self.tasks.find(task.task) else {
            self.push(host, Frame { purpose: Purpose::Plain, ..self.tasks[host].top() });
            return Gate::Poll;
        };
        self.engine.is_parallel |= *self.tasks.first_poller.get_or_insert(thread) != thread;
        self.tasks.held.retain(|&(held, _)| held != id);
        self.tasks.set_queueing(id, Queueing::Offered);
        (self.tasks[id].bound_to, self.tasks[id].is_lost) = (None, false);
        self.tasks[host].preemptions = 0;
        if !self.tasks.is_driven_by(id, host) {
            self.check_queue_is_known(host, id);
        }

        let (seek, is_free) = (self.tasks.seek, !self.tasks[id].is_polled);
        let own_seek = seek.filter(|seek| seek.thread == thread && !self.tasks[id].is_blocking);
        if seek.is_some_and(|seek| seek.future == id) && is_free {
            self.tasks.seek = None;
            self.tasks.hosts.iter_mut().for_each(|host| host.is_passing = false);
            self.begin_step(host, id, task)
        } else if self.tasks[host].refusals > 0 {
            self.tasks[host].refusals -= 1;
            self.hold(id, task)
        } else if own_seek.is_some_and(|seek| !is_free || !self.tasks.leads_to(id, seek.future)) {
            self.tasks.is_reordered |= self.tasks[id].ready.is_some();
            self.hold(id, task)
        } else if is_free && (own_seek.is_some() || self.tasks[id].ready.is_none()) {
            // It is polled only for the sake of an executor inside it.
            self.tasks[host].is_passing = true;
            self.begin_poll(host, id)
        } else {
            let top = self.tasks[host].top();
            (self.tasks[host].stop, self.tasks[host].is_passing) = (Some(Stop::Gate(id)), false);
            self.set_aside(top.actor, top.future);
            Gate::Stop
        }
    }

    /// An executor that is made by hand is known only by what its tasks have in common. If one thread
    /// polls tasks of two such executors that were ready together, they may really share a queue, and
    /// their order has not been searched.
    fn check_queue_is_known(&mut self, host: HostId, id: FutureId) {
        let Future { executor: Some(executor), ready_since, awaits, .. } = self.tasks[id] else {
            return;
        };
        let now = self.tasks.wakes;
        let before = self.tasks[host].last_unlinked.replace((executor, now));
        if before.is_some_and(|(other, then)| other != executor && ready_since <= then) {
            self.note_unsearched(Unsearched::Tasks, awaits.statement);
        }
    }

    fn hold(&mut self, future: FutureId, task: Requeue) -> Gate {
        self.tasks.set_queueing(future, Queueing::Held);
        self.tasks.held.push_back((future, task.function));
        Gate::Hold
    }

    /// Polls the future that the scheduler has picked.
    fn begin_step(&mut self, host: HostId, id: FutureId, task: Requeue) -> Gate {
        let future = &mut self.tasks[id];
        let (actor, is_blocking) = (future.actor, future.is_blocking);
        let op = future.ready.take().unwrap_or(future.awaits);
        let round = future.yielded_in.take();
        self.tasks.round += u64::from(round == Some(self.tasks.round));
        self.record_await(actor, op);
        if op.kind.is_request() {
            self.tasks[id].request = Some(op);
        }
        if !is_blocking && self.delay(host) {
            self.interrupt_by_delay(id);
            self.make_ready(id);
            return self.hold(id, task);
        }
        self.note_busy(host);
        self.begin_poll(host, id)
    }

    /// Notes that the thread is taken up until its task's next await. If it is the last of its executor's
    /// to be free, that holds up every task which another thread wakes meanwhile.
    pub(super) fn note_busy(&mut self, host: HostId) {
        if !self.is_exhaustive() || !self.engine.is_parallel {
            return;
        }
        let own = &self.tasks[host];
        let is_spare = |other: &Host, executor| {
            let is_polling = other.frames.iter().any(|it| matches!(it.purpose, Purpose::Poll(_)));
            other.thread != own.thread && !is_polling && other.executors().any(|it| it == executor)
        };
        if own.executors().any(|it| !self.tasks.hosts.iter().any(|other| is_spare(other, it))) {
            self.note_access(Access::write(READY_TASKS));
        }
    }

    /// Notes that `actor` has gone past the await `op`.
    pub(super) fn record_await(&mut self, actor: ActorId, op: Op) {
        self.note_access(Access::read(end_of(actor)));
        self.tasks.preemptions = 0;
        self.take_time_for_await();
        self.engine.set_await(actor, None);
        self.record_everywhere(Event { is_await: true, ..Event::new(actor, op) });
        self.trace_abort_flag(actor, actor, OpKind::Load(Ordering::Relaxed));
        if actor == ActorId::ROOT {
            self.panics.test_goes_on();
        }
    }

    fn begin_poll(&mut self, host: HostId, id: FutureId) -> Gate {
        self.tasks.set_queueing(id, Queueing::Idle);
        let is_linked = self.tasks.is_driven_by(id, host);
        let is_on_the_way =
            self.tasks.seek.is_some_and(|seek| self.tasks.leads_to(id, seek.future));
        let future = &mut self.tasks[id];
        future.is_polled = true;
        future.inner.clear();
        let poll = Poll {
            future: id,
            is_linked,
            is_on_the_way,
            is_preempted: false,
            resumes_at: future.last_point.take(),
            has_requested: future.request.take().map(|request| request.address),
            is_in_lock: false,
            is_cut_short: false,
            follows: future.interruption.take(),
        };
        let (purpose, actor) = (Purpose::Poll(poll), future.actor);
        self.engine.set_await(actor, None);
        self.push(host, Frame { purpose, code: Code::Program, actor, future: Some(id) });
        Gate::Poll
    }

    /// Notes that the poll which `thread` is making has returned `Pending`. What is left of it is the
    /// executor's doing.
    pub fn suspend_task(&mut self, thread: ActorId) {
        let host = self.host_of(thread);
        if let Some(frame @ Frame { purpose: Purpose::Poll(_), .. }) =
            self.tasks[host].frames.last_mut()
        {
            frame.code = Code::Executor;
            let actor = frame.actor;
            self.hand_over(host, actor);
        }
    }

    pub(super) fn end_poll(&mut self, host: HostId, Poll { future: id, is_on_the_way, .. }: Poll) {
        let future = &mut self.tasks[id];
        let (actor, is_idle) = (future.actor, future.queueing == Queueing::Idle);
        future.is_polled = false;
        if future.has_ended {
            self.finish_task(id);
        } else {
            // A future that a seek passes through has had its poll, unless an await has put that off.
            future.ready = future.ready.filter(|_| !is_idle);
            let (awaits, is_ready) =
                (future.request.unwrap_or(future.awaits), future.ready.is_some());
            if !is_ready && self.tasks.turn == Some(actor) {
                self.with_logger(|logger| logger.push(actor, awaits, EntryKind::Blocks));
            }
            self.engine.set_await(actor, Some(awaits));
            if actor != self.tasks[host].top().actor {
                self.set_aside(actor, Some(id));
            }
        }
        let Some(seek) = self.tasks.seek.filter(|seek| seek.thread == self.tasks[host].thread)
        else {
            self.tasks[host].is_passing &= self.tasks[host].refusals > 0;
            return;
        };
        // The way to the task is cut if this future has stopped driving its executor, or is not polled again.
        let leads_there = self.tasks.leads_to(id, seek.future);
        if leads_there && is_idle || !leads_there && is_on_the_way {
            self.end_seek(host);
        }
    }

    /// Whether `thread` has held a task, and has yet to be offered the one that it is to poll instead.
    pub fn is_seeking(&self, thread: ActorId) -> bool {
        self.tasks.seek.is_some_and(|seek| seek.thread == thread)
            || self.tasks.hosts.iter().any(|host| host.thread == thread && host.refusals > 0)
    }

    /// Ends the seek of this thread, if there is one, although it has not found its task.
    pub(super) fn end_seek(&mut self, host: HostId) {
        let thread = self.tasks[host].thread;
        self.tasks.seek.take_if(|seek| seek.thread == thread);
        (self.tasks[host].is_passing, self.tasks[host].refusals) = (false, 0);
    }

    /// Whether `thread` must now call [`Self::next_requeue`], in a [`super::Section::Requeue`].
    pub fn must_requeue(&mut self, thread: ActorId) -> bool {
        if self.tasks.held.is_empty() || self.tasks.seek.is_some() {
            return false;
        }
        let host = self.host_of(thread);
        let host = &mut self.tasks[host];
        // Only the outermost executor has timers, so a delayed thread holds the tasks of inner ones till it is back there.
        let is_refusing = host.refusals > 0 && host.poll().is_some();
        !is_refusing && !host.frames.iter().any(|frame| matches!(frame.purpose, Purpose::Wake(_)))
    }

    /// The next held task that must go back in its queue.
    pub fn next_requeue(&mut self) -> Option<Requeue> {
        let (future, function) = self.tasks.held.pop_front()?;
        if self.tasks[future].has_ended {
            return self.next_requeue();
        }
        self.tasks.set_queueing(future, Queueing::Queued);
        Some(Requeue { function, task: self.tasks[future].key })
    }

    /// The end of a run that has stalled with a task held. That is our doing, and no bug of the program's.
    pub(in crate::run) fn stranded(&self) -> Option<End> {
        let future =
            self.tasks.held.iter().map(|&(id, _)| &self.tasks[id]).find(|it| !it.has_ended)?;
        let what = "is a task of an executor that cannot be steered; `--task-order runtime` leaves \
                    the order of tasks to it";
        Some(End::Uncontrolled { what: what.into(), at: (future.actor, future.awaits) })
    }
}
