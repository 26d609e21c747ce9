//! Futures and tasks, in runs and outside.

use std::future::pending;
use std::sync::atomic::Ordering::SeqCst;

use racefuzz::Kind;
use racefuzz::future::{block_on, spawn, yield_now};
use racefuzz::sync::Arc;
use racefuzz::sync::atomic::{AtomicBool, AtomicU32};

use crate::runs::{OnDrop, finds, passes_both_ways};

#[test]
fn tasks_await_each_other() {
    passes_both_ways(|| {
        let inner = spawn(async { (yield_now().await, 6).1 });
        let outer = spawn(async { inner.await.unwrap() * 7 });
        assert_eq!(block_on(outer).unwrap(), 42);
    });
}

#[test]
fn a_panic_goes_to_whoever_awaits_the_task() {
    passes_both_ways(|| {
        let error = block_on(spawn(async { panic!("no") })).unwrap_err();
        assert_eq!(error.into_panic().downcast_ref(), Some(&"no"));
    });
    let unwrapped = || block_on(spawn(async { panic!("the cause") })).unwrap();
    assert_eq!(finds(Kind::Panic, unwrapped).message, "the cause");
}

#[test]
fn an_aborted_task_is_dropped_before_its_handle_is_ready() {
    passes_both_ways(|| {
        let dropped = Arc::new(AtomicBool::new(false));
        let theirs = dropped.clone();
        let guard = OnDrop(move || theirs.store(true, SeqCst));
        let task = spawn(async move {
            let _guard = guard;
            pending::<()>().await;
        });
        task.abort();
        assert!(block_on(task).unwrap_err().is_cancelled() && dropped.load(SeqCst));
    });
}

#[test]
fn a_task_that_is_not_safe_to_cancel_is_found() {
    let finding = finds(Kind::Panic, || {
        let busy = Arc::new(AtomicU32::new(0));
        let theirs = busy.clone();
        let task = spawn(async move {
            theirs.fetch_add(1, SeqCst);
            yield_now().await;
            theirs.fetch_sub(1, SeqCst);
        });
        task.abort();
        _ = block_on(task);
        assert!(busy.load(SeqCst) == 0, "left busy");
    });
    assert_eq!(finding.message, "left busy");
}

#[test]
fn a_future_that_nobody_wakes_is_a_deadlock() {
    finds(Kind::Deadlock, || block_on(spawn(pending::<()>())).unwrap());
}
