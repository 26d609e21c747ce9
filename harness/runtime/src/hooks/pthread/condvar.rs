//! Condition variables. Their waiters are in the engine, so the object itself never changes.

use libc::{clockid_t, timespec};
use racefuzz::engine::OpKind;

use super::TIMED_OUT;
use super::cancel::{self, Waited};
use super::mutex::Mutex;
use super::operation::{Object, Patience};
use crate::state::with;
use crate::stub::Frame;

/// A `pthread_cond_t`.
#[repr(C)]
pub struct Condvar([u32; 12]);

impl Condvar {
    fn clock(&self) -> clockid_t {
        // The flag is in the first of these words from glibc 2.41 on, and in the second before.
        const MONOTONIC: u32 = 2;
        let is_monotonic = (self.0[7] | self.0[9]) & MONOTONIC != 0;
        if is_monotonic { libc::CLOCK_MONOTONIC } else { libc::CLOCK_REALTIME }
    }
}

fn signalling_step(object: Object, kind: OpKind) {
    let notifies = kind == OpKind::Wake;
    match with(|runtime| runtime.now.run.is_minor_signal(runtime.current, notifies)) {
        true => object.minor_step(kind),
        false => object.step(kind),
    }
}

/// The step comes before the mutex is released, so a thread that signals without the mutex can
/// slip in between the waiter's check and its wait.
fn wait_for(frame: &Frame, condvar: &Condvar, mutex: &Mutex, patience: Patience) -> usize {
    let deadline = match patience.deadline() {
        Ok(deadline) => deadline,
        Err(error) => return error,
    };
    let object = Object::new(frame, condvar);
    let (lock, op) = (object.beside(mutex), object.op(OpKind::Wait));
    signalling_step(object, OpKind::Wait);
    if let error @ 1.. = mutex.unlock(lock, || lock.record_quietly(OpKind::Unlock)) {
        return error;
    }
    let is_spurious = with(|runtime| runtime.now.run.wakes_spuriously((runtime.current, op)));
    let waited = match is_spurious {
        true => Waited::Woken,
        false => cancel::wait(object.place, op, object.reason(), deadline),
    };
    match (mutex.lock(lock, Patience::Endless), waited) {
        (_, Waited::Cancelled) => cancel::act(object.place),
        (0, Waited::TimedOut) => TIMED_OUT,
        (status, _) => status,
    }
}

pub extern "C" fn wait(frame: &Frame, condvar: &Condvar, mutex: &Mutex) -> usize {
    wait_for(frame, condvar, mutex, Patience::Endless)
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
    wait_for(frame, condvar, mutex, Patience::until(clock, time))
}

pub extern "C" fn notify<const COUNT: usize>(frame: &Frame, condvar: *const Condvar) -> usize {
    let object = Object::new(frame, condvar);
    signalling_step(object, OpKind::Wake);
    object.wake(COUNT);
    0
}

replace! {
    pthread_cond_wait => wait;
    pthread_cond_timedwait => timed_wait;
    pthread_cond_clockwait => clock_wait;
    pthread_cond_signal => notify::<1>;
    pthread_cond_broadcast => notify::<{ usize::MAX }>;
}
