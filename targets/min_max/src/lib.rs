//! Bugs that go through `fetch_min` and `fetch_max`, for which the compiler emits no hook by itself.
//!
//! They have a crate of their own so that no other target depends on how those two are handled.

#![cfg(test)]

/// The reader sees the raised mark and reads the entry, but a `Relaxed` mark publishes nothing.
mod high_water_mark {
    use std::cell::UnsafeCell;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
    use std::thread;

    #[derive(Default)]
    struct Log {
        entry: UnsafeCell<u64>,
        written: AtomicUsize,
    }

    // SAFETY: `entry` is written once, before `written` is raised, and read only after that.
    unsafe impl Sync for Log {}

    impl Log {
        fn write(&self, entry: u64, ordering: Ordering) {
            // SAFETY: nobody reads until the mark is raised.
            unsafe { *self.entry.get() = entry };
            self.written.fetch_max(1, ordering);
        }

        fn read(&self, ordering: Ordering) -> Option<u64> {
            // SAFETY: only if `write` releases and this load acquires.
            (self.written.load(ordering) > 0).then(|| unsafe { *self.entry.get() })
        }
    }

    fn run(raise: Ordering, load: Ordering) {
        let log = Log::default();
        thread::scope(|scope| {
            scope.spawn(|| log.write(42, raise));
            scope.spawn(|| assert!(matches!(log.read(load), None | Some(42))));
        });
    }

    #[test]
    fn data_race() {
        run(Relaxed, Relaxed);
    }

    #[test]
    fn clean() {
        run(Release, Acquire);
    }
}

/// Both bidders check the best price before either lowers it, so both believe that they lead.
mod lowest_bid {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use std::thread;

    fn run(undercuts: fn(&AtomicU32, u32) -> bool) {
        let best = AtomicU32::new(100);
        let leads = thread::scope(|scope| {
            let bidders = [(); 2].map(|()| scope.spawn(|| undercuts(&best, 90)));
            bidders.map(|bidder| bidder.join().unwrap())
        });
        assert_ne!(leads[0], leads[1], "exactly one of two equal bids leads");
    }

    #[test]
    fn panic() {
        run(|best, bid| {
            let leads = bid < best.load(SeqCst);
            if leads {
                best.fetch_min(bid, SeqCst);
            }
            leads
        });
    }

    #[test]
    fn clean() {
        run(|best, bid| bid < best.fetch_min(bid, SeqCst));
    }
}
