//! loom's `alloc`, and its calls that limit exploration. loom 0.7 gives the same verdicts, though it
//! aborts as it reports a leaked allocation.

use std::sync::atomic::Ordering::SeqCst;

use super::loom::alloc::{Layout, Track, alloc, alloc_zeroed, dealloc};
use super::loom::model::Builder;
use super::loom::sync::atomic::AtomicUsize;
use super::loom::{explore, model, skip_branch, stop_exploring, thread};
use super::{assert_fails, assert_fails_with};

#[test]
fn a_tracked_value_must_be_dropped_or_unwrapped() {
    model(|| {
        let mut tracked = Track::new(1);
        *tracked.get_mut() += *Track::new(2).get_ref();
        assert_eq!(tracked.into_inner(), 3);
    });
    assert_fails("error[leak]", || std::mem::forget(Track::new(1)));
}

#[test]
fn an_allocation_must_be_freed() {
    const LAYOUT: Layout = Layout::new::<u64>();
    for allocate in [alloc, alloc_zeroed] {
        // SAFETY: here and below, the layout has a size, and a block is freed at most once.
        model(move || unsafe { dealloc(allocate(LAYOUT), LAYOUT) });
        // SAFETY: as above.
        assert_fails("error[leak]", move || _ = unsafe { allocate(LAYOUT) });
    }
}

/// Fails if the thread that calls `before` and `after` is pre-empted between them.
fn window(before: fn(), after: fn()) {
    let value = std::sync::Arc::new(AtomicUsize::new(0));
    let theirs = value.clone();
    let other = thread::spawn(move || assert_ne!(theirs.swap(3, SeqCst), 1, "in the window"));
    before();
    value.swap(1, SeqCst);
    value.swap(2, SeqCst);
    after();
    other.join().unwrap();
}

#[test]
fn no_thread_is_pre_empted_while_exploration_is_stopped() {
    model(|| window(stop_exploring, explore));
    model(|| window(|| _ = (skip_branch(), explore()), || ()));
    assert_fails("in the window", || window(|| _ = (stop_exploring(), explore()), || ()));
}

#[test]
fn exploration_can_wait_for_a_call() {
    let mut builder = Builder::new();
    builder.expect_explicit_explore = true;
    builder.check(|| window(|| (), || ()));
    assert_fails_with(&builder, "in the window", || window(explore, || ()));
}

#[test]
fn stopping_and_exploring_must_alternate() {
    assert_fails("is not stopped", explore);
    assert_fails("stopped already", || _ = (stop_exploring(), stop_exploring()));
}
