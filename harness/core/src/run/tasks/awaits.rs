//! A task comes to an await, an async lock or a `select!`.

use super::polls::Gate;
use super::state::{Frame, Future, FutureId, HostId, Interruption, Purpose, Stop};
use super::terms::Key;
use crate::choice::Choice;
use crate::engine::{ActorId, Op, OpKind};
use crate::run::Run;
use crate::symbols::{LockMode, Statement};
use crate::trace::Event;

/// For how many of its first polls a `select!` may keep to one branch. By chance it would do so once in a
/// million tries or less.
const LONGEST_STREAK: u32 = 20;

/// The address that stands for the async lock at `address`. The blocking lock inside it may lie at
/// the same place.
fn lock_name(address: u64) -> u64 {
    address | 1 << 61
}

impl Run {
    /// Hears that `thread` has come to an await that may return `Pending`, with a `waker` that has
    /// this data. With a `lock`, the await asks for that. [`Gate::Hold`] means that it must call the
    /// waker and return `Pending`, and [`Gate::Poll`] that it goes on.
    pub fn reach_await(
        &mut self,
        thread: ActorId,
        waker: Key,
        lock: Option<(u64, LockMode)>,
        at: Statement,
    ) -> Gate {
        let host = self.host_of(thread);
        let actor = self.tasks[host].top().actor;
        let mut op = match lock {
            Some((address, mode)) => {
                Op { kind: OpKind::Lock(mode), statement: at, address: lock_name(address), size: 1 }
            }
            None => Op::bare(OpKind::Await, at),
        };
        // The program polls by hand where the waker is not its task's, and may count on the result.
        let poll = self.tasks[host].poll().copied();
        let Some(poll) = poll.filter(|poll| self.tasks[poll.future].key == waker) else {
            if lock.is_some() {
                self.record(Event::quiet(actor, op));
            }
            return Gate::Poll;
        };
        let id = poll.future;
        if self.tasks[host].stop.take().is_some() {
            return self.pass_await(host, id, lock.is_some());
        }
        let is_passing = self.tasks[host].is_passing;
        if poll.is_preempted || is_passing && self.tasks[id].ready.is_some() && !poll.is_in_lock {
            return self.cut_short_poll(host, true);
        }
        if poll.is_in_lock {
            return Gate::Poll;
        }
        let is_repeat = poll.has_requested == Some(op.address);
        let is_resumption = poll.resumes_at == Some(at.site) && (lock.is_none() || is_repeat);
        if let Some(poll) = self.tasks[host].poll() {
            poll.resumes_at = None;
        }
        if is_repeat {
            op = Op::bare(OpKind::Await, at);
        }
        (self.tasks[id].awaits, self.tasks[id].last_point) = (op, Some(at.site));
        if is_resumption || self.is_unscheduled(actor) {
            return self.go_on(host, lock.is_some());
        }
        self.tasks[host].stop = Some(Stop::Await);
        self.engine.set_await(actor, Some(op));
        self.arrive(actor, op);
        self.set_pending(actor, op);
        Gate::Stop
    }

    /// Decides about an await at which the thread has stopped, now that it has been resumed.
    fn pass_await(&mut self, host: HostId, id: FutureId, is_lock: bool) -> Gate {
        let (actor, op) = (self.tasks[id].actor, self.tasks[id].awaits);
        if self.tasks.turn != Some(actor) {
            // Another task has been picked, and this one's step is still to come.
            (self.tasks[id].ready, self.tasks[id].has_arrived) = (Some(op), true);
            self.tasks[id].interruption = Some(Interruption::Switch);
            return self.cut_short_poll(host, true);
        }
        self.record_await(actor, op);
        let interruption = if self.is_pending_by_choice(host, id) {
            self.tasks[id].interruption = Some(Interruption::Pending);
            Interruption::Pending
        } else if !self.tasks[id].has_new_timer && self.delay(host) {
            self.interrupt_by_delay(id);
            Interruption::Delay
        } else {
            return self.go_on(host, is_lock);
        };
        let future = &mut self.tasks[id];
        (future.ready, future.has_arrived) = (Some(Op::bare(OpKind::Await, op.statement)), false);
        future.request = Some(op).filter(|op| op.kind.is_request());
        self.cut_short_poll(host, interruption == Interruption::Delay)
    }

    /// Has the scheduler decide whether the await at which a future has stopped returns `Pending`, if that
    /// could matter although no other task runs: another branch then gets on, or the future is dropped there.
    fn is_pending_by_choice(&mut self, host: HostId, id: FutureId) -> bool {
        let follows = self.tasks[host].poll().and_then(|poll| poll.follows);
        let progress = |frame: &Frame| match frame.purpose {
            Purpose::Select { has_progress, .. } => Some(has_progress),
            _ => None,
        };
        let in_select = self.tasks[host].linked_frames().filter_map(progress).max();
        let Future { is_aborted, has_new_timer, .. } = self.tasks[id];
        let is_timer_due = follows == Some(Interruption::Delay) && !has_new_timer;
        let one_in = match in_select {
            // Otherwise a future could be put off for ever.
            _ if follows == Some(Interruption::Pending) => return false,
            _ if is_aborted || is_timer_due => 2,
            Some(true) => 2,
            // A branch that has not got anywhere yet seldom has anything to lose.
            Some(false) => 8,
            None => return false,
        };
        self.choose(Choice::Pending { one_in }) == 1
    }

