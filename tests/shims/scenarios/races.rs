//! Data races: those that can be forced, and those that only weak orderings leave.

use racefuzz::cell::Shared;
use racefuzz::sync::Mutex;
use racefuzz::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use racefuzz::sync::atomic::{AtomicBool, AtomicU32, fence};
use racefuzz::thread;

use super::{Kind, assert_clean, assert_found, concurrently};

/// The RaceFuzzer paper's figure 1. The race on `z` is real; `y` orders the accesses to `x`.
#[test]
fn figure_1() {
    fn run(uses_z: bool) {
        let (x, y, z) = (Shared::new(0), Mutex::new(0), Shared::new(0));
        concurrently(
            || {
                x.set(1);
                *y.lock().unwrap() = 1;
                _ = z.get();
            },
            || {
                if uses_z {
                    z.set(1);
                }
                let y = y.lock().unwrap();
                assert!(*y != 1 || x.get() == 1);
            },
        );
    }
    assert_found(Kind::DataRace, 10, || run(true));
    assert_clean(|| run(false));
}

/// Its figure 2: the end of a long thread races with the start of a short one.
#[test]
fn figure_2() {
    for statements in [10, 1000] {
        assert_found(Kind::DataRace, 10, move || {
            let (x, lock, done) = (Shared::new(0), Mutex::new(()), AtomicU32::new(0));
            concurrently(
                || {
                    let guard = lock.lock().unwrap();
                    (0..statements).for_each(|_| _ = done.fetch_add(1, SeqCst));
                    drop(guard);
                    _ = x.get();
                },
                || {
                    x.set(1);
                    drop(lock.lock());
                },
            );
        });
    }
}

fn publish(set: impl Fn(&AtomicBool) + Sync, is_set: impl Fn(&AtomicBool) -> bool + Sync) {
    let (data, ready) = (Shared::new(0), AtomicBool::new(false));
    concurrently(
        || {
            data.set(42);
            set(&ready);
        },
        || assert!(!is_set(&ready) || data.get() == 42),
    );
}

#[test]
fn a_flag_needs_release_and_acquire() {
    let run = |store, load| publish(|flag| flag.store(true, store), |flag| flag.load(load));
    for (store, load) in [(Relaxed, Relaxed), (Relaxed, Acquire), (Release, Relaxed)] {
        assert_found(Kind::DataRace, 15, move || run(store, load));
    }
    assert_clean(move || run(Release, Acquire));
}

#[test]
fn a_fence_must_come_before_the_store() {
    fn load_then_fence(flag: &AtomicBool) -> bool {
        (flag.load(Relaxed), fence(Acquire)).0
    }
    assert_found(Kind::DataRace, 15, || {
        publish(|flag| _ = (flag.store(true, Relaxed), fence(Release)), load_then_fence);
    });
    assert_clean(|| {
        publish(|flag| _ = (fence(Release), flag.store(true, Relaxed)), load_then_fence)
    });
}

/// A third thread's read-modify-write continues a release sequence; its store ends it.
#[test]
fn release_sequence() {
    fn run(forward: fn(&AtomicU32)) {
        let (data, state) = (Shared::new(0), AtomicU32::new(0));
        let wait_for = |wanted| {
            while state.load(Relaxed) != wanted {
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                data.set(42);
                state.store(1, Release);
            });
            scope.spawn(|| {
                wait_for(1);
                forward(&state);
            });
            wait_for(2);
            assert_eq!((state.load(Acquire), data.get()), (2, 42));
        });
    }
    assert_found(Kind::DataRace, 15, || run(|state| state.store(2, Relaxed)));
    assert_clean(|| run(|state| _ = state.swap(2, Relaxed)));
}
