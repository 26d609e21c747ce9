//! Busy threads beside a timer, which may be a watchdog or may be what stops them.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{process, thread};

const MINUTE: Duration = Duration::from_secs(60);

fn spin_and_give_up(laps: u32) {
    let never = AtomicBool::new(false);
    for _ in (0..laps).take_while(|_| !black_box(&never).load(Relaxed)) {
        spin_loop();
    }
}

/// Has two threads count until `wait` returns.
fn hammer(wait: impl FnOnce()) {
    let (stop, count) = (AtomicBool::new(false), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    count.fetch_add(1, Relaxed);
                }
            });
        }
        wait();
        stop.store(true, Relaxed);
    });
}

/// Clean: the spin is long, but takes a tiny part of the timeout.
#[test]
fn timeout_over_a_bounded_spin() {
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        spin_and_give_up(6_000_000);
        done.send(())
    });
    finished.recv_timeout(MINUTE).unwrap();
}

/// Clean likewise.
#[test]
fn sleeping_watchdog_over_a_bounded_spin() {
    thread::spawn(|| {
        thread::sleep(MINUTE);
        process::abort()
    });
    spin_and_give_up(1_500_000);
}

/// Clean, and no run is cut short.
#[test]
fn stress_until_a_sleep_ends() {
    hammer(|| thread::sleep(MINUTE));
}

/// Clean likewise.
#[test]
fn stress_until_many_sleeps_end() {
    hammer(|| (0..600).for_each(|_| thread::sleep(MINUTE / 600)));
}

/// Clean likewise.
#[test]
fn stress_until_a_timeout() {
    hammer(|| thread::park_timeout(MINUTE));
}

/// Clean likewise.
#[test]
fn stress_until_the_clock_says_so() {
    let start = Instant::now();
    hammer(|| while start.elapsed() < MINUTE {});
}

/// A panic that does not depend on how fast the time passes.
#[test]
fn failure_after_stress() {
    hammer(|| thread::sleep(Duration::from_millis(20)));
    panic!("after the stress");
}
