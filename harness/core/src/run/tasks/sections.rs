//! A thread enters and leaves an executor's code, a `block_on` or a `select!`.

use super::state::{Frame, FutureId, Host, HostId, Purpose, Queueing};
use super::terms::{Code, Key};
use crate::engine::{ActorId, Op, OpKind, Reason};
use crate::run::Run;
use crate::symbols::Statement;

/// Something that a thread does between [`Run::enter`] and [`Run::leave`].
#[derive(Clone, Copy, Debug)]
pub enum Section {
    /// It runs this code.
    Code(Code),
    /// It drives an executor, which takes this waker to be woken by. Whose code it runs is left as it is.
    Drive {
        /// The executor.
        executor: Key,
        /// The waker's data, if the executor is itself a future.
        waker: Key,
    },
    /// It is in a `block_on`, whose own code is this.
    BlockOn(Code),
    /// It polls the branches of a `select!` or a `join!`, where one that is pending lets the others go on.
    Select,
    /// It polls a future once, to see whether that is ready.
    Probe,
    /// It requeues the tasks that [`Run::next_requeue`] gives.
    Requeue,
}

impl Run {
    /// Notes that `thread` begins a section, at `at`.
    pub fn enter(&mut self, thread: ActorId, section: Section, at: Statement) {
        let host = self.host_of(thread);
        let top = self.tasks[host].top();
        let frame = match section {
            Section::Code(code) => Frame { purpose: Purpose::Plain, code, ..top },
            Section::Drive { executor, waker } => {
                Frame { purpose: self.drive(host, executor, waker), ..top }
            }
            Section::BlockOn(code) => {
                let future = self.tasks.add(top.actor, Op::bare(OpKind::Await, at));
                self.tasks.set_queueing(future, Queueing::Queued);
                self.make_ready(future);
                let purpose = Purpose::BlockOn { future, beside: None };
                Frame { purpose, code, future: Some(future), ..top }
            }
            Section::Select => {
                self.engine.is_concurrent = true;
                Frame { purpose: Purpose::Select { site: at.site, has_progress: false }, ..top }
            }
            Section::Probe => Frame { purpose: Purpose::Probe, ..top },
            Section::Requeue => Frame { purpose: Purpose::Wake(None), code: Code::Executor, ..top },
        };
        self.push(host, frame);
    }

    /// Finds out how the loop of an executor is tied to the frames below it.
    fn drive(&mut self, host: HostId, executor: Key, waker: Key) -> Purpose {
        let executor = self.tasks.executor(executor);
        let is_linked = match self.tasks[host].poll().map(|poll| poll.future) {
            Some(outer) => {
                let is_linked = self.tasks[outer].key == waker;
                if is_linked && !self.tasks[outer].inner.contains(&executor) {
                    self.tasks[outer].inner.push(executor);
                    self.tasks[executor].driver = Some(outer);
                }
                is_linked
            }
            None => {
                let barrier = self.tasks[host].linked_frames().count() - 1;
                match self.tasks[host].frames.iter_mut().nth_back(barrier) {
                    Some(Frame { purpose: Purpose::BlockOn { beside, .. }, .. }) => {
                        *beside = Some(executor);
                        true
                    }
                    _ => false,
                }
            }
        };
        Purpose::Drive { executor, is_linked }
    }

    /// Notes that `thread` has ended its innermost section, wake-up or poll.
    pub fn leave(&mut self, thread: ActorId) {
        let host = self.host_of(thread);
        let frames = &mut self.tasks[host].frames;
        let Some(frame) = (frames.len() > 1).then(|| frames.pop()).flatten() else { return };
        self.hand_over(host, frame.actor);
        match frame.purpose {
            Purpose::Poll(poll) => self.end_poll(host, poll),
            Purpose::BlockOn { future, beside } => {
                self.end_future(future);
                self.engine.set_await(frame.actor, None);
                self.end_seek(host);
                // The wakers that the executor has put off are dropped with its loop.
                let queue = beside.map(|executor| self.tasks[executor].queue.clone());
                for task in queue.into_iter().flatten() {
                    if self.tasks[task].queueing == Queueing::Deferred {
                        self.tasks.set_queueing(task, Queueing::Idle);
                    }
                }
            }
            Purpose::Drive { is_linked: false, .. } => self.end_seek(host),
            _ => {}
        }
    }

