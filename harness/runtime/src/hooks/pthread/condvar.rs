//! Condition variables. Their waiters are in the engine, so the object itself never changes.

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{Op, OpKind};

use super::TIMED_OUT;
use super::mutex::Mutex;
use super::timeout::Timeout;
use crate::arch::Frame;
use crate::hooks::object::Object;
use crate::state::with;
use crate::step::block;
use crate::step::cancellation::{self, Waited};

/// One wait in this many ends for no reason, as POSIX allows.
const SPURIOUS_ONE_IN: usize = 32;

/// A `pthread_cond_t`.
#[repr(C)]
pub struct Condvar([u32; 12]);

impl Condvar {
    const SHARED: u32 = 1;
    const MONOTONIC: u32 = 2;

    fn is(&self, flag: u32) -> bool {
        // The flags are in the first of these words from glibc 2.41 on, and in the second before.
        (self.0[7] | self.0[9]) & flag != 0
    }

    fn clock(&self) -> clockid_t {
        if self.is(Self::MONOTONIC) { libc::CLOCK_MONOTONIC } else { libc::CLOCK_REALTIME }
    }

    /// What a thread waits on until it can destroy this condition variable.
    fn destruction(&self, call: Object) -> Object {
        call.beside(&self.0[1])
    }
}

fn signalling_step(object: Object, kind: OpKind) {
    let notifies = kind == OpKind::Wake;
    match with(|runtime| runtime.now.run.is_optional_signal(runtime.actor, notifies)) {
        true => object.optional_step(kind),
        false => object.step(kind),
    }
}

/// The step comes before the mutex is released, so a thread that signals without the mutex can
/// slip in between the waiter's check and its wait.
fn wait_for(frame: &Frame, condvar: &Condvar, mutex: &Mutex, timeout: Timeout) -> usize {
    let deadline = match timeout.deadline() {
        Ok(deadline) => deadline,
        Err(error) => return error,
    };
    let object = Object::new(frame, condvar);
    let (lock, op) = (object.beside(mutex), object.op(OpKind::Wait));
    object.check_private(condvar.is(Condvar::SHARED));
    signalling_step(object, OpKind::Wait);
    if let error @ 1.. = mutex.unlock(lock, || lock.record_quietly(OpKind::Unlock)) {
        return error;
    }
    mutex.waiters.update(|count| count + 1);
    let is_spurious = with(|runtime| {
        // An exhaustive search knows the wait by its statement, in observed runs and others alike.
        let statement = match runtime.now.run.is_exhaustive() {
            true => runtime.sites.statement_in_context(frame),
            false => op.statement,
        };
        runtime.now.run.is_spurious((runtime.actor, Op { statement, ..op }), Some(SPURIOUS_ONE_IN))
    });
    let waited = match is_spurious {
        true => Waited::Woken,
        false => cancellation::block(object.place, op, object.reason(), deadline),
    };
    if with(|runtime| std::mem::take(&mut runtime.fiber().posix.holds_up_destruction)) {
        condvar.destruction(object).wake(usize::MAX);
    }
    let status = mutex.lock(lock, Timeout::Never);
    mutex.waiters.update(|count| count.saturating_sub(1));
    match (status, waited) {
        (_, Waited::Cancelled) => cancellation::end(object.place),
        (0, Waited::TimedOut) => TIMED_OUT,
        (status, _) => status,
    }
}

pub extern "C" fn wait(frame: &Frame, condvar: &Condvar, mutex: &Mutex) -> usize {
    wait_for(frame, condvar, mutex, Timeout::Never)
}

pub extern "C" fn timed_wait(
    frame: &Frame,
    condvar: &Condvar,
    mutex: &Mutex,
    time: &timespec,
) -> usize {
    clock_wait(frame, condvar, mutex, condvar.clock(), time)
}

extern "C" fn clock_wait(
    frame: &Frame,
    condvar: &Condvar,
    mutex: &Mutex,
    clock: clockid_t,
    time: &timespec,
) -> usize {
    wait_for(frame, condvar, mutex, Timeout::until(clock, time))
}

pub extern "C" fn notify<const COUNT: usize>(frame: &Frame, condvar: *const Condvar) -> usize {
    let object = Object::new(frame, condvar);
    signalling_step(object, OpKind::Wake);
    // SAFETY: the caller vouches for the condition variable, and its memory has not been freed.
    object.check_private(unsafe { &*condvar }.is(Condvar::SHARED));
    object.wake(COUNT);
    0
}

/// As in glibc, this waits until no thread waits on the condition variable, which may be for ever.
pub extern "C" fn destroy(frame: &Frame, condvar: &Condvar) -> usize {
    let object = Object::new(frame, condvar);
    object.step(OpKind::Wake);
    while let Some(waiter) = object.waiters().pop() {
        with(|runtime| runtime.now.fibers[waiter].posix.holds_up_destruction = true);
        block(object.place, object.op(OpKind::Wait), condvar.destruction(object).reason(), None);
    }
    0
}

replace! {
    pthread_cond_destroy => destroy;
    pthread_cond_wait => wait;
    pthread_cond_timedwait => timed_wait;
    pthread_cond_clockwait => clock_wait;
    pthread_cond_signal => notify::<1>;
    pthread_cond_broadcast => notify::<{ usize::MAX }>;
}
