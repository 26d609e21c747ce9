//! Two threads count to two.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::together;

fn count_with(increment: fn(&AtomicU32)) {
    let count = AtomicU32::new(0);
    let add_one = || _ = count.fetch_add(1, SeqCst);
    together(("slow", || increment(&count)), ("quick", add_one));
    assert_eq!(count.into_inner(), 2, "an update was lost");
}

#[test]
fn loses_an_update() {
    count_with(|count| {
        let stale = count.load(SeqCst);
        count.store(stale + 1, SeqCst);
    });
}

/// The other thread can come between the load and the exchange, but that does no harm.
#[test]
fn retries() {
    count_with(|count| {
        let mut seen = count.load(SeqCst);
        while let Err(newer) = count.compare_exchange(seen, seen + 1, SeqCst, SeqCst) {
            seen = newer;
        }
    });
}

#[test]
fn forgets_to_count() {
    count_with(|_| {});
}
