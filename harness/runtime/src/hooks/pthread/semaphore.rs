//! Semaphores. A post releases and a successful wait acquires, as atomic updates of the count.

use std::cell::Cell;
use std::ffi::c_int;

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::trace::Effect;

use super::operation::{Object, Patience, destroy};
use super::{BUSY, INVALID, TIMED_OUT, cancel};
use crate::kernel::{Wake, interruptibly};
use crate::stub::Frame;

/// The start of a `sem_t`.
#[repr(C)]
struct Semaphore {
    count: Cell<c_int>,
    _waiters: u32,
    shared: u32,
}

const TAKE: OpKind = OpKind::Update(Ordering::Acquire);

/// Unlike the other functions, these answer through `errno`.
fn fail(error: usize) -> isize {
    let error = if error == BUSY { libc::EAGAIN } else { error as c_int };
    // SAFETY: every thread has an `errno`.
    unsafe { *libc::__errno_location() = error };
    -1
}

/// A call that has to wait can be cancelled, even if it is otherwise no cancellation point.
fn take(
    frame: &Frame,
    semaphore: &Semaphore,
    patience: Patience,
    is_cancellation_point: bool,
) -> isize {
    let object = Object::new(frame, semaphore);
    if patience == Patience::Invalid {
        return fail(INVALID);
    }
    object.await_turn(TAKE);
    object.check_private(semaphore.shared != 0);
    if is_cancellation_point {
        cancel::test(object.place);
    }
    if semaphore.count.get() > 0 {
        object.record(TAKE, Effect::Changed);
    } else {
        object.record(OpKind::Update(Ordering::Relaxed), Effect::None);
        let deadline = match patience.deadline() {
            Ok(deadline) => deadline,
            Err(error) => return fail(error),
        };
        while semaphore.count.get() == 0 {
            let op = object.op(OpKind::Wait);
            let wait = |alarm| cancel::cancellable_wait(object.place, op, object.reason(), alarm);
            match interruptibly(object.place, deadline, wait) {
                Wake::TimedOut => return fail(TIMED_OUT),
                Wake::Interrupted { restarts }
                    if semaphore.count.get() == 0 && (!restarts || deadline.is_some()) =>
                {
                    return fail(libc::EINTR as usize);
                }
                Wake::Woken | Wake::Interrupted { .. } => {}
            }
            object.check_live(TAKE);
        }
        object.record_quietly(OpKind::Load(Ordering::Acquire));
        object.record_quietly(OpKind::Update(Ordering::Relaxed));
    }
    semaphore.count.update(|count| count - 1);
    object.changed(-1);
    0
}

extern "C" fn wait(frame: &Frame, semaphore: &Semaphore) -> isize {
    take(frame, semaphore, Patience::Endless, true)
}

extern "C" fn try_wait(frame: &Frame, semaphore: &Semaphore) -> isize {
    take(frame, semaphore, Patience::None, false)
}

extern "C" fn timed_wait(frame: &Frame, semaphore: &Semaphore, time: &timespec) -> isize {
    take(frame, semaphore, Patience::until(libc::CLOCK_REALTIME, time), true)
}

extern "C" fn clock_wait(
    frame: &Frame,
    semaphore: &Semaphore,
    clock: clockid_t,
    time: &timespec,
) -> isize {
    take(frame, semaphore, Patience::until(clock, time), false)
}

extern "C" fn post(frame: &Frame, semaphore: &Semaphore) -> isize {
    let object = Object::new(frame, semaphore);
    object.step(OpKind::Update(Ordering::Release));
    object.check_private(semaphore.shared != 0);
    let Some(raised) = semaphore.count.get().checked_add(1) else {
        return fail(libc::EOVERFLOW as usize);
    };
    semaphore.count.set(raised);
    object.changed(1);
    object.wake(1);
    0
}

extern "C" fn value(frame: &Frame, semaphore: &Semaphore, out: &Cell<c_int>) -> usize {
    let (object, kind) = (Object::new(frame, semaphore), OpKind::Load(Ordering::Acquire));
    object.await_turn(kind);
    object.record(kind, Effect::None);
    out.set(semaphore.count.get());
    0
}

replace! {
    sem_destroy => destroy::<Semaphore>;
    sem_wait => wait;
    sem_trywait => try_wait;
    sem_timedwait => timed_wait;
    sem_clockwait => clock_wait;
    sem_post => post;
    sem_getvalue => value;
}
