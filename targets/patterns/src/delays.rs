//! Programs that rely on a sleep to order their threads.

/// The worker is held up for longer than the test sleeps.
mod sleep_for_join {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use std::thread;
    use std::time::Duration;

    fn run(patience: Duration) {
        let served = AtomicU32::new(0);
        thread::scope(|scope| {
            scope.spawn(|| served.fetch_add(1, SeqCst));
            thread::sleep(patience);
            assert_eq!(served.load(SeqCst), 1);
        });
    }

    #[test]
    fn panic() {
        run(Duration::from_millis(3));
    }

    /// No loaded machine holds a thread up for so long.
    #[test]
    fn clean() {
        run(Duration::from_secs(5));
    }
}

/// The answer comes after the client has stopped waiting.
mod tight_timeout {
    use std::sync::mpsc;
    use std::time::Duration;

    use crate::support::concurrently;

    fn run(timeout: Duration) {
        let (answer, answers) = mpsc::channel();
        concurrently(
            move || _ = answer.send(42),
            move || assert_eq!(answers.recv_timeout(timeout), Ok(42)),
        );
    }

    #[test]
    fn panic() {
        run(Duration::from_millis(2));
    }

    #[test]
    fn clean() {
        run(Duration::from_secs(10));
    }
}

/// The poller is held up, and then finds its own deadline gone before it looks at the flag again.
mod polled_deadline {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::thread;
    use std::time::{Duration, Instant};

    use crate::support::concurrently;

    fn run(patience: Duration) {
        let (ready, start) = (AtomicBool::new(false), Instant::now());
        let poll = || {
            while !ready.load(SeqCst) {
                assert!(start.elapsed() < patience);
                thread::yield_now();
            }
        };
        concurrently(poll, || ready.store(true, SeqCst));
    }

    #[test]
    fn panic() {
        run(Duration::from_millis(4));
    }

    #[test]
    fn clean() {
        run(Duration::from_secs(1));
    }
}

/// A race is one however long the sleep between its accesses.
mod staggered_writes {
    use std::sync::Mutex;
    use std::thread;
    use std::time::Duration;

    use crate::support::{Plain, concurrently};

    fn run(bump: impl Fn() + Sync) {
        concurrently(&bump, || {
            thread::sleep(Duration::from_secs(2));
            bump();
        });
    }

    #[test]
    fn data_race() {
        let count = Plain::new(0);
        // SAFETY: none; only the sleep keeps the two threads apart.
        run(|| unsafe { *count.get() += 1 });
    }

    #[test]
    fn clean() {
        let count = Mutex::new(0);
        run(|| *count.lock().unwrap() += 1);
        assert_eq!(count.into_inner().unwrap(), 2);
    }
}

/// The first thread is held up between its two locks until the second has woken.
mod staggered_locks {
    use std::sync::Mutex;
    use std::thread;
    use std::time::Duration;

    use crate::support::concurrently;

    fn run(late_order: [usize; 2]) {
        let locks = [Mutex::new(()), Mutex::new(())];
        let take = |order: [usize; 2]| drop(order.map(|index| locks[index].lock()));
        concurrently(
            || take([0, 1]),
            || {
                thread::sleep(Duration::from_millis(200));
                take(late_order);
            },
        );
    }

    #[test]
    fn deadlock() {
        run([1, 0]);
    }

    #[test]
    fn clean() {
        run([0, 1]);
    }
}
