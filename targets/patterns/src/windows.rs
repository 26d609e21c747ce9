//! Bugs behind windows that sampling hardly ever hits.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::{hint, thread};

use crate::support::concurrently;

/// A supervisor takes a worker for stuck if it is busy when looked at, and gives up if all three are.
/// Each must be stopped between its two stores, one after the other.
mod chained {
    use super::*;

    fn run(is_stuck: fn(&AtomicBool) -> bool) {
        let (busy, requests) = (<[AtomicBool; 3]>::default(), AtomicU32::new(0));
        let serve = || (0..10).for_each(|_| _ = requests.fetch_add(1, SeqCst));
        thread::scope(|scope| {
            for flag in &busy {
                scope.spawn(|| {
                    serve();
                    flag.store(true, SeqCst);
                    flag.store(false, SeqCst);
                    serve();
                });
            }
            assert!(!busy.iter().inspect(|_| serve()).all(is_stuck));
        });
    }

    #[test]
    fn panic() {
        run(|flag| flag.load(SeqCst));
    }

    #[test]
    fn clean() {
        run(|flag| {
            while flag.load(SeqCst) {
                thread::yield_now();
            }
            false
        });
    }
}

/// A sequence number of one byte skips its reserved value only after it has shown it.
mod one_lap {
    use super::*;

    const RESERVED: u32 = 0x7e;

    fn run(skips_first: bool) {
        let number = AtomicU32::new(0);
        let numbers = (0..200).filter(|&next| !(skips_first && next == RESERVED));
        concurrently(
            || numbers.for_each(|next| number.store(next, SeqCst)),
            || assert_ne!(number.load(SeqCst), RESERVED),
        );
    }

    #[test]
    fn panic() {
        run(false);
    }

    #[test]
    fn clean() {
        run(true);
    }
}

/// A wait spins for a while, and then goes on as if it had ended.
mod bounded_spin {
    use super::*;

    fn run(laps: u64) {
        let is_ready = AtomicBool::new(false);
        let mut looks = (0..laps).inspect(|_| hint::spin_loop());
        concurrently(
            || is_ready.store(true, SeqCst),
            || assert!(looks.any(|_| is_ready.load(SeqCst))),
        );
    }

    #[test]
    fn panic() {
        run(2000);
    }

    #[test]
    fn clean() {
        run(u64::MAX);
    }
}
