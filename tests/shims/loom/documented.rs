//! What loom's documentation promises. Every test here passes on loom 0.7 too.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use super::loom::cell::{Cell, UnsafeCell};
use super::loom::model::Builder;
use super::loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use super::loom::sync::{Arc, Mutex, Notify, mpsc};
use super::loom::{self, model, thread};
use super::{assert_fails, assert_fails_with};

/// Shares what is not `Sync`.
struct Unguarded<T>(T);

// SAFETY: it is shared only in models, whose threads never run at the same moment.
unsafe impl<T> Sync for Unguarded<T> {}
// SAFETY: likewise.
unsafe impl<T> Send for Unguarded<T> {}

/// One thread makes a value and publishes a pointer to it, which another follows.
fn publish<T: 'static>(make: fn() -> T, look: fn(&T), store: Ordering, load: Ordering) {
    let slot = Arc::new(Unguarded(AtomicPtr::<T>::new(std::ptr::null_mut())));
    let theirs = slot.clone();
    let maker = thread::spawn(move || theirs.0.store(Box::into_raw(Box::new(make())), store));
    // SAFETY: a pointer is null or from the box, which is freed below.
    unsafe { slot.0.load(load).as_ref() }.into_iter().for_each(look);
    maker.join().unwrap();
    // SAFETY: the maker has stored it, and nobody else uses it.
    drop(unsafe { Box::from_raw(slot.0.load(Relaxed)) });
}

fn needs_release_and_acquire<T: 'static>(make: fn() -> T, look: fn(&T)) {
    model(move || publish(make, look, Release, Acquire));
    assert_fails("data-race", move || publish(make, look, Relaxed, Acquire));
    assert_fails("data-race", move || publish(make, look, Release, Relaxed));
}

#[test]
fn making_a_cell_writes_it() {
    needs_release_and_acquire(|| UnsafeCell::new(1), |cell| cell.with(|_| ()));
    needs_release_and_acquire(UnsafeCell::<u8>::default, |cell| cell.with_mut(|_| ()));
    needs_release_and_acquire(|| Cell::new(1), |cell| _ = cell.get());
    needs_release_and_acquire(|| Box::new(Cell::from(1)), |cell| cell.set(2));
}

#[test]
fn converting_to_an_atomic_writes_it() {
    needs_release_and_acquire(|| AtomicUsize::from(1), |atomic| _ = atomic.load(Relaxed));
    needs_release_and_acquire(AtomicBool::default, |atomic| atomic.store(true, Relaxed));
}

/// One thread does `first` and sets a flag. Another does `second` if it sees the flag.
fn hand_over<T: Default + 'static>(first: fn(&T, &dyn Fn()), second: fn(&T), order: Ordering) {
    let shared = Arc::new(Unguarded((T::default(), AtomicBool::new(false))));
    let theirs = shared.clone();
    let thread = thread::spawn(move || first(&theirs.0.0, &|| theirs.0.1.store(true, Release)));
    if shared.0.1.load(order) {
        second(&shared.0.0);
    }
    thread.join().unwrap();
}

#[test]
fn with_mut_and_unsync_load_of_an_atomic_are_plain_accesses() {
    type Slot = std::cell::UnsafeCell<AtomicUsize>;
    let store = |slot: &Slot, done: &dyn Fn()| {
        // SAFETY: here and below, the accesses follow each other in every run.
        unsafe { &*slot.get() }.store(1, Relaxed);
        done();
    };
    // SAFETY: as above.
    let write = |slot: &Slot| unsafe { &mut *slot.get() }.with_mut(|value| *value = 2);
    // SAFETY: as above.
    let read = |slot: &Slot| _ = unsafe { (*slot.get()).unsync_load() };
    for second in [write, read] {
        model(move || hand_over(store, second, Acquire));
        assert_fails("data-race", move || hand_over(store, second, Relaxed));
    }
}

#[test]
fn an_access_lasts_until_its_closure_returns() {
    fn write(cell: &UnsafeCell<u8>, done: &dyn Fn(), goes_on: bool) {
        let other = AtomicUsize::new(0);
        cell.with_mut(|_| _ = (done(), goes_on.then(|| other.load(Relaxed))));
    }
    let read = |cell: &UnsafeCell<u8>| cell.with(|_| ());
    model(move || hand_over(|cell, done| write(cell, done, false), read, Acquire));
    assert_fails("documented.rs", move || {
        hand_over(|cell, done| write(cell, done, true), read, Acquire)
    });
}

#[test]
fn pointers_into_a_cell_overlap_only_if_they_read() {
    model(|| {
        let cell = UnsafeCell::new(0);
        drop((cell.get(), cell.get()));
        drop(cell.get_mut());
        drop(cell.get());
    });
    assert_fails("being read", || {
        let cell = UnsafeCell::new(0);
        drop((cell.get(), cell.get_mut()));
    });
    assert_fails("being written", || {
        let cell = UnsafeCell::new(0);
        cell.with_mut(|_| cell.with(|_| ()));
    });
}

