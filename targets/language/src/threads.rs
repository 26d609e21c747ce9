//! The ways in which threads start and end.

/// Scoped threads borrow from the stack, and one of them starts a scope of its own.
mod scoped {
    use std::sync::atomic::AtomicUsize;
    use std::thread;

    use crate::Increment;

    fn run(increment: Increment) {
        let counter = AtomicUsize::new(0);
        let fill = |half: &mut [u32], value| {
            half.fill(value);
            increment(&counter);
        };
        let mut values = [0; 4];
        let (left, right) = values.split_at_mut(2);
        thread::scope(|outer| {
            outer.spawn(|| fill(left, 1));
            outer.spawn(|| {
                thread::scope(|inner| {
                    inner.spawn(|| fill(right, 2));
                });
            });
        });
        assert_eq!(values, [1, 1, 2, 2]);
        assert_eq!(counter.into_inner(), 2, "an update was lost");
    }

    twins!(run);
}

/// Nobody joins the threads, so they may still be exiting when the test ends.
mod detached {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, mpsc};
    use std::thread;

    use crate::Increment;

    fn run(increment: Increment) {
        let counter = Arc::new(AtomicUsize::new(0));
        let (done, finished) = mpsc::channel();
        for _ in 0..2 {
            let (counter, done) = (counter.clone(), done.clone());
            thread::spawn(move || {
                increment(&counter);
                done.send(()).unwrap();
            });
        }
        assert_eq!(finished.iter().take(2).count(), 2);
        assert_eq!(counter.load(SeqCst), 2, "an update was lost");
    }

    twins!(run);
}

/// A background thread loops for ever; the end of the process stops it.
mod detached_for_ever {
    use std::thread;
    use std::time::Duration;

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        thread::spawn(|| {
            loop {
                thread::sleep(Duration::from_millis(10));
            }
        });
        count_after(2, increment, |_| {});
    }

    twins!(run);
}

/// Two hundred threads are alive at once.
mod two_hundred {
    use std::sync::Barrier;

    use crate::{Increment, count_after};

    const THREADS: usize = 200;

    fn run(increment: Increment) {
        let all_started = Barrier::new(THREADS);
        count_after(THREADS, increment, |_| {
            all_started.wait();
        });
    }

    twins!(run);
}

#[test]
fn clean_stack_that_cannot_be_had() {
    assert!(std::thread::Builder::new().stack_size(isize::MAX as usize).spawn(|| {}).is_err());
    std::thread::spawn(|| {}).join().unwrap();
}
