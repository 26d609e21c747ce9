//! Case 5: one resize comes between the two stores of another, leaving half of each.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let (width, height) = (AtomicU32::new(0), AtomicU32::new(0));
    concurrently(
        || {
            let _region = region.enter();
            width.store(1, SeqCst);
            height.store(1, SeqCst);
        },
        || {
            let _region = region.enter();
            width.store(2, SeqCst);
            height.store(2, SeqCst);
        },
    );
    assert_eq!(width.into_inner(), height.into_inner(), "no longer a square");
}

#[test]
fn panic() {
    run(Region::unguarded());
}

#[test]
fn clean() {
    run(Region::locked());
}
