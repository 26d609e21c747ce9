//! Semaphores. A post releases and a successful wait acquires, as atomic updates of the count.

use std::cell::Cell;
use std::ffi::c_int;

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::trace::Effect;

use super::timeout::Timeout;
use super::{BUSY, INVALID, TIMED_OUT};
use crate::arch::Frame;
use crate::hooks::calls::with_errno;
use crate::hooks::object::{Object, destroy};
use crate::os::sys;
use crate::step::cancellation;
use crate::step::delivery::{Wake, interruptibly};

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
    with_errno(sys::error(if error == BUSY { libc::EAGAIN } else { error as c_int }))
}

/// A call that has to wait can be cancelled, even if it is otherwise no cancellation point.
fn take(
    frame: &Frame,
    semaphore: &Semaphore,
    timeout: Timeout,
    is_cancellation_point: bool,
) -> isize {
    let object = Object::new(frame, semaphore);
    if timeout == Timeout::Invalid {
        return fail(INVALID);
    }
    object.stop_before(TAKE);
    object.check_private(semaphore.shared != 0);
    if is_cancellation_point {
        cancellation::end_if_due(object.place);
    }
    if semaphore.count.get() > 0 {
        object.record(TAKE, Effect::Changed);
    } else {
        object.record(OpKind::Update(Ordering::Relaxed), Effect::None);
        let deadline = match timeout.deadline() {
            Ok(deadline) => deadline,
            Err(error) => return fail(error),
        };
        while semaphore.count.get() == 0 {
            let op = object.op(OpKind::Wait);
            let wait = |alarm| cancellation::block_or_end(object.place, op, object.reason(), alarm);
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
    take(frame, semaphore, Timeout::Never, true)
}

extern "C" fn try_wait(frame: &Frame, semaphore: &Semaphore) -> isize {
    take(frame, semaphore, Timeout::Zero, false)
}

extern "C" fn timed_wait(frame: &Frame, semaphore: &Semaphore, time: &timespec) -> isize {
    take(frame, semaphore, Timeout::until(libc::CLOCK_REALTIME, time), true)
}

extern "C" fn clock_wait(
    frame: &Frame,
    semaphore: &Semaphore,
    clock: clockid_t,
    time: &timespec,
) -> isize {
    take(frame, semaphore, Timeout::until(clock, time), false)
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
    Object::new(frame, semaphore).load(Ordering::Acquire);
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
