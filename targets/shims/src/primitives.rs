//! Bugs that go through the shims.

/// Two threads write one cell, with nothing to order them.
mod shared {
    use racefuzz::cell::Shared;
    use racefuzz::sync::Mutex;

    use crate::concurrently;

    #[racefuzz::test]
    fn data_race() {
        let cell = Shared::new(0);
        concurrently(|| cell.set(1), || cell.set(2));
    }

    #[racefuzz::test]
    fn clean() {
        let (cell, lock) = (Shared::new(0), Mutex::new(()));
        let set = |value| {
            let _guard = lock.lock().unwrap();
            cell.set(value);
        };
        concurrently(|| set(1), || set(2));
    }
}

/// Each thread takes its first lock before the other takes its second.
mod lock_cycle {
    use racefuzz::sync::Mutex;

    use crate::concurrently;

    fn lock_both(first: &Mutex<()>, second: &Mutex<()>) {
        let _first = first.lock().unwrap();
        let _second = second.lock().unwrap();
    }

    #[racefuzz::test]
    fn deadlock() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        concurrently(|| lock_both(&a, &b), || lock_both(&b, &a));
    }

    #[racefuzz::test]
    fn clean() {
        let (a, b) = (Mutex::new(()), Mutex::new(()));
        concurrently(|| lock_both(&a, &b), || lock_both(&a, &b));
    }
}
