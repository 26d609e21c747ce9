//! Small concurrent programs. Those that are hard on a worker are in `tests/rough.rs`.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

/// Has two threads add to a counter, `times` each, and returns it.
///
/// ```
/// assert_eq!(app::count(2), 4);
/// ```
///
/// ```text
/// This is no doctest.
/// ```
pub fn count(times: u32) -> u32 {
    let counter = AtomicU32::new(0);
    twice(|| (0..times).for_each(|_| _ = counter.fetch_add(1, SeqCst)));
    counter.into_inner()
}

/// Panics under some schedules.
///
/// ```
/// let counter = std::sync::atomic::AtomicU32::new(0);
/// # use std::sync::atomic::Ordering::SeqCst;
/// std::thread::scope(|scope| {
///     scope.spawn(|| counter.store(1, SeqCst));
///     assert_eq!(counter.load(SeqCst), 0, "the example is overtaken");
/// });
/// ```
///
/// ```should_panic
/// std::thread::spawn(|| panic!("as promised")).join().unwrap();
/// ```
///
/// ```should_panic
/// std::thread::spawn(|| std::process::exit(3)).join().unwrap();
/// ```
///
/// ```no_run
/// app::lose_an_update();
/// ```
pub fn lose_an_update() {
    let counter = AtomicU32::new(0);
    twice(|| counter.store(counter.load(SeqCst) + 1, SeqCst));
    assert_eq!(counter.into_inner(), 2, "an update was lost");
}

/// Whether a second thread gets to an operation before the first.
pub fn overtakes() -> bool {
    let order = AtomicU32::new(0);
    thread::scope(|scope| {
        scope.spawn(|| order.fetch_add(1, SeqCst));
        order.fetch_add(1, SeqCst) == 1
    })
}

fn twice(work: impl Fn() + Sync) {
    thread::scope(|scope| {
        scope.spawn(&work);
        work();
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_interleavings() {
        assert_eq!(count(1), 2);
    }

    #[test]
    fn many_interleavings() {
        assert_eq!(count(30), 60);
    }

    #[test]
    fn lost_update() {
        lose_an_update();
    }

    #[test]
    #[ignore = "it shows what `--ignored` does"]
    fn ignored_lost_update() {
        lose_an_update();
    }

    #[test]
    fn without_debug_assertions() {
        debug_assert_eq!(count(1), 0);
        assert_eq!(count(1), 2);
    }
}
