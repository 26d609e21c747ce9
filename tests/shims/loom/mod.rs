//! Tests as they are written for loom, with only the crate renamed.

mod documented;
mod steering;

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::task::Poll;

use loom::cell::Cell;
use loom::future::{AtomicWaker, block_on};
use loom::model::Builder;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Arc, Notify};
use loom::thread;
use racefuzz::{self as loom, Kind};

use crate::runs::{finds, lost_update, passes_both_ways};

#[track_caller]
fn assert_fails(words: &str, f: impl Fn() + Send + Sync + 'static) {
    assert_fails_with(&Builder::new(), words, f);
}

#[track_caller]
fn assert_fails_with(builder: &Builder, words: &str, f: impl Fn() + Send + Sync + 'static) {
    let failure = catch_unwind(AssertUnwindSafe(|| builder.check(f))).expect_err("it has passed");
    let owned = failure.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(failure.downcast_ref::<&str>().copied()).unwrap();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_bound_on_preemptions_is_kept() {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(0);
    builder.check(lost_update);
    builder.preemption_bound = Some(1);
    assert_fails_with(&builder, "an update was lost", lost_update);
}

#[test]
fn freeing_memory_that_is_not_tracked_panics() {
    let layout = loom::alloc::Layout::new::<u64>();
    // SAFETY: the layout has a size, and the block is from the global allocator.
    let free = move || unsafe { loom::alloc::dealloc(std::alloc::alloc(layout), layout) };
    assert_fails("is not from", free);
}

#[test]
fn every_run_of_a_model_is_checked_for_data_races() {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(20);
    // Of 252 lock orders, only strict alternation leads to the race, and it cannot be forced.
    assert_fails_with(&builder, "data-race", || {
        let (log, data) = (loom::sync::Mutex::new(Vec::new()), loom::cell::Shared::new(0));
        let done = AtomicBool::new(false);
        let write = |name| (0..5).for_each(|_| log.lock().unwrap().push(name));
        thread::scope(|scope| {
            scope.spawn(|| (write(1), data.set(1), done.store(true, Relaxed)));
            write(2);
            if *log.lock().unwrap() == [1, 2].repeat(5) && done.load(Relaxed) {
                data.get();
            }
        });
    });
}

#[test]
fn a_checkpoint_file_is_refused() {
    assert_fails_with(Builder::new().checkpoint_file("progress.json"), "not supported", || ());
}

#[test]
fn a_model_that_random_values_steer_does_not_pass() {
    assert_fails("random values", || {
        thread::spawn(racefuzz::random::<u8>).join().unwrap();
    });
    assert_fails("random keys", || {
        let set = racefuzz::collections::HashSet::from([1, 2]);
        thread::spawn(|| set.into_iter().next()).join().unwrap();
    });
}

#[test]
fn a_model_with_a_run_that_never_ends_does_not_pass() {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(1);
    assert_fails_with(&builder, "spinning for ever", || {
        let flag = Arc::new(AtomicBool::new(false));
        let theirs = flag.clone();
        thread::spawn(move || theirs.store(true, Release));
        let is_stuck = flag.load(Acquire);
        while is_stuck && flag.load(Acquire) {
            thread::yield_now();
        }
    });
}

#[test]
fn a_panic_that_a_join_takes_fails_no_model() {
    loom::model(|| assert!(thread::spawn(|| panic!("expected")).join().is_err()));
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
