//! The blocking primitives of `std::sync`.

/// Two producers send through an unbounded, a bounded and a rendezvous channel.
mod mpsc {
    use std::sync::mpsc::{channel, sync_channel};
    use std::thread;

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let (unbounded, from_unbounded) = channel();
        let (bounded, from_bounded) = sync_channel(1);
        let (rendezvous, from_rendezvous) = sync_channel(0);
        let consumer = thread::spawn(move || {
            [from_unbounded, from_bounded, from_rendezvous]
                .map(|from| from.iter().take(2).sum::<usize>())
        });
        count_after(2, increment, |number| {
            unbounded.send(number + 1).unwrap();
            bounded.send(number + 1).unwrap();
            rendezvous.send(number + 1).unwrap();
        });
        assert_eq!(consumer.join().unwrap(), [3, 3, 3]);
    }

    twins!(run);
}

/// A barrier is used twice, and picks one leader each time.
mod barrier {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let (barrier, leaders) = (Barrier::new(3), AtomicUsize::new(0));
        count_after(3, increment, |_| {
            for _ in 0..2 {
                if barrier.wait().is_leader() {
                    leaders.fetch_add(1, SeqCst);
                }
            }
        });
        assert_eq!(leaders.into_inner(), 2);
    }

    twins!(run);
}

/// Two writers and a reader. The update is lost between a read lock and the write lock after it.
mod rw_lock {
    use std::sync::RwLock;

    use crate::on_threads;

    fn run(increment: fn(&RwLock<u32>)) {
        let counter = RwLock::new(0);
        on_threads(3, |number| match number {
            0 => assert!(*counter.read().unwrap() <= 2),
            _ => increment(&counter),
        });
        assert_eq!(counter.into_inner().unwrap(), 2, "an update was lost");
    }

    #[test]
    fn clean() {
        run(|counter| *counter.write().unwrap() += 1);
    }

    #[test]
    fn panic_lost_update() {
        run(|counter| {
            let seen = *counter.read().unwrap();
            *counter.write().unwrap() = seen + 1;
        });
    }
}
