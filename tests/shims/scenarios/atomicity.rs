//! Two accesses that belong together, and another thread's access between them. A test's name lists
//! the accesses in the order that fails.

use racefuzz::atomic_region;
use racefuzz::sync::Mutex;
use racefuzz::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use super::{Kind, assert_clean, assert_found, concurrently};

type Variables = [AtomicU32; 2];

/// Checks a pattern bare, declared as a region with the assertion left out, and under a lock. Each
/// part returns whether it saw what it should, and `at_end` whether the result is right.
fn check(
    local: fn(&Variables) -> bool,
    remote: fn(&Variables) -> bool,
    at_end: fn([u32; 2]) -> bool,
) {
    assert_found(Kind::Panic, 15, move || {
        let variables = Variables::default();
        concurrently(|| assert!(local(&variables)), || assert!(remote(&variables)));
        assert!(at_end(variables.map(AtomicU32::into_inner)));
    });
    assert_found(Kind::AtomicityViolation, 15, move || {
        let variables = Variables::default();
        concurrently(
            || _ = atomic_region("local", || local(&variables)),
            || _ = remote(&variables),
        );
    });
    assert_clean(move || {
        let (variables, lock) = (Variables::default(), Mutex::new(()));
        let locked = |part: fn(&Variables) -> bool| {
            let _guard = lock.lock().unwrap();
            assert!(atomic_region("part", || part(&variables)));
        };
        concurrently(|| locked(local), || locked(remote));
        assert!(at_end(variables.map(AtomicU32::into_inner)));
    });
}

/// A store sees nothing, so nothing wrong.
#[track_caller]
fn set(variable: &AtomicU32, value: u32) -> bool {
    variable.store(value, SeqCst);
    true
}

#[test]
fn read_write_read() {
    check(|[x, _]| x.load(SeqCst) == x.load(SeqCst), |[x, _]| set(x, 1), |_| true);
}

#[test]
fn write_read_write() {
    check(|[x, _]| set(x, 1) && set(x, 2), |[x, _]| x.load(SeqCst) != 1, |_| true);
}

#[test]
fn write_write_read() {
    check(|[x, _]| set(x, 1) && x.load(SeqCst) == 1, |[x, _]| set(x, 2), |_| true);
}

#[test]
fn read_write_write() {
    check(
        |[x, _]| set(x, x.load(SeqCst) + 1),
        |[x, _]| x.fetch_add(1, SeqCst) < 2,
        |[x, _]| x == 2,
    );
}

#[test]
fn write_writes_write() {
    check(|[x, y]| set(x, 1) && set(y, 1), |[x, y]| set(x, 2) && set(y, 2), |[x, y]| x == y);
}

#[test]
fn write_reads_write() {
    check(|[x, y]| set(x, 1) && set(y, 1), |[x, y]| x.load(SeqCst) <= y.load(SeqCst), |_| true);
}

#[test]
fn read_writes_read() {
    check(|[x, y]| x.load(SeqCst) >= y.load(SeqCst), |[x, y]| set(x, 1) && set(y, 1), |_| true);
}

#[test]
fn check_unlock_lock_act() {
    fn sell_the_last_seat(buy: fn(&Mutex<i32>)) {
        let seats = Mutex::new(1);
        concurrently(|| buy(&seats), || buy(&seats));
        assert_eq!(seats.into_inner().unwrap(), 0, "the seat was sold twice");
    }
    assert_found(Kind::Panic, 15, || {
        sell_the_last_seat(|seats| {
            let available = *seats.lock().unwrap() > 0;
            *seats.lock().unwrap() -= i32::from(available);
        });
    });
    assert_clean(|| {
        sell_the_last_seat(|seats| {
            let mut seats = seats.lock().unwrap();
            *seats -= i32::from(*seats > 0);
        });
    });
}

/// The RaceFuzzer paper's `containsAll`: a list is cleared between two steps of a walk over it.
#[test]
fn contains_all() {
    fn run(walk: fn(&Mutex<Vec<u32>>) -> u32) {
        let list = Mutex::new(vec![2, 3]);
        concurrently(|| assert!(matches!(walk(&list), 0 | 5)), || list.lock().unwrap().clear());
    }
    assert_found(Kind::Panic, 15, || {
        run(|list| (0..).map_while(|index| list.lock().unwrap().get(index).copied()).sum());
    });
    assert_clean(|| run(|list| list.lock().unwrap().iter().sum()));
}

/// While one thread is inside `pop`, another pops two slots and pushes the first back.
#[test]
fn aba_stack() {
    /// `head` has the top slot in its low half, and in its high half a version that advances by
    /// `tick`.
    fn run(tick: u64) {
        let (head, next) = (AtomicU64::new(0), [1, 2, 3].map(AtomicU32::new));
        let try_set_top = |old: u64, top: u32| {
            let new = ((old >> 32) + tick) << 32 | u64::from(top);
            head.compare_exchange(old, new, SeqCst, SeqCst).is_ok()
        };
        let pop = || loop {
            let old = head.load(SeqCst);
            if try_set_top(old, next.get(old as u32 as usize)?.load(SeqCst)) {
                return Some(old as u32);
            }
        };
        let push = |slot: u32| loop {
            let old = head.load(SeqCst);
            next[slot as usize].store(old as u32, SeqCst);
            if try_set_top(old, slot) {
                return;
            }
        };
        let (mut first, mut second) = (None, None);
        concurrently(
            || first = pop(),
            || {
                let borrowed = pop().unwrap();
                second = pop();
                push(borrowed);
            },
        );
        let mut slots: Vec<_> =
            std::iter::from_fn(pop).take(3).chain(first).chain(second).collect();
        slots.sort_unstable();
        assert_eq!(slots, [0, 1, 2], "each slot must have one owner");
    }
    assert_found(Kind::Panic, 100, || run(0));
    assert_clean(|| run(1));
}