    fn go_on(&mut self, host: HostId, is_lock: bool) -> Gate {
        if let Some(poll) = self.tasks[host].poll() {
            poll.is_in_lock = is_lock;
        }
        self.note_busy(host);
        Gate::Poll
    }

    /// Has the await return `Pending`, and all later ones of this poll too if the task `is_preempted`.
    fn cut_short_poll(&mut self, host: HostId, is_preempted: bool) -> Gate {
        if let Some(poll) = self.tasks[host].poll() {
            (poll.is_cut_short, poll.is_preempted) = (true, is_preempted);
        }
        self.tasks.is_reordered = true;
        Gate::Hold
    }

    /// Whether an await of the poll that `thread` is making has returned `Pending` at our wish. A
    /// `select!` must then not go on to a later branch, which the program may count on to lose.
    pub fn is_poll_cut_short(&mut self, thread: ActorId) -> bool {
        let host = self.host_of(thread);
        self.tasks[host].poll().is_some_and(|poll| poll.is_cut_short)
    }

    /// Notes that the latest await of `thread` has turned out to be ready. If its future is suspended
    /// later in this poll, that is somewhere else.
    pub fn note_ready_await(&mut self, thread: ActorId) {
        let host = self.host_of(thread);
        for frame in &mut self.tasks[host].frames {
            if let Purpose::Select { has_progress, .. } = &mut frame.purpose {
                *has_progress = true;
            }
        }
        if let Some(future) = self.tasks[host].poll().map(|poll| poll.future) {
            (self.tasks[future].last_point, self.tasks[future].has_new_timer) = (None, false);
        }
    }

    /// Notes that `thread` has polled the async lock at `address`, and whether it has got it.
    pub fn polled_lock(
        &mut self,
        thread: ActorId,
        (address, mode): (u64, LockMode),
        is_acquired: bool,
        at: Statement,
    ) {
        let host = self.host_of(thread);
        let actor = self.tasks[host].top().actor;
        let request =
            Op { kind: OpKind::Lock(mode), statement: at, address: lock_name(address), size: 1 };
        if let Some(poll) = self.tasks[host].poll() {
            poll.is_in_lock = false;
            poll.has_requested.take_if(|lock| is_acquired && *lock == request.address);
            let future = poll.future;
            match is_acquired {
                true => self.note_ready_await(thread),
                false => self.tasks[future].request = Some(request),
            }
        }
        if is_acquired {
            self.tasks.locks.insert(address);
            self.acquire(actor, Op { kind: OpKind::Acquired(mode), ..request });
        }
    }

    /// Notes that `thread` releases what lies at `address`, if that is an async lock.
    pub fn release_lock(&mut self, thread: ActorId, address: u64, at: impl FnOnce() -> Statement) {
        if self.tasks.locks.contains(&address) {
            let (actor, address) = (self.engine.actor(thread).guest, lock_name(address));
            self.engine.release(actor, address);
            if self.is_recording() {
                let op = Op { kind: OpKind::Unlock, statement: at(), address, size: 1 };
                self.record(Event::quiet(actor, op));
            }
        }
    }

    /// Notes that the waker with this data is cloned, which is how a future says what it waits for.
    pub fn note_waker_clone(
        &mut self,
        thread: ActorId,
        waker: Key,
        at: impl FnOnce() -> Statement,
    ) {
        let host = self.host_of(thread);
        let top = self.tasks[host].top();
        let is_own = |future: &FutureId| {
            let future = &self.tasks[*future];
            future.key == waker
                && future.is_polled
                && future.ready.is_none()
                && future.yielded_in.is_none()
        };
        if let Some(future) =
            top.future.filter(is_own).filter(|_| !self.engine.actor(top.actor).is_in_executor)
        {
            self.tasks[future].awaits = Op::bare(OpKind::Await, at());
        }
    }

    /// The branch, of `count`, with which a `select!` of `thread` begins.
    pub fn first_branch(&mut self, thread: ActorId, count: u32, at: Statement) -> u32 {
        let host = self.host_of(thread);
        let top = self.tasks[host].top();
        let site = if let Purpose::Select { site, .. } = top.purpose { site } else { at.site };
        let draws = self.tasks.draws.entry(site).or_default();
        *draws = draws.saturating_add(1);
        // After the longest streak even the plain answer takes turns, so that no branch starves.
        let turns = draws.saturating_sub(LONGEST_STREAK);
        let is_cut_short = self.tasks[host].poll().is_some_and(|poll| poll.is_cut_short);
        if count < 2 || is_cut_short || self.is_unscheduled(top.actor) {
            return turns % count.max(1);
        }
        self.engine.is_concurrent = true;
        self.outside_input();
        let is_resumed = self.tasks[host]
            .poll()
            .is_some_and(|poll| poll.follows.is_some() && poll.resumes_at.is_some());
        let site = (turns == 0).then_some(site);
        let option = self.choose(Choice::Branch { count, site, is_resumed });
        ((option + u64::from(turns)) % u64::from(count)) as u32
    }
}
