//! Case 6: a reader loads both fields after the length has grown and before the capacity has.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let (length, capacity) = (AtomicU32::new(4), AtomicU32::new(4));
    concurrently(
        || {
            let _region = region.enter();
            length.store(8, SeqCst);
            capacity.store(8, SeqCst);
        },
        || {
            let _region = region.enter();
            let length = length.load(SeqCst);
            let capacity = capacity.load(SeqCst);
            assert!(length <= capacity, "{length} items in room for {capacity}");
        },
    );
}

#[test]
fn panic() {
    run(Region::unguarded());
}

#[test]
fn clean() {
    run(Region::locked());
}
