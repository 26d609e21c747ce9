//! The wake-up comes after a thread has decided to sleep, and before it can be woken.

/// The flag is set and the notification sent between the waiter's check and its wait.
mod condvar {
    use std::sync::{Condvar, Mutex};

    use crate::support::concurrently;

    fn run(wait: fn(&Mutex<bool>, &Condvar)) {
        let (ready, changed) = (Mutex::new(false), Condvar::new());
        concurrently(
            || wait(&ready, &changed),
            || {
                *ready.lock().unwrap() = true;
                changed.notify_one();
            },
        );
    }

    #[test]
    fn deadlock() {
        run(|ready, changed| {
            while !*ready.lock().unwrap() {
                let guard = ready.lock().unwrap();
                drop(changed.wait(guard).unwrap());
            }
        });
    }

    #[test]
    fn clean() {
        run(|ready, changed| {
            let mut guard = ready.lock().unwrap();
            while !*guard {
                guard = changed.wait(guard).unwrap();
            }
        });
    }
}

/// The event is set between the waiter's check and its registering, so nobody is unparked.
mod park {
    use std::sync::Mutex;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::thread::{self, Thread};

    use crate::support::concurrently;

    #[derive(Default)]
    struct Event {
        is_set: AtomicBool,
        waiter: Mutex<Option<Thread>>,
    }

    impl Event {
        fn set(&self) {
            self.is_set.store(true, SeqCst);
            if let Some(waiter) = self.waiter.lock().unwrap().take() {
                waiter.unpark();
            }
        }

        fn register(&self) {
            *self.waiter.lock().unwrap() = Some(thread::current());
        }
    }

    fn run(wait: fn(&Event)) {
        let event = Event::default();
        concurrently(|| wait(&event), || event.set());
    }

    #[test]
    fn deadlock() {
        run(|event| {
            while !event.is_set.load(SeqCst) {
                event.register();
                thread::park();
            }
        });
    }

    #[test]
    fn clean() {
        run(|event| {
            event.register();
            while !event.is_set.load(SeqCst) {
                thread::park();
            }
        });
    }
}
