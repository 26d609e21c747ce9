//! Requests for [cancellation], and a thread's settings for it.

use std::cell::Cell;
use std::ffi::c_int;

use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::scheduler::Caveat;

use super::INVALID;
use super::unwind::unwind;
use crate::arch::Frame;
use crate::fiber::{Cancellation, Place};
use crate::hooks::object::Object;
use crate::state::with;
use crate::step::{cancellation, refuse};

/// `PTHREAD_CANCELED`.
const CANCELLED: usize = usize::MAX;

/// The object that stands for the cancellation flag of the thread with this `handle`. A request
/// writes it, and `pthread_testcancel` reads it.
fn flag(place: Place, handle: usize) -> Object {
    Object { place, address: handle }
}

fn own_flag(place: Place) -> Object {
    flag(place, with(|runtime| runtime.fiber().lease.handle))
}

/// Cancels the running thread.
fn cancel(place: Place) -> ! {
    // No destructor of this library runs, so a call that the thread was waiting in is withdrawn
    // here.
    with(|runtime| runtime.process.end_wait(runtime.current));
    own_flag(place).record_quietly(OpKind::Load(Ordering::Acquire));
    unwind(place, CANCELLED)
}

extern "C" fn request(frame: &Frame, handle: usize) -> usize {
    let Some(thread) = with(|runtime| runtime.thread_of(handle)) else {
        return libc::ESRCH as usize;
    };
    let flag = flag(Place::of(frame), handle);
    flag.step(OpKind::Update(Ordering::Release));
    flag.changed(1);
    let is_out_of_reach = with(|runtime| {
        runtime.now.run.note_caveat(Caveat::Interruption);
        let target = &mut runtime.now.fibers[thread].posix.cancellation;
        let engine = &mut runtime.now.run.engine;
        target.request = Some(cancel);
        let actor = engine.actor(thread).guest;
        if !target.is_due() || engine.actor(actor).block.is_none() {
            return false;
        }
        let was_waiting = std::mem::take(&mut target.is_waiting);
        if was_waiting {
            engine.interrupt(actor);
        }
        !was_waiting && target.is_asynchronous
    });
    if is_out_of_reach {
        let what = "cancels, asynchronously, a thread that waits for a lock or at a barrier; only \
                    deferred cancellation is controlled there";
        refuse(flag.place.statement, what.into());
    }
    cancellation::end_if_asynchronous(flag.place);
    0
}

extern "C" fn test_cancel(frame: &Frame) -> usize {
    let flag = own_flag(Place::of(frame));
    flag.load(Ordering::Relaxed);
    cancellation::end_if_due(flag.place);
    0
}

/// Sets one of the running thread's two switches to `value`, which must be 0 or 1.
fn switch(
    frame: &Frame,
    select: fn(&mut Cancellation) -> &mut bool,
    value: c_int,
    old: Option<&Cell<c_int>>,
) -> usize {
    if !matches!(value, 0 | 1) {
        return INVALID;
    }
    let was = cancellation::own(|own| std::mem::replace(select(own), value == 1));
    if let Some(old) = old {
        old.set(was.into());
    }
    cancellation::end_if_asynchronous(Place::of(frame));
    0
}

extern "C" fn set_state(frame: &Frame, state: c_int, old: Option<&Cell<c_int>>) -> usize {
    switch(frame, |own| &mut own.is_disabled, state, old)
}

extern "C" fn set_type(frame: &Frame, kind: c_int, old: Option<&Cell<c_int>>) -> usize {
    switch(frame, |own| &mut own.is_asynchronous, kind, old)
}

replace! {
    pthread_cancel => request;
    pthread_testcancel => test_cancel;
    pthread_setcancelstate => set_state;
    pthread_setcanceltype => set_type;
}
