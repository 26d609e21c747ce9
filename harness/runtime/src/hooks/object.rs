//! The few operations that every primitive of libc's and libstdc++'s is made of.

use racefuzz_core::engine::{Actor, ActorId, Op, OpKind, Ordering, Reason};
use racefuzz_core::symbols::{LockMode, Statement};
use racefuzz_core::trace::{Effect, Event};

use super::plain::access;
use crate::arch::Frame;
use crate::fiber::Place;
use crate::state::with;
use crate::step::{check_op_live, offer_optional, refuse, stop_before, stop_before_lock};

/// How much of an object its operations are taken to touch. No object is smaller.
const WORD: usize = 4;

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

    /// What the object's waiters wait for.
    pub fn reason(self) -> Reason {
        Reason::Word(self.address as u64)
    }

    /// Ends the run if the object is gone.
    pub fn check_live(self, kind: OpKind) {
        check_op_live(self.op(kind));
    }

    /// Ends the run if the object `is_shared` between processes, and another may be using it. That
    /// process would run glibc's code on it, which knows nothing of the waiters here.
    pub fn check_private(self, is_shared: bool) {
        if is_shared && with(|runtime| runtime.process.run.children.are_alive()) {
            let what = "uses a process-shared lock, condition variable, barrier or semaphore while a \
                        child process lives, which cannot be controlled";
            refuse(self.place.statement, what.into());
        }
    }

    /// The threads that wait on the object.
    pub fn waiters(self) -> Vec<ActorId> {
        with(|runtime| {
            let engine = &runtime.now.run.engine;
            let threads =
                runtime.now.fibers.iter().map(|(id, _)| (id, engine.actor(engine.actor(id).guest)));
            let waits = |it: &Actor| it.block.is_some_and(|block| block.reason == self.reason());
            threads.filter(|(_, thread)| waits(thread)).map(|(id, _)| id).collect()
        })
    }

    /// Stops the running thread before an operation of `kind`, until the scheduler picks it.
    pub fn stop_before(self, kind: OpKind) {
        stop_before(self.place, self.op(kind));
        self.check_live(kind);
    }

    /// Reads the object, as a step.
    pub fn load(self, order: Ordering) {
        self.stop_before(OpKind::Load(order));
        self.record(OpKind::Load(order), Effect::None);
    }

    /// Does an operation of `kind` as a step.
    pub fn step(self, kind: OpKind) {
        self.stop_before(kind);
        self.record(kind, Effect::Changed);
    }

    /// Does an operation that is a step only in some runs; see
    /// [`racefuzz_core::run::Run::offer_optional`].
    pub fn optional_step(self, kind: OpKind) {
        offer_optional(self.place, kind, self.address, WORD);
        self.check_live(kind);
        self.record(kind, Effect::Changed);
    }

    /// Asks for an exclusive lock, and goes on only once the engine's model of the mutex is free.
    pub fn lock_modelled_mutex(self, is_held: bool) {
        let kind = OpKind::Lock(LockMode::Exclusive);
        self.check_live(kind);
        stop_before_lock(self.place, self.op(kind), Some(is_held));
        self.check_live(kind);
        self.record(kind, Effect::Changed);
    }

    /// Records the operation that the thread has stopped before.
    pub fn record(self, kind: OpKind, effect: Effect) {
        with(|runtime| {
            let event = Event::new(runtime.actor, self.op(kind));
            runtime.now.run.record(Event { effect, bookkeeping: kind.is_atomic(), ..event });
        });
    }

    /// Records an operation that orders others, but is no step.
    pub fn record_quietly(self, kind: OpKind) {
        with(|runtime| {
            let event = Event::quiet(runtime.actor, self.op(kind));
            runtime.now.run.record(Event { bookkeeping: kind.is_atomic(), ..event });
        });
    }

    /// Notes that a count in the object has changed, so that a loop which does that is no spin.
    pub fn changed(self, delta: i64) {
        with(|runtime| {
            runtime.now.run.engine.changed(runtime.actor, self.address as u64, delta as u64);
        });
    }

    /// Notes that the running thread now holds the lock. An exclusive hold takes the modelled mutex
    /// too.
    pub fn acquired(self, mode: LockMode) {
        with(|runtime| {
            runtime.now.run.acquire(runtime.actor, self.op(OpKind::Acquired(mode)));
            if mode == LockMode::Exclusive {
                runtime.now.run.engine.set_mutex_held(self.address as u64, true);
            }
        });
    }

    /// Notes that the running thread has released the lock.
    pub fn released(self) {
        with(|runtime| {
            runtime.now.run.engine.release(runtime.actor, self.address as u64);
            runtime.now.run.engine.set_mutex_held(self.address as u64, false);
        });
    }

    /// Wakes up to `count` of the object's waiters.
    pub fn wake(self, count: usize) {
        with(|runtime| {
            runtime.now.run.notify(runtime.actor, self.reason(), count, self.place.statement);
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
