//! Cancellation: a request marks its thread, which acts on it at its next cancellation point.

use std::cell::Cell;
use std::ffi::c_int;

use racefuzz_core::engine::{Nanos, Op, OpKind, Ordering, Reason};
use racefuzz_core::scheduler::Caveat;
use racefuzz_core::trace::Effect;

use super::INVALID;
use super::operation::Object;
use super::unwind::unwind;
use crate::state::with;
use crate::step::{Place, block, refuse};
use crate::stub::Frame;

/// `PTHREAD_CANCELED`.
const CANCELLED: usize = usize::MAX;

/// Where a thread stands with cancellation.
#[derive(Clone, Copy, Default)]
pub struct Cancellation {
    is_requested: bool,
    is_disabled: bool,
    /// Whether it is ending already, so that no request has any effect.
    pub is_exiting: bool,
    is_asynchronous: bool,
    /// Whether it waits at a cancellation point. A request that ends the wait clears this.
    is_waiting: bool,
}

impl Cancellation {
    fn is_due(&self) -> bool {
        self.is_requested && !self.is_disabled && !self.is_exiting
    }
}

fn own<T>(action: impl FnOnce(&mut Cancellation) -> T) -> T {
    with(|runtime| action(&mut runtime.fiber().posix.cancellation))
}

/// What requests to the thread with this `handle` are taken to write to, and its tests to read.
fn flag(place: Place, handle: usize) -> Object {
    Object { place, address: handle }
}

fn own_flag(place: Place) -> Object {
    flag(place, with(|runtime| runtime.fiber().lease.handle))
}

/// How a wait at a cancellation point has ended.
#[derive(Clone, Copy)]
pub enum Waited {
    Woken,
    TimedOut,
    Cancelled,
}

/// Waits at a cancellation point. A thread that has been woken is never cancelled as well, so it
/// cannot swallow a signal that another waiter needs.
pub fn wait(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> Waited {
    if own(|own| own.is_due()) {
        return Waited::Cancelled;
    }
    own(|own| own.is_waiting = true);
    let woken = block(place, op, reason, deadline);
    match own(|own| std::mem::take(&mut own.is_waiting)) {
        false => Waited::Cancelled,
        true if woken => Waited::Woken,
        true => Waited::TimedOut,
    }
}

/// The same, for a call that has nothing to undo. True if the thread was woken before the deadline.
#[inline(never)]
pub fn cancellable_wait(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
    match wait(place, op, reason, deadline) {
        Waited::Cancelled => act(place),
        waited => matches!(waited, Waited::Woken),
    }
}

/// Cancels the running thread.
pub fn act(place: Place) -> ! {
    // No destructor of this library runs, so a call that the thread was waiting in is withdrawn here.
    with(|runtime| runtime.process.end_wait(runtime.current));
    own_flag(place).record_quietly(OpKind::Load(Ordering::Acquire));
    unwind(place, CANCELLED)
}

/// A cancellation point that does not wait.
pub fn test(place: Place) {
    if own(|own| own.is_due()) {
        act(place);
    }
}

/// Acts on a request now if the running thread has allowed that to happen anywhere.
pub fn cancel_if_asynchronous(place: Place) {
    if own(|own| own.is_asynchronous) {
        test(place);
    }
}

/// Sets whether the running thread can be cancelled anywhere, and gives the old setting.
pub fn set_asynchronous(place: Place, is_asynchronous: bool) -> bool {
    let was = own(|own| std::mem::replace(&mut own.is_asynchronous, is_asynchronous));
    cancel_if_asynchronous(place);
    was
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
        let target = &mut runtime.now.fibers[thread.index()].posix.cancellation;
        let engine = &mut runtime.now.run.engine;
        target.is_requested = true;
        if !target.is_due() || engine.actor(thread).block.is_none() {
            return false;
        }
        let was_waiting = std::mem::take(&mut target.is_waiting);
        if was_waiting {
            engine.interrupt(thread);
        }
        !was_waiting && target.is_asynchronous
    });
    if is_out_of_reach {
        let what = "cancels, asynchronously, a thread that waits for a lock or at a barrier; only \
                    deferred cancellation is controlled there";
        refuse(flag.place.statement, what.into());
    }
    cancel_if_asynchronous(flag.place);
    0
}

extern "C" fn test_cancel(frame: &Frame) -> usize {
    let (flag, kind) = (own_flag(Place::of(frame)), OpKind::Load(Ordering::Relaxed));
    flag.await_turn(kind);
    flag.record(kind, Effect::None);
    test(flag.place);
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
    let was = own(|own| std::mem::replace(select(own), value == 1));
    if let Some(old) = old {
        old.set(was.into());
    }
    cancel_if_asynchronous(Place::of(frame));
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
