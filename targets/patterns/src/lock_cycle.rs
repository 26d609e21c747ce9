//! Threads that take locks in orders that form a cycle.

use std::sync::Mutex;

fn lock_both(first: &Mutex<()>, second: &Mutex<()>) {
    let _first = first.lock().unwrap();
    let _second = second.lock().unwrap();
}

/// Each thread takes its first lock before the other takes its second.
mod two {
    use super::*;
    use crate::support::concurrently;

    #[test]
    fn deadlock() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        concurrently(|| lock_both(&a, &b), || lock_both(&b, &a));
    }

    #[test]
    fn clean() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        concurrently(|| lock_both(&a, &b), || lock_both(&a, &b));
    }
}

/// All five threads take their first lock before any takes its second.
mod five {
    use std::thread;

    use super::*;

    fn run(pairs: [(usize, usize); 5]) {
        let locks = &[const { Mutex::new(()) }; 5];
        thread::scope(|scope| {
            for (first, second) in pairs {
                scope.spawn(move || lock_both(&locks[first], &locks[second]));
            }
        });
    }

    #[test]
    fn deadlock() {
        run([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]);
    }

    #[test]
    fn clean() {
        run([(0, 1), (1, 2), (2, 3), (3, 4), (0, 4)]);
    }
}

/// Each thread reads one lock before the other comes to write it.
mod read_write {
    use std::sync::RwLock;

    use crate::support::concurrently;

    #[test]
    fn deadlock() {
        fn copy(from: &RwLock<u32>, to: &RwLock<u32>) {
            let from = from.read().unwrap();
            *to.write().unwrap() = *from;
        }
        let (a, b) = (RwLock::new(1), RwLock::new(2));
        concurrently(|| copy(&a, &b), || copy(&b, &a));
    }

    /// The same cycle, but readers do not exclude each other.
    #[test]
    fn clean() {
        fn check_sum(first: &RwLock<u32>, second: &RwLock<u32>) {
            let first = first.read().unwrap();
            let second = second.read().unwrap();
            assert_eq!(*first + *second, 3);
        }
        let (a, b) = (RwLock::new(1), RwLock::new(2));
        concurrently(|| check_sum(&a, &b), || check_sum(&b, &a));
    }
}

/// A third lock, held around both orders, keeps the cycle from closing.
mod gated {
    use super::*;
    use crate::support::concurrently;

    #[test]
    fn clean() {
        let (gate, a, b) = (Mutex::new(()), Mutex::new(()), Mutex::new(()));
        let behind_gate = |first, second| {
            let _gate = gate.lock().unwrap();
            lock_both(first, second);
        };
        concurrently(|| behind_gate(&a, &b), || behind_gate(&b, &a));
    }
}

/// One thread is joined before the other starts, which keeps the cycle from closing.
mod joined {
    use std::thread;

    use super::*;

    #[test]
    fn clean() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        thread::scope(|scope| {
            scope.spawn(|| lock_both(&a, &b)).join().unwrap();
            scope.spawn(|| lock_both(&b, &a));
        });
    }
}
