//! The threads of a [model](crate::model()), which are all waited for and none of which may panic
//! unnoticed.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::ActorId;

use crate::rt::{Caller, Current, Object};

/// This object's state in a model's run is how many panics no join has taken.
static UNCLAIMED: Object = Object::new();

/// The count of [`UNCLAIMED`] panics, if the run is a model's.
pub(super) fn unclaimed_panics(run: Current) -> Option<Arc<AtomicUsize>> {
    run.is_model().then(|| run.state(&UNCLAIMED, |count: &mut Arc<_>| Arc::clone(count)))
}

/// Calls `f` on the root thread, and then waits for every other thread.
///
/// # Panics
///
/// If one of them has panicked, and no join has taken that.
pub(crate) fn outlive_all(run: Current, at: Caller, f: impl FnOnce()) {
    f();
    // Another thread may be waiting for one of their destructors.
    run.destroy_locals();
    for index in (1..).take_while(|&index| (index as usize) < run.thread_count()) {
        run.join(ActorId(index), at, Current::unwind_if_over);
    }
    let unclaimed = unclaimed_panics(run).map_or(0, |count| count.load(Relaxed));
    assert!(unclaimed == 0, "a thread that nobody joins panicked");
}