/// The orders in which `builder` lets two threads take a lock `times` times each.
fn lock_orders(builder: &Builder, times: usize) -> usize {
    let orders = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let seen = orders.clone();
    builder.check(move || {
        let log = std::sync::Arc::new(Mutex::new(Vec::new()));
        let write = |name: u8| {
            let log = log.clone();
            move || (0..times).for_each(|_| log.lock().unwrap().push(name))
        };
        let other = thread::spawn(write(1));
        write(2)();
        other.join().unwrap();
        seen.lock().unwrap().insert(log.lock().unwrap().clone());
    });
    orders.lock().unwrap().len()
}

#[test]
fn a_model_has_every_interleaving() {
    // 12 choose 6, which is far more than sampling reaches in as many runs.
    assert_eq!(lock_orders(&Builder::new(), 6), 924);
}

#[test]
fn a_search_that_stops_at_its_budget_passes() {
    let mut builder = Builder::new();
    builder.checkpoint_interval = 1;
    builder.max_permutations = Some(20);
    assert!((1..=20).contains(&lock_orders(&builder, 6)));
    (builder.max_permutations, builder.max_duration) = (None, Some(std::time::Duration::ZERO));
    assert!(lock_orders(&builder, 6) < 3);
}

#[test]
fn a_run_with_too_many_branches_fails() {
    let count = || {
        let count = AtomicUsize::new(0);
        (0..100).for_each(|_| _ = count.fetch_add(1, Relaxed));
    };
    let mut builder = Builder::new();
    builder.max_branches = 300;
    builder.check(count);
    builder.max_branches = 50;
    assert_fails_with(&builder, "maximum number of branches, 50", count);
    let spin = || loop {
        thread::yield_now();
    };
    assert_fails_with(&builder, "maximum number of branches, 50", spin);
}

#[test]
fn a_loop_that_yields_stays_within_a_small_limit() {
    let mut builder = Builder::new();
    builder.max_branches = 50;
    builder.check(|| {
        let shared = Arc::new((AtomicBool::new(false), AtomicUsize::new(0)));
        let theirs = shared.clone();
        thread::spawn(move || theirs.0.store(true, SeqCst));
        while !shared.0.load(SeqCst) {
            shared.1.fetch_add(1, SeqCst);
            loom::hint::spin_loop();
        }
    });
}

#[test]
fn a_run_with_too_many_threads_fails() {
    let two_more = || drop([(); 2].map(|()| thread::spawn(|| ()).join()));
    let mut builder = Builder::new();
    builder.max_threads = 3;
    builder.check(two_more);
    builder.max_threads = 2;
    assert_fails_with(&builder, "`max_threads`, which is 2", two_more);
}

#[test]
fn a_thread_that_nobody_joins_runs_to_its_end() {
    assert_fails("at the very end", || {
        thread::spawn(|| {
            let count = AtomicUsize::new(0);
            (0..400).for_each(|_| _ = count.fetch_add(1, Relaxed));
            panic!("at the very end");
        });
    });
    assert_fails("deadlock", || {
        drop(thread::spawn(|| {
            loop {
                thread::park()
            }
        }))
    });
}

#[test]
fn a_model_needs_no_second_thread() {
    model(|| assert_eq!(*Mutex::new(1).lock().unwrap(), 1));
    assert!(catch_unwind(AssertUnwindSafe(|| model(|| panic!("alone")))).is_err());
}

#[test]
fn an_arc_that_one_schedule_leaks_is_found() {
    let leak_if_late = |leaks: bool| {
        let flag = Arc::new(AtomicBool::new(false));
        let theirs = flag.clone();
        let other = thread::spawn(move || theirs.store(true, SeqCst));
        if flag.load(SeqCst) && leaks {
            _ = Arc::into_raw(flag);
        }
        other.join().unwrap();
    };
    model(move || leak_if_late(false));
    assert_fails("error[leak]", move || leak_if_late(true));
}

#[test]
fn a_cycle_of_arcs_is_a_leak() {
    struct Node(Mutex<Option<Arc<Node>>>);
    assert_fails("error[leak]", || {
        let node = Arc::new(Node(Mutex::new(None)));
        *node.0.lock().unwrap() = Some(node.clone());
    });
}

#[test]
fn unread_messages_leak_only_with_their_receiver() {
    let send = || {
        let (sender, receiver) = mpsc::channel();
        sender.send(1).unwrap();
        receiver
    };
    model(move || drop(send()));
    model(move || assert_eq!(Box::leak(Box::new(send())).recv(), Ok(1)));
    assert_fails("error[leak]", move || std::mem::forget(send()));
}

#[test]
fn what_statics_and_thread_locals_hold_is_no_leak() {
    loom::lazy_static! {
        static ref GLOBAL: Arc<u8> = Arc::new(1);
    }
    loom::thread_local!(static LOCAL: Arc<u8> = GLOBAL.clone());
    model(|| thread::spawn(|| LOCAL.with(|local| assert_eq!(**local, 1))).join().unwrap());
}

#[test]
fn two_threads_must_not_wait_on_one_notify() {
    assert_fails("only one thread may wait", || {
        let notify = std::sync::Arc::new(Notify::new());
        let theirs = notify.clone();
        thread::spawn(move || theirs.wait());
        notify.wait();
    });
}
