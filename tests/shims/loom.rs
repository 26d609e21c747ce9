//! Tests as they are written for loom, with only the crate renamed.

use std::future::poll_fn;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Poll;

use loom::cell::Cell;
use loom::future::{AtomicWaker, block_on};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Arc, Notify};
use loom::thread;
use racefuzz::{self as loom, Kind};

use crate::runs::{finds, passes_both_ways};

#[test]
fn the_builder_sets_the_budget() {
    static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.max_permutations = Some(20);
    builder.check(|| _ = thread::spawn(|| RUNS.fetch_add(1, Relaxed)).join());
    // A few more check that runs repeat.
    assert!((20..30).contains(&RUNS.load(Relaxed)), "{RUNS:?}");
}

#[test]
fn a_lazy_static_starts_afresh() {
    loom::lazy_static! {
        /// Attributes and visibilities pass through.
        pub(crate) static ref COUNT: AtomicUsize = AtomicUsize::new(0);
        static ref STEP: usize = 2;
    }
    crate::runs::passes(|| {
        let worker = thread::spawn(|| COUNT.fetch_add(*STEP, Relaxed));
        COUNT.fetch_add(*STEP, Relaxed);
        worker.join().unwrap();
        assert_eq!(COUNT.load(Relaxed), 4);
    });
}

fn notified(wait: fn(&Notify, &AtomicBool)) {
    let (notify, ready) = (Notify::new(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| (ready.store(true, Relaxed), notify.notify()));
        wait(&notify, &ready);
        assert!(ready.load(Relaxed));
    });
}

#[test]
fn notify_wakes_and_sometimes_for_no_reason() {
    passes_both_ways(|| {
        notified(|notify, ready| {
            while !ready.load(Relaxed) {
                notify.wait();
            }
        });
    });
    finds(Kind::Panic, || notified(|notify, _| notify.wait()));
}

fn await_flag(looks_again: bool) {
    let shared = Arc::new((AtomicWaker::new(), AtomicBool::new(false)));
    let theirs = shared.clone();
    thread::spawn(move || (theirs.1.store(true, Release), theirs.0.wake()));
    block_on(poll_fn(|context| {
        let was_set = shared.1.load(Acquire);
        shared.0.register_by_ref(context.waker());
        if was_set || looks_again && shared.1.load(Acquire) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }));
}

#[test]
fn an_atomic_waker_loses_a_wake_up_only_if_it_is_misused() {
    passes_both_ways(|| await_flag(true));
    finds(Kind::Deadlock, || await_flag(false));
}

#[test]
fn a_cell_is_watched_for_races() {
    struct Unguarded(Cell<u8>);
    // SAFETY: it is shared only in runs, whose threads never switch within an access.
    unsafe impl Sync for Unguarded {}
    passes_both_ways(|| {
        let (low, high) = (Cell::new(2), Cell::from(1));
        low.swap(&high);
        assert!(low < high && low.clone() == low);
        assert_eq!((low.take(), low.get(), high.into_inner()), (1, 0, 2));
    });
    finds(Kind::DataRace, || {
        let cell = &Unguarded(Cell::new(0));
        thread::scope(|scope| {
            scope.spawn(move || { cell }.0.set(1));
            cell.0.get();
        });
    });
}

#[test]
#[expect(deprecated)]
fn compare_and_swap_takes_every_ordering() {
    passes_both_ways(|| {
        for order in [Relaxed, Acquire, Release, AcqRel] {
            let value = AtomicUsize::new(1);
            assert_eq!([1, 1].map(|old| value.compare_and_swap(old, 2, order)), [1, 2]);
        }
    });
}
