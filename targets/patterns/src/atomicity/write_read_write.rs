//! Case 2: a reader sees the descriptor after the old log is closed and before the new one is open.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    const CLOSED: u32 = 0;
    let descriptor = AtomicU32::new(3);
    concurrently(
        || {
            let _region = region.enter();
            descriptor.store(CLOSED, SeqCst);
            descriptor.store(4, SeqCst);
        },
        || {
            let _region = region.enter();
            assert_ne!(descriptor.load(SeqCst), CLOSED, "logging to a closed file");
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
