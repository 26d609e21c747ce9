//! Cancellation points: where a thread that has been asked to end does so.

use racefuzz_core::engine::{Nanos, Op, Reason};

use crate::fiber::{Cancellation, Place};
use crate::state::with;

/// Lends the running thread's state of cancellation to `action`.
pub fn own<T>(action: impl FnOnce(&mut Cancellation) -> T) -> T {
    with(|runtime| action(&mut runtime.fiber().posix.cancellation))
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
pub fn block(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> Waited {
    if own(|own| own.is_due()) {
        return Waited::Cancelled;
    }
    own(|own| own.is_waiting = true);
    let woken = super::block(place, op, reason, deadline);
    match own(|own| std::mem::take(&mut own.is_waiting)) {
        false => Waited::Cancelled,
        true if woken => Waited::Woken,
        true => Waited::TimedOut,
    }
}

/// [`block`] for a call that has nothing to undo, so that a cancelled thread ends at once. True if
/// the thread was woken before the deadline.
#[inline(never)]
pub fn block_or_end(place: Place, op: Op, reason: Reason, deadline: Option<Nanos>) -> bool {
    match block(place, op, reason, deadline) {
        Waited::Cancelled => end(place),
        waited => matches!(waited, Waited::Woken),
    }
}

/// Ends the running thread if it has been cancelled. This cancellation point does not wait.
pub fn end_if_due(place: Place) {
    if own(|own| own.is_due()) {
        end(place);
    }
}

/// Ends the running thread, whose cancellation has been requested.
pub fn end(place: Place) -> ! {
    own(|own| own.request).expect("only a request cancels a thread")(place)
}

/// Acts on a request now if the running thread has allowed that to happen anywhere.
pub fn end_if_asynchronous(place: Place) {
    if own(|own| own.is_asynchronous) {
        end_if_due(place);
    }
}

/// Sets whether the running thread can be cancelled anywhere, and gives the old setting.
pub fn set_asynchronous(place: Place, is_asynchronous: bool) -> bool {
    let was = own(|own| std::mem::replace(&mut own.is_asynchronous, is_asynchronous));
    end_if_asynchronous(place);
    was
}
