//! Case 3: the shared error code is cleared between a thread's setting it and reading it back.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let last_error = AtomicU32::new(0);
    concurrently(
        || {
            let _region = region.enter();
            last_error.store(404, SeqCst);
            assert_eq!(last_error.load(SeqCst), 404, "the error was overwritten");
        },
        || {
            let _region = region.enter();
            last_error.store(0, SeqCst);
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
