//! Races on a shared pointer that end in a memory error.

/// The old settings are replaced and freed after the reader has loaded the pointer to them.
mod replaced_settings {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    use crate::support::concurrently;

    struct Settings(AtomicPtr<u64>);

    impl Settings {
        fn new(value: u64) -> Self {
            Self(AtomicPtr::new(Box::into_raw(Box::new(value))))
        }

        fn read(&self) {
            let current = self.0.load(SeqCst);
            // SAFETY: only if replaced settings are kept until readers are done.
            black_box(unsafe { *current });
        }

        /// Returns the old settings, which a reader may still be using.
        fn replace(&self, value: u64) -> Self {
            Self(AtomicPtr::new(self.0.swap(Box::into_raw(Box::new(value)), SeqCst)))
        }
    }

    impl Drop for Settings {
        fn drop(&mut self) {
            // SAFETY: the pointer came from a box, and only this value frees it.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }

    #[test]
    fn use_after_free() {
        let settings = Settings::new(1);
        concurrently(|| settings.read(), || drop(settings.replace(2)));
    }

    #[test]
    fn clean() {
        let settings = Settings::new(1);
        let mut retired = Vec::new();
        concurrently(|| settings.read(), || retired.push(settings.replace(2)));
    }
}

/// Both threads load the pointer before either clears it, so both free the buffer.
mod closed_twice {
    use std::ptr;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    use crate::support::concurrently;

    fn run(take: fn(&AtomicPtr<u64>) -> *mut u64) {
        let slot = AtomicPtr::new(Box::into_raw(Box::new(7)));
        let close = || {
            let buffer = take(&slot);
            if !buffer.is_null() {
                // SAFETY: only if `take` gives the pointer to one thread; otherwise this is the bug.
                drop(unsafe { Box::from_raw(buffer) });
            }
        };
        concurrently(close, close);
        assert!(slot.into_inner().is_null());
    }

    #[test]
    fn double_free() {
        run(|slot| {
            let buffer = slot.load(SeqCst);
            slot.store(ptr::null_mut(), SeqCst);
            buffer
        });
    }

    #[test]
    fn clean() {
        run(|slot| slot.swap(ptr::null_mut(), SeqCst));
    }
}

/// The pointer is cleared between the check for null and the load that is used.
mod null_pointer {
    use std::ptr;
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    use crate::support::concurrently;

    fn run(read: fn(&AtomicPtr<u64>) -> Option<u64>) {
        let mut value = 7;
        let slot = AtomicPtr::new(&raw mut value);
        concurrently(
            || assert!(matches!(read(&slot), None | Some(7))),
            || slot.store(ptr::null_mut(), SeqCst),
        );
    }

    #[test]
    fn crash() {
        run(|slot| {
            if slot.load(SeqCst).is_null() {
                return None;
            }
            // With debug assertions `*` would check for null and panic; `read` really faults.
            // SAFETY: none; this second load may give null.
            Some(unsafe { slot.load(SeqCst).read() })
        });
    }

    #[test]
    fn clean() {
        run(|slot| {
            let value = slot.load(SeqCst);
            // SAFETY: it is not null, and what it points to outlives both threads.
            (!value.is_null()).then(|| unsafe { value.read() })
        });
    }
}
