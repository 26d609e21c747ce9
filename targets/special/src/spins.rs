//! Loops that never reach a synchronising operation, or never end. None may hang the command.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[derive(Default)]
struct PlainFlag(UnsafeCell<bool>);

// SAFETY: none; racing on the flag is the point.
unsafe impl Sync for PlainFlag {}

impl PlainFlag {
    fn get(&self) -> *mut bool {
        self.0.get()
    }
}

/// The optimiser reads the flag once. If it was not yet set, what is left is an empty endless loop.
/// A data race, or a livelock.
#[test]
fn hoisted_plain_spin() {
    let flag = PlainFlag::default();
    thread::scope(|scope| {
        // SAFETY: none; this is the race.
        scope.spawn(|| while !unsafe { *flag.get() } {});
        // SAFETY: none; this is the race.
        scope.spawn(|| unsafe { *flag.get() = true });
    });
}

/// The read stays in the loop, which ends once the other thread is given a turn.
/// A data-race warning, and no finding.
#[test]
fn volatile_spin() {
    let flag = PlainFlag::default();
    thread::scope(|scope| {
        // SAFETY: formally a race, which is why it is volatile.
        scope.spawn(|| while !unsafe { flag.get().read_volatile() } {});
        // SAFETY: as above.
        scope.spawn(|| unsafe { flag.get().write_volatile(true) });
    });
}

/// The state never repeats, so this is no provable livelock: every run is cut short.
#[test]
fn endless_counting_spin() {
    let attempts = AtomicU64::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            while attempts.fetch_add(1, SeqCst) < u64::MAX {
                thread::yield_now();
            }
        });
    });
}

/// The sender outlives its thread, so the scope never ends: every run is soon cut short, with a
/// warning that shows the panic.
#[test]
fn retries_for_a_thread_that_has_panicked() {
    let (sender, receiver) = mpsc::channel::<u32>();
    thread::scope(|scope| {
        scope.spawn(|| sender.send("many".parse().expect("the order is a number")));
        scope.spawn(move || while receiver.recv_timeout(Duration::from_secs(1)).is_err() {});
    });
}

/// Clean: a panic that the test expects leaves room for many timeouts.
#[test]
fn naps_after_an_expected_panic() {
    thread::spawn(|| panic!("as expected")).join().unwrap_err();
    (0..2000).for_each(|_| thread::park_timeout(Duration::from_secs(1)));
}

/// Under a few schedules the flag is missed, and its thread then does one `lap` after another for ever.
fn miss_the_flag(lap: fn(u64) -> u64) {
    let (flag, laps) = (AtomicU64::new(0), AtomicU64::new(0));
    thread::scope(|scope| {
        scope.spawn(|| (1..=3).for_each(|value| flag.store(value, SeqCst)));
        if [flag.load(SeqCst), flag.load(SeqCst)] == [1, 3] {
            while lap(laps.fetch_add(1, SeqCst)) < u64::MAX {}
        }
    });
}

/// A hang. With too few steps to judge that, the test is inconclusive although most runs pass.
#[test]
fn sometimes_stuck() {
    miss_the_flag(|count| count);
}

/// Inconclusive within seconds, since a million of these laps take many minutes.
#[test]
fn stuck_in_slow_laps() {
    miss_the_flag(|count| (0..500_000).fold(count, |mix, _| (mix ^ mix >> 7).wrapping_mul(31)));
}
