//! Lock cycles, lost wake-ups and endless spins.

use racefuzz::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use racefuzz::sync::{Mutex, RwLock};
use racefuzz::{parking_lot, thread};

use super::{Kind, assert_clean, assert_found, concurrently, config};

fn lock_both(first: &Mutex<()>, second: &Mutex<()>) {
    let _first = first.lock().unwrap();
    let _second = second.lock().unwrap();
}

fn lock_pairs<const N: usize>(pairs: [(usize, usize); N]) {
    let locks = &[const { Mutex::new(()) }; N];
    thread::scope(|scope| {
        for (first, second) in pairs {
            scope.spawn(move || lock_both(&locks[first], &locks[second]));
        }
    });
}

#[test]
fn cycle_of_two() {
    assert_found(Kind::Deadlock, 10, || lock_pairs([(0, 1), (1, 0)]));
    assert_clean(|| lock_pairs([(0, 1), (0, 1)]));
}

#[test]
fn cycle_of_five() {
    assert_found(Kind::Deadlock, 10, || lock_pairs([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]));
    assert_clean(|| lock_pairs([(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)]));
}

#[test]
fn cycle_of_readers_and_writers() {
    fn run(second_step: fn(&RwLock<()>)) {
        let (a, b) = (RwLock::new(()), RwLock::new(()));
        let both = |first: &RwLock<()>, second| {
            let _first = first.read().unwrap();
            second_step(second);
        };
        concurrently(|| both(&a, &b), || both(&b, &a));
    }
    assert_found(Kind::Deadlock, 10, || run(|lock| drop(lock.write())));
    assert_clean(|| run(|lock| drop(lock.read())));
}

#[test]
fn a_gate_lock_keeps_a_cycle_open() {
    assert_clean(|| {
        let [gate, a, b] = [const { Mutex::new(()) }; 3];
        let behind_gate = |first, second| {
            let _gate = gate.lock().unwrap();
            lock_both(first, second);
        };
        concurrently(|| behind_gate(&a, &b), || behind_gate(&b, &a));
    });
}

#[test]
fn a_join_keeps_a_cycle_open() {
    assert_clean(|| {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        thread::scope(|scope| {
            scope.spawn(|| lock_both(&a, &b)).join().unwrap();
            scope.spawn(|| lock_both(&b, &a));
        });
    });
}

#[test]
fn second_read_behind_a_queued_writer() {
    fn run(reads_twice: bool) {
        let lock = RwLock::new(());
        let read = || {
            let _first = lock.read().unwrap();
            let _second = reads_twice.then(|| lock.read().unwrap());
        };
        concurrently(read, || drop(lock.write()));
    }
    assert_found(Kind::Deadlock, 15, || run(true));
    assert_clean(|| run(false));
}

/// The flag is set and the notification sent between the waiter's check and its wait.
#[test]
fn lost_notification() {
    fn run(lets_go_after_check: bool) {
        let (ready, changed) = (parking_lot::Mutex::new(false), parking_lot::Condvar::new());
        let wait = || {
            let mut guard = ready.lock();
            while !*guard {
                if lets_go_after_check {
                    drop(guard);
                    guard = ready.lock();
                }
                changed.wait(&mut guard);
            }
        };
        concurrently(wait, || {
            *ready.lock() = true;
            changed.notify_one();
        });
    }
    assert_found(Kind::Deadlock, 15, || run(true));
    assert_clean(|| run(false));
}

/// The event is set between the waiter's check and its registering, so nobody is unparked.
#[test]
fn lost_unpark() {
    fn run(registers_first: bool) {
        let (is_set, waiter) = (AtomicBool::new(false), Mutex::new(None));
        let register = || *waiter.lock().unwrap() = Some(thread::current());
        let wait = || {
            if registers_first {
                register();
            }
            while !is_set.load(SeqCst) {
                register();
                thread::park();
            }
        };
        concurrently(wait, || {
            is_set.store(true, SeqCst);
            waiter.lock().unwrap().take().inspect(|waiter| waiter.unpark());
        });
    }
    assert_found(Kind::Deadlock, 15, || run(false));
    assert_clean(|| run(true));
}

/// Both threads raise their flags before either looks. In Peterson's algorithm one gives way.
#[test]
fn raised_flags() {
    fn run(is_peterson: bool) {
        let (raised, gives_way) = (<[AtomicBool; 2]>::default(), AtomicUsize::new(0));
        let take_turn = |me: usize| {
            raised[me].store(true, SeqCst);
            gives_way.store(me, SeqCst);
            while raised[1 - me].load(SeqCst) && (!is_peterson || gives_way.load(SeqCst) == me) {
                thread::yield_now();
            }
            raised[me].store(false, SeqCst);
        };
        concurrently(|| take_turn(0), || take_turn(1));
    }
    let report = config(1).runs(20).max_steps(10_000).run(|| run(false));
    assert!(report.findings().is_empty(), "{report}");
    assert_eq!(report.warnings()[0].kind, Kind::Livelock, "{report}");
    assert_clean(|| run(true));
}
