//! Barriers. Each arrival happens after the earlier ones, and the last arrival happens before every
//! departure.

use std::cell::Cell;

use racefuzz_core::engine::{OpKind, Ordering};

use crate::arch::Frame;
use crate::hooks::object::{self, Object};
use crate::step::block;

/// A `pthread_barrier_t`.
#[repr(C)]
struct Barrier {
    arrived: Cell<u32>,
    _round: u32,
    count: u32,
    shared: u32,
}

extern "C" fn arrive(frame: &Frame, barrier: &Barrier) -> isize {
    let object = Object::new(frame, barrier);
    object.check_private(barrier.shared != 0);
    object.step(OpKind::Update(Ordering::AcqRel));
    object.changed(1);
    barrier.arrived.update(|arrived| arrived + 1);
    if barrier.arrived.get() < barrier.count {
        // By the time that this thread runs again, the barrier may rightly be gone.
        block(object.place, object.op(OpKind::Wait), object.reason(), None);
        return 0;
    }
    barrier.arrived.set(0);
    object.wake(usize::MAX);
    libc::PTHREAD_BARRIER_SERIAL_THREAD as isize
}

/// As in glibc, this waits for the threads that have arrived to leave, which may be for ever.
extern "C" fn destroy(frame: &Frame, barrier: &Barrier) -> usize {
    let object = Object::new(frame, barrier);
    object.load(Ordering::Acquire);
    if barrier.arrived.get() > 0 {
        block(object.place, object.op(OpKind::Wait), object.reason(), None);
    }
    object::destroy(frame, barrier)
}

replace! {
    pthread_barrier_destroy => destroy;
    pthread_barrier_wait => arrive;
}
