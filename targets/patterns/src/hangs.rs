//! Threads that are stuck while another keeps the program busy.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// Runs `body` beside a thread that counts the beats of its heart.
fn with_heartbeat(body: impl FnOnce()) {
    let (done, beats) = (AtomicBool::new(false), AtomicU64::new(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                beats.fetch_add(1, SeqCst);
                thread::sleep(Duration::from_millis(50));
            }
        });
        body();
        done.store(true, SeqCst);
    });
}

/// The notification comes between the consumer's look at the queue and its wait.
mod lost_notification {
    use std::sync::{Condvar, Mutex};

    use super::with_heartbeat;
    use crate::support::concurrently;

    fn run(consume: fn(&Mutex<Vec<u8>>, &Condvar)) {
        let (queue, filled) = (Mutex::new(Vec::new()), Condvar::new());
        let produce = || {
            queue.lock().unwrap().push(1);
            filled.notify_one();
        };
        with_heartbeat(|| concurrently(produce, || consume(&queue, &filled)));
    }

    #[test]
    fn hang() {
        run(|queue, filled| {
            while queue.lock().unwrap().is_empty() {
                drop(filled.wait(queue.lock().unwrap()));
            }
        });
    }

    #[test]
    fn clean() {
        run(|queue, filled| drop(filled.wait_while(queue.lock().unwrap(), |it| it.is_empty())));
    }
}

/// Each thread holds the lock that the other wants. That is certain at once, whoever else runs.
mod lock_cycle {
    use std::sync::Mutex;

    use super::with_heartbeat;
    use crate::support::concurrently;

    fn run(second_order: [usize; 2]) {
        let locks = [Mutex::new(()), Mutex::new(())];
        let take = |order: [usize; 2]| drop(order.map(|index| locks[index].lock()));
        with_heartbeat(|| concurrently(|| take([0, 1]), || take(second_order)));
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

/// An update is lost, so the count never gets to two. The loop counts its tries, and so no state repeats.
mod counting_spin {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::thread;

    fn run(arrive: fn(&AtomicU64)) {
        let (arrived, tries) = (AtomicU64::new(0), AtomicU64::new(0));
        thread::scope(|scope| {
            scope.spawn(|| arrive(&arrived));
            arrive(&arrived);
            while arrived.load(SeqCst) < 2 {
                tries.fetch_add(1, SeqCst);
                thread::yield_now();
            }
        });
    }

    #[test]
    fn hang() {
        run(|arrived| arrived.store(arrived.load(SeqCst) + 1, SeqCst));
    }

    #[test]
    fn clean() {
        run(|arrived| _ = arrived.fetch_add(1, SeqCst));
    }
}

/// Every schedule takes an hour, so that is no hang.
#[test]
fn clean_however_long_it_always_takes() {
    thread::spawn(|| (0..60).for_each(|_| thread::sleep(Duration::from_secs(60)))).join().unwrap();
}

/// Under some schedules the worker sleeps for two minutes before it sees that it should stop.
#[test]
fn clean_after_a_long_sleep() {
    let stop = AtomicBool::new(false);
    with_heartbeat(|| {
        let work = || (!stop.load(SeqCst)).then(|| thread::sleep(Duration::from_secs(120)));
        crate::support::concurrently(|| stop.store(true, SeqCst), || _ = work());
    });
}
