//! The few operations that every primitive is made of.

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{Actor, ActorId, Nanos, Op, OpKind, Reason};
use racefuzz_core::symbols::{LockMode, Statement};
use racefuzz_core::trace::{Effect, Event};

use super::{BUSY, INVALID, TIMED_OUT};
use crate::fiber::suspend;
use crate::heap;
use crate::hooks::atomic::offer;
use crate::hooks::plain::access;
use crate::kernel::deadline_at;
use crate::state::with;
use crate::step::{Place, refuse, report_freed, wait};
use crate::stub::Frame;

/// How much of an object its operations are taken to touch. None is smaller.
pub const WORD: usize = 4;

/// How long a call may wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    None,
    Until(Nanos),
    /// Its time is not valid. A mutex minds that only if it has to wait.
    Invalid,
    Endless,
}

/// Whether glibc can time a wait by `clock`.
pub fn is_supported(clock: clockid_t) -> bool {
    matches!(clock, libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC)
}

impl Patience {
    pub fn until(clock: clockid_t, time: &timespec) -> Self {
        let is_valid = is_supported(clock) && (0..1_000_000_000).contains(&time.tv_nsec);
        if is_valid { Self::Until(deadline_at(clock, time)) } else { Self::Invalid }
    }

    /// The deadline of a wait, or the error of a call that may not wait.
    pub fn deadline(self) -> Result<Option<Nanos>, usize> {
        match self {
            Self::None => Err(BUSY),
            Self::Invalid => Err(INVALID),
            Self::Until(deadline) => Ok(Some(deadline)),
            Self::Endless => Ok(None),
        }
    }

    /// A request for a lock that is as patient as this.
    pub fn request(self, mode: LockMode) -> OpKind {
        if self == Self::Endless { OpKind::Lock(mode) } else { OpKind::TryLock(mode) }
    }
}

/// One of the program's objects, as the running thread uses it in one call.
#[derive(Clone, Copy)]
pub struct Object {
    pub place: Place,
    pub address: usize,
}

impl Object {
    pub fn new<T>(frame: &Frame, object: *const T) -> Self {
        Self { place: Place::of(frame), address: object as usize }
    }

    /// The object in operations that no report shows, and at which the thread does not stop.
    pub fn unplaced<T>(object: *const T) -> Self {
        Self {
            place: Place { statement: Statement::default(), state: 0 },
            address: object as usize,
        }
    }

    /// Another object in the same call.
    pub fn beside<T>(self, object: *const T) -> Self {
        Self { address: object as usize, ..self }
    }

    pub fn op(self, kind: OpKind) -> Op {
        self.place.op(kind, self.address, WORD)
    }

    /// What its waiters wait for.
    pub fn reason(self) -> Reason {
        Reason::Word(self.address as u64)
    }

    /// Ends the run if the object has been freed.
    pub fn check_live(self, kind: OpKind) {
        if heap::is_freed(self.address, WORD) {
            report_freed(self.op(kind));
        }
    }

    /// Ends the run if the object `is_shared` between processes, and another may be using it. That
    /// process would run glibc's code on it, which knows nothing of the waiters here.
    pub fn check_private(self, is_shared: bool) {
        if is_shared && with(|runtime| runtime.process.has_children()) {
            let what = "uses a process-shared lock, condition variable, barrier or semaphore while a \
                        child process lives, which cannot be controlled";
            refuse(self.place.statement, what.into());
        }
    }

    /// The threads that wait on it.
    pub fn waiters(self) -> Vec<ActorId> {
        with(|runtime| {
            let threads = (0..).map(ActorId).zip(runtime.now.run.engine.actors());
            let waits = |it: &Actor| it.block.is_some_and(|block| block.reason == self.reason());
            threads.filter(|(_, thread)| waits(thread)).map(|(id, _)| id).collect()
        })
    }

    /// Stops until it is the running thread's turn to do an operation of `kind`.
    pub fn await_turn(self, kind: OpKind) {
        with(|runtime| runtime.announce(self.place, self.op(kind)));
        suspend();
        self.check_live(kind);
    }

    /// Does an operation of `kind` as a step.
    pub fn step(self, kind: OpKind) {
        self.await_turn(kind);
        self.record(kind, Effect::Changed);
    }

    /// Does one that is a step only in some runs; see [`racefuzz_core::run::Run::offer_optional`].
    pub fn minor_step(self, kind: OpKind) {
        offer(self.place, kind, self.address, WORD);
        self.check_live(kind);
        self.record(kind, Effect::Changed);
    }

    /// Asks for an exclusive lock, and goes on only while its gate is open.
    pub fn pass_gate(self, is_closed: bool) {
        let kind = OpKind::Lock(LockMode::Exclusive);
        self.check_live(kind);
        with(|runtime| {
            runtime.announce(self.place, self.op(kind));
            runtime.now.run.engine.request_mutex(runtime.current, is_closed);
        });
        suspend();
        self.check_live(kind);
        self.record(kind, Effect::Changed);
    }

    /// Notes an operation for which the thread has had its turn.
    pub fn record(self, kind: OpKind, effect: Effect) {
        with(|runtime| {
            let event = Event::new(runtime.current, self.op(kind));
            runtime.now.run.record(Event { effect, bookkeeping: kind.is_atomic(), ..event });
        });
    }

    /// Notes an operation that orders others, but is no step.
    pub fn record_quietly(self, kind: OpKind) {
        with(|runtime| {
            let event = Event::quiet(runtime.current, self.op(kind));
            runtime.now.run.record(Event { bookkeeping: kind.is_atomic(), ..event });
        });
    }

    /// Notes that a count in the object has changed, so that a loop which does that is no spin.
    pub fn changed(self, delta: i64) {
        with(|runtime| {
            runtime.now.run.engine.changed(runtime.current, self.address as u64, delta as u64);
        });
    }

    /// Notes that the running thread now holds the lock. An exclusive hold closes its gate.
    pub fn acquired(self, mode: LockMode) {
        with(|runtime| {
            runtime.now.run.acquire(runtime.current, self.op(OpKind::Acquired(mode)));
            if mode == LockMode::Exclusive {
                runtime.now.run.engine.set_mutex_held(self.address as u64, true);
            }
        });
    }

    /// Notes that a hold has ended.
    pub fn released(self) {
        with(|runtime| {
            runtime.now.run.engine.release(runtime.current, self.address as u64);
            runtime.now.run.engine.set_mutex_held(self.address as u64, false);
        });
    }

    /// Waits, in a request of `kind`, for the lock's next release.
    pub fn await_release(self, kind: OpKind, patience: Patience) -> Result<(), usize> {
        let woken = wait(self.place, self.op(kind), self.reason(), patience.deadline()?);
        self.check_live(kind);
        if woken { Ok(()) } else { Err(TIMED_OUT) }
    }

    /// Wakes up to `count` of its waiters.
    pub fn wake(self, count: usize) {
        with(|runtime| {
            runtime.now.run.notify(runtime.current, self.reason(), count, self.place.statement);
        });
    }
}

/// Destroys an object that needs nothing done for that. It counts as a plain write, so that any use
/// which does not come before is a data race.
pub extern "C" fn destroy<T>(frame: &Frame, object: *const T) -> usize {
    access(frame, OpKind::Write, object as usize, size_of::<T>());
    0
}

/// The running thread as the owner of a lock. It is never 0.
pub fn owner_id() -> u32 {
    with(|runtime| runtime.current.0) + 1
}
