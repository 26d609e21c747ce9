//! Case 7: the range moves on after a reader has loaded its end and before it loads its start.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let (start, end) = (AtomicU32::new(0), AtomicU32::new(5));
    concurrently(
        || {
            let _region = region.enter();
            let end = end.load(SeqCst);
            let start = start.load(SeqCst);
            assert!(start <= end, "the range {start}..{end} runs backwards");
        },
        || {
            let _region = region.enter();
            end.store(15, SeqCst);
            start.store(10, SeqCst);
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
