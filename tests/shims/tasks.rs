//! Futures and tasks, in runs and outside.

use std::future::{pending, poll_fn};
use std::sync::atomic::Ordering::SeqCst;
use std::task::Poll;
use std::time::Duration;

use racefuzz::future::{AtomicWaker, block_on, spawn, yield_now};
use racefuzz::sync::Arc;
use racefuzz::sync::atomic::{AtomicBool, AtomicU32};
use racefuzz::{Kind, Strategy, thread};

use crate::runs::{OnDrop, config, finds, only_finding, passes, passes_both_ways};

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

#[test]
fn a_deadlock_shows_where_each_task_awaits() {
    let first = line!();
    let finding = finds(Kind::Deadlock, || {
        let inner = spawn(poll_fn(|context| {
            AtomicWaker::new().register_by_ref(context.waker());
            Poll::<()>::Pending
        }));
        let outer = spawn(async {
            inner.await.unwrap();
        });
        block_on(outer).unwrap();
    });
    let line_of = |name| {
        let site = finding.sites.iter().find(|site| site.thread == name);
        site.unwrap_or_else(|| panic!("no {name} in {finding:#?}")).line - first
    };
    assert_eq!([line_of("task 1"), line_of("task 2")], [3, 7]);
    assert!(finding.sites.iter().any(|site| site.line == first + 9), "{finding:#?}");
}

#[test]
fn a_task_can_be_cancelled_at_an_await_that_is_ready() {
    let cancelled_halfway = || {
        let ready = spawn(async {});
        while !ready.is_finished() {
            thread::yield_now();
        }
        let busy = Arc::new(AtomicU32::new(0));
        let theirs = busy.clone();
        let task = spawn(async move {
            theirs.fetch_add(1, SeqCst);
            ready.await.unwrap();
            theirs.fetch_sub(1, SeqCst);
        });
        task.abort();
        _ = block_on(task);
        assert!(busy.load(SeqCst) == 0, "left busy");
    };
    for strategy in [Strategy::Auto, Strategy::Exhaustive] {
        let report = config().runs(5000).strategy(strategy).run(cancelled_halfway);
        assert_eq!(only_finding(Kind::Panic, &report).message, "left busy");
    }
}

/// Starts a task that panics if it comes too late, and gives it time to. Its result may be taken.
fn race_with_a_task(takes_result: bool) {
    let is_closed = Arc::new(AtomicBool::new(false));
    let theirs = is_closed.clone();
    let task = spawn(async move { assert!(!theirs.load(SeqCst), "too late") });
    is_closed.store(true, SeqCst);
    thread::sleep(Duration::from_secs(1));
    if takes_result {
        _ = block_on(task);
    }
}

#[test]
fn a_panic_whose_result_nobody_takes_is_found() {
    assert_eq!(finds(Kind::Panic, || race_with_a_task(false)).message, "too late");
    passes(|| race_with_a_task(true));
}

#[test]
fn tasks_run_in_parallel_and_can_be_verified() {
    let count_with = |increment: fn(&AtomicU32)| {
        config().runs(50_000).strategy(Strategy::Exhaustive).run(move || {
            let count = Arc::new(AtomicU32::new(0));
            let start = |count: Arc<AtomicU32>| spawn(async move { increment(&count) });
            for task in [start(count.clone()), start(count.clone())] {
                block_on(task).unwrap();
            }
            assert_eq!(count.load(SeqCst), 2);
        })
    };
    only_finding(Kind::Panic, &count_with(|count| count.store(count.load(SeqCst) + 1, SeqCst)));
    let atomic = count_with(|count| _ = count.fetch_add(1, SeqCst));
    assert!(atomic.passed() && atomic.to_string().contains("covers every schedule"), "{atomic}");
}
