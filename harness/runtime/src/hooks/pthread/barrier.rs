//! Barriers. Each arrival learns of those before it, and the last one passes that on to all.

use std::cell::Cell;

use racefuzz::engine::{OpKind, Ordering};

use super::operation::Object;
use crate::step::wait;
use crate::stub::Frame;

/// A `pthread_barrier_t`.
#[repr(C)]
struct Barrier {
    arrived: Cell<u32>,
    _round: u32,
    count: u32,
}

extern "C" fn arrive(frame: &Frame, barrier: &Barrier) -> isize {
    let object = Object::new(frame, barrier);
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

replace! {
    pthread_barrier_wait => arrive;
}
