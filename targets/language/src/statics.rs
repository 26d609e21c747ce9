//! State that outlives a test, and so must start afresh in every run.

/// A static counter that must be 0 when the test starts.
mod counter {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use crate::{Increment, atomic_increment, on_threads, racy_increment};

    fn run(counter: &AtomicUsize, increment: Increment) {
        assert_eq!(counter.load(SeqCst), 0, "left over from an earlier run");
        on_threads(2, |_| increment(counter));
        assert_eq!(counter.load(SeqCst), 2, "an update was lost");
    }

    #[test]
    fn clean() {
        static COUNTER: AtomicUsize = AtomicUsize::new(0);
        run(&COUNTER, atomic_increment);
    }

    #[test]
    fn panic_lost_update() {
        static COUNTER: AtomicUsize = AtomicUsize::new(0);
        run(&COUNTER, racy_increment);
    }
}

/// Two threads race to initialise a `OnceLock`, and exactly one does.
mod once_lock {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use crate::{Increment, atomic_increment, count_after, racy_increment};

    fn run(name: &OnceLock<String>, increment: Increment) {
        let initialisations = AtomicUsize::new(0);
        let initialise = || {
            initialisations.fetch_add(1, SeqCst);
            String::from("pear")
        };
        count_after(2, increment, |_| assert_eq!(name.get_or_init(initialise), "pear"));
        assert_eq!(initialisations.into_inner(), 1);
    }

    #[test]
    fn clean() {
        static NAME: OnceLock<String> = OnceLock::new();
        run(&NAME, atomic_increment);
    }

    #[test]
    fn panic_lost_update() {
        static NAME: OnceLock<String> = OnceLock::new();
        run(&NAME, racy_increment);
    }
}

/// A `LazyLock` that points into the heap, first used by two threads at once.
mod lazy_lock {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use crate::{Increment, atomic_increment, on_threads, racy_increment};

    fn run(counter: &LazyLock<Box<AtomicUsize>>, increment: Increment) {
        on_threads(2, |_| increment(counter));
        assert_eq!(counter.load(SeqCst), 2, "an update was lost");
    }

    #[test]
    fn clean() {
        static COUNTER: LazyLock<Box<AtomicUsize>> = LazyLock::new(Box::default);
        run(&COUNTER, atomic_increment);
    }

    #[test]
    fn panic_lost_update() {
        static COUNTER: LazyLock<Box<AtomicUsize>> = LazyLock::new(Box::default);
        run(&COUNTER, racy_increment);
    }
}

/// Each thread has its own value, whose destructor counts before `join` returns.
mod thread_local {
    use std::cell::RefCell;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use crate::Increment;

    struct CountOnExit(Arc<AtomicUsize>, Increment);

    impl Drop for CountOnExit {
        fn drop(&mut self) {
            let Self(exits, increment) = self;
            increment(exits);
        }
    }

    thread_local! {
        static ON_EXIT: RefCell<Option<CountOnExit>> = const { RefCell::new(None) };
    }

    fn run(increment: Increment) {
        let exits = Arc::new(AtomicUsize::new(0));
        let threads = [(); 2].map(|()| {
            let on_exit = CountOnExit(exits.clone(), increment);
            thread::spawn(move || {
                let earlier = ON_EXIT.replace(Some(on_exit));
                assert!(earlier.is_none(), "left over from another thread");
            })
        });
        for thread in threads {
            thread.join().unwrap();
        }
        assert_eq!(exits.load(SeqCst), 2, "an update was lost");
    }

    twins!(run);
}