    /// Whether the actor that `thread` now runs must stop before it goes on, because it runs the
    /// program's code in what has been another actor's step.
    pub fn is_out_of_turn(&self, thread: ActorId) -> bool {
        let actor = self.engine.actor(thread).guest;
        self.tasks.turn != Some(actor) && !self.is_unscheduled(actor)
    }

    /// Whether `actor`, which is running, does so outside the scheduler's control.
    #[inline(always)]
    pub(in crate::run) fn is_unscheduled(&self, actor: ActorId) -> bool {
        let passes = |host: &Host| host.is_passing && host.top().actor == actor;
        self.tasks.are_active()
            && (self.engine.actor(actor).is_in_executor || self.tasks.hosts.iter().any(passes))
    }

    /// Notes that an executor has started `thread`, which runs unscheduled from its start.
    pub(in crate::run) fn add_worker(&mut self, thread: ActorId) {
        self.host_of(thread);
    }

    /// What is known of `thread`, which has to do with an executor from now on.
    pub(super) fn host_of(&mut self, thread: ActorId) -> HostId {
        if let Some(index) = self.tasks.hosts.iter().position(|host| host.thread == thread) {
            return HostId(index);
        }
        if !self.tasks.are_active() {
            self.tasks.turn = Some(self.engine.running());
        }
        let is_worker = self.engine.actor(thread).is_in_executor;
        let code = if is_worker { Code::Executor } else { Code::Program };
        let frames = vec![Frame { purpose: Purpose::Plain, code, actor: thread, future: None }];
        let host = Host {
            thread,
            frames,
            stop: None,
            is_passing: false,
            last_unlinked: None,
            refusals: 0,
            preemptions: 0,
        };
        self.tasks.hosts.push(host);
        HostId(self.tasks.hosts.len() - 1)
    }

    pub(super) fn push(&mut self, host: HostId, frame: Frame) {
        let below = self.tasks[host].top();
        if below.actor != frame.actor {
            self.set_aside(below.actor, below.future);
        }
        self.tasks[host].frames.push(frame);
        self.hand_over(host, below.actor);
    }

    /// Has the thread go on as the actor of its innermost frame, after being `before`.
    pub(super) fn hand_over(&mut self, host: HostId, before: ActorId) {
        let Frame { actor, future, code, .. } = self.tasks[host].top();
        if actor != before {
            self.record_edge(before, OpKind::Handover, actor, Statement::default());
            self.take_up(actor, future);
        }
        self.engine.host(self.tasks[host].thread, actor, code == Code::Executor);
    }

    /// Stops `actor` until a thread takes it up again. The scheduler hears of it if `future` is ready.
    pub(super) fn set_aside(&mut self, actor: ActorId, future: Option<FutureId>) {
        let ready = future.and_then(|future| {
            let future = &mut self.tasks[future];
            future.is_aside = true;
            Some((future.ready?, std::mem::replace(&mut future.has_arrived, true)))
        });
        let Some((op, has_arrived)) = ready else {
            return self.engine.set_aside(actor, Some(Reason::Waker));
        };
        self.engine.set_aside(actor, Some(Reason::Executor));
        self.engine.set_await(actor, Some(op));
        if has_arrived {
            return self.engine.set_pending(actor, op);
        }
        self.arrive(actor, op);
        match self.tasks.turn == Some(actor) {
            true => self.set_pending(actor, op),
            false => self.engine.set_pending(actor, op),
        }
    }

    /// Undoes [`Self::set_aside`].
    pub(super) fn take_up(&mut self, actor: ActorId, future: Option<FutureId>) {
        if let Some(future) = future {
            self.tasks[future].is_aside = false;
        }
        self.engine.set_aside(actor, None);
    }
}
