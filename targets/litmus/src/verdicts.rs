//! A test's name begins with its verdict.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Barrier, Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

fn concurrently(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

/// Memory that threads share without any protection.
#[derive(Default)]
struct Bare(UnsafeCell<u32>);

// SAFETY: none; the tests that use it wrongly are meant to.
unsafe impl Sync for Bare {}

impl Bare {
    fn add(&self, more: u32) -> u32 {
        // SAFETY: up to the caller.
        unsafe {
            *self.0.get() += more;
            *self.0.get()
        }
    }
}

mod spin_lock {
    use super::*;

    fn count(take: fn(&AtomicBool)) {
        let (is_held, count) = (AtomicBool::new(false), Bare::default());
        let work = || {
            take(&is_held);
            count.add(1);
            is_held.store(false, SeqCst);
        };
        concurrently(work, work);
    }

    #[test]
    fn verified() {
        count(|is_held| while is_held.swap(true, SeqCst) {});
    }

    /// No assertion notices, and the two accesses are no steps until they are seen to race.
    #[test]
    fn insufficient() {
        count(|is_held| {
            while is_held.load(SeqCst) {
                std::hint::spin_loop();
            }
            is_held.store(true, SeqCst);
        });
    }
}

/// The release comes before the write, in one and the same step.
mod write_after_release {
    use super::*;

    #[test]
    fn insufficient() {
        let (is_ready, data) = (AtomicBool::new(false), Bare::default());
        let publish = || {
            is_ready.store(true, SeqCst);
            data.add(1);
        };
        concurrently(publish, || _ = is_ready.load(SeqCst).then(|| data.add(1)));
    }
}

/// A waiter spins for a while, and then parks. Only that last resort can lose the wake-up.
mod back_off {
    use super::*;

    fn wait(checks_again: bool) {
        let (is_set, is_parked) = (AtomicBool::new(false), AtomicBool::new(false));
        let waiter = thread::current();
        thread::scope(|scope| {
            scope.spawn(|| {
                is_set.store(true, SeqCst);
                is_parked.load(SeqCst).then(|| waiter.unpark());
                // The end of a scope's last thread would unpark the waiter, too.
                thread::sleep(Duration::from_secs(120));
            });
            if !(0..100).any(|_| is_set.load(SeqCst)) {
                is_parked.store(true, SeqCst);
                if !(checks_again && is_set.load(SeqCst)) {
                    let start = Instant::now();
                    let mut is_woken = false;
                    while !is_woken && start.elapsed().as_secs() < 60 {
                        thread::park_timeout(Duration::from_secs(60));
                        is_woken = is_set.load(SeqCst);
                    }
                    assert!(start.elapsed().as_secs() < 60, "the wake-up is lost");
                }
            }
        });
    }

    #[test]
    fn verified() {
        wait(true);
    }

    #[test]
    fn insufficient() {
        wait(false);
    }
}

mod polling {
    use super::*;

    #[test]
    fn verified() {
        let (stage, laps) = (Mutex::new(0), AtomicU32::new(0));
        thread::scope(|scope| {
            scope.spawn(|| while *stage.lock().unwrap() == 0 {});
            scope.spawn(|| {
                thread::sleep(Duration::from_secs(1));
                *stage.lock().unwrap() = 1;
                laps.store(1, SeqCst);
            });
            while laps.load(SeqCst) == 0 {
                thread::yield_now();
            }
        });
    }

    #[test]
    fn deadlock() {
        let flag = AtomicU32::new(0);
        let flash = || [1, 0].into_iter().for_each(|value| flag.store(value, SeqCst));
        concurrently(flash, || while flag.load(SeqCst) == 0 {});
    }
}

/// One function looks at one variable again and again, which is no waiting.
mod repeated_calls {
    use super::*;

    #[inline(never)]
    fn look(variable: &AtomicU32) -> u32 {
        variable.load(SeqCst)
    }

    #[test]
    fn insufficient() {
        let variable = AtomicU32::new(0);
        let sum = || assert_ne!((0..10).map(|_| look(&variable)).sum::<u32>(), 1);
        concurrently(|| variable.store(1, SeqCst), sum);
    }

    #[test]
    fn insufficient_after_a_long_loop() {
        let (variable, go) = (AtomicU32::new(0), Barrier::new(2));
        let change = || {
            go.wait();
            variable.store(1, SeqCst);
        };
        concurrently(change, || {
            (0..100).for_each(|_| _ = look(&variable));
            go.wait();
            assert_eq!(look(&variable), look(&variable));
        });
    }
}

/// Two threads watch the clock for the same moment, and then race.
mod polled_clock {
    use super::*;

    #[test]
    fn insufficient() {
        let (start, count) = (Instant::now(), AtomicU32::new(0));
        let work = || {
            while start.elapsed() < Duration::from_millis(1) {}
            count.store(count.load(SeqCst) + 1, SeqCst);
        };
        concurrently(work, work);
        assert_eq!(count.into_inner(), 2);
    }
}

/// A message is due just before its receiver's timeout. Timers are not that exact.
mod close_deadlines {
    use super::*;

    fn is_in_time(delay: Duration) -> bool {
        let (sender, receiver) = mpsc::sync_channel(0);
        let helper = thread::spawn(move || {
            thread::sleep(delay);
            sender.try_send(()).is_ok()
        });
        let is_received = receiver.recv_timeout(Duration::from_millis(100)).is_ok();
        assert_eq!(helper.join().unwrap(), is_received);
        is_received
    }

    #[test]
    fn insufficient_to_count_on_the_message() {
        assert!(is_in_time(Duration::from_micros(99_950)));
    }

    #[test]
    fn insufficient_to_count_on_the_timeout() {
        let (lock, condition) = (Mutex::new(()), Condvar::new());
        let notify = || {
            thread::sleep(Duration::from_micros(950));
            condition.notify_one();
        };
        let wait = || condition.wait_timeout(lock.lock().unwrap(), Duration::from_millis(1));
        concurrently(notify, || assert!(wait().unwrap().1.timed_out()));
    }

    #[test]
    fn verified() {
        assert!(is_in_time(Duration::from_millis(50)));
        is_in_time(Duration::from_micros(99_950));
    }
}

mod no_thread {
    #[test]
    fn verified() {
        assert!(std::thread::current().name().is_some());
    }
}

/// A thread can have done its last operation and not have finished.
mod is_finished {
    use super::*;

    #[test]
    fn insufficient() {
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        let worker = thread::spawn(|| IS_DONE.store(true, SeqCst));
        assert!(!IS_DONE.load(SeqCst) || worker.is_finished());
        worker.join().unwrap();
    }
}

/// Nothing but the choice of a waiter decides.
mod notify_one {
    use super::*;

    #[test]
    fn insufficient() {
        let (woken, condition) = (Mutex::new(Vec::new()), Condvar::new());
        let pause = || thread::sleep(Duration::from_secs(1));
        thread::scope(|scope| {
            for id in 0..3 {
                let (woken, condition) = (&woken, &condition);
                scope.spawn(move || condition.wait(woken.lock().unwrap()).unwrap().push(id));
                pause();
            }
            condition.notify_one();
            pause();
            condition.notify_all();
        });
        assert_ne!(woken.into_inner().unwrap()[0], 1);
    }
}

mod primitives {
    use super::*;

    #[test]
    fn verified() {
        let (table, barrier, (sender, receiver)) =
            (RwLock::new(0), Barrier::new(2), mpsc::channel());
        thread::scope(|scope| {
            scope.spawn(|| {
                *table.write().unwrap() += 1;
                barrier.wait();
                sender.send(*table.read().unwrap()).unwrap();
            });
            assert!(*table.read().unwrap() <= 1);
            barrier.wait();
            assert_eq!(receiver.recv(), Ok(1));
        });
    }
}

mod too_large {
    use super::*;

    #[test]
    fn inconclusive() {
        let count = AtomicU32::new(0);
        let work = || (0..50).for_each(|_| _ = count.fetch_add(1, SeqCst));
        thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(work)));
    }
}
