//! Preempting a thread that passes many hooks without a step. It may be spinning on plain memory.

use racefuzz_core::engine::OpKind;

use super::cancellation;
use super::delivery::take_signals_if_spinning;
use crate::arch::Frame;
use crate::fiber::Place;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::state::with;
use crate::switch::suspend;

/// Counts `cost` against the running thread's budget, for something that is no step.
#[inline]
pub fn spend(frame: &Frame, address: usize, cost: i64) {
    if HOT.spend(cost) && Mode::now() == Mode::Program {
        preempt(Place::of(frame), address);
    }
}

/// [`spend`] for a caller that knows its place already.
#[inline]
pub fn spend_at(place: Place, cost: i64) {
    if HOT.spend(cost) && Mode::now() == Mode::Program {
        preempt(place, 0);
    }
}

#[cold]
fn preempt(place: Place, address: usize) {
    take_signals_if_spinning(place);
    with(|runtime| {
        runtime.prepare_to_stop(place);
        runtime.now.run.announce(runtime.actor, place.op(OpKind::Preempt, address, 0));
    });
    suspend();
    cancellation::end_if_asynchronous(place);
}
