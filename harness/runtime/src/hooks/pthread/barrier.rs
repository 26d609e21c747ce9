//! Barriers. Each arrival learns of those before it, and the last one passes that on to all.

use std::cell::Cell;

use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::trace::Effect;

use super::operation::{self, Object};
use crate::step::wait;
use crate::stub::Frame;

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
        wait(object.place, object.op(OpKind::Wait), object.reason(), None);
        return 0;
    }
    barrier.arrived.set(0);
    object.wake(usize::MAX);
    libc::PTHREAD_BARRIER_SERIAL_THREAD as isize
}

/// As in glibc, this waits for the threads that have arrived to leave, which may be for ever.
extern "C" fn destroy(frame: &Frame, barrier: &Barrier) -> usize {
    let (object, look) = (Object::new(frame, barrier), OpKind::Load(Ordering::Acquire));
    object.await_turn(look);
    object.record(look, Effect::None);
    if barrier.arrived.get() > 0 {
        wait(object.place, object.op(OpKind::Wait), object.reason(), None);
    }
    operation::destroy(frame, barrier)
}

replace! {
    pthread_barrier_destroy => destroy;
    pthread_barrier_wait => arrive;
}
