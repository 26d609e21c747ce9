//! Panics that are no failure, and failures that are no panic.

/// The test passes by panicking. After a lost update it does not panic, and so fails.
mod should_panic {
    use std::sync::atomic::AtomicUsize;

    use crate::{Increment, atomic_increment, on_threads, racy_increment};

    fn exceed_quota(increment: Increment) {
        let used = AtomicUsize::new(0);
        on_threads(2, |_| increment(&used));
        assert!(used.into_inner() <= 1, "over quota");
    }

    #[test]
    #[should_panic(expected = "over quota")]
    fn clean() {
        exceed_quota(atomic_increment);
    }

    #[test]
    #[should_panic(expected = "over quota")]
    fn panic_lost_update() {
        exceed_quota(racy_increment);
    }
}

/// The test fails by returning an error.
mod result {
    use std::sync::atomic::AtomicUsize;

    use crate::{Increment, atomic_increment, on_threads, racy_increment};

    fn run(increment: Increment) -> Result<(), String> {
        let counter = AtomicUsize::new(0);
        on_threads(2, |_| increment(&counter));
        match counter.into_inner() {
            2 => Ok(()),
            count => Err(format!("counted {count} of 2")),
        }
    }

    #[test]
    fn clean() -> Result<(), String> {
        run(atomic_increment)
    }

    #[test]
    fn panic_lost_update() -> Result<(), String> {
        run(racy_increment)
    }
}

/// Each thread catches a panic of its own and goes on.
mod caught_panic {
    use std::{panic, thread};

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        count_after(2, increment, |_| {
            assert!(panic::catch_unwind(|| panic!("caught on purpose")).is_err());
            assert!(!thread::panicking());
        });
    }

    twins!(run);
}

/// A thread dies with a lock held, and the others recover the value.
mod poisoning {
    use std::sync::Mutex;
    use std::thread;

    use crate::{Increment, count_after};

    fn run(increment: Increment) {
        let value = Mutex::new(0);
        thread::scope(|scope| {
            let poisoner = scope.spawn(|| {
                let mut value = value.lock().unwrap();
                *value = 7;
                panic!("poisoned on purpose");
            });
            assert!(poisoner.join().is_err());
        });
        count_after(2, increment, |_| assert_eq!(*value.lock().unwrap_err().into_inner(), 7));
    }

    twins!(run);
}
