//! Case 1: the sample count is reset between the check that it is not zero and the division by it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let samples = AtomicU32::new(4);
    concurrently(
        || {
            let _region = region.enter();
            if samples.load(SeqCst) != 0 {
                let mean = 100 / samples.load(SeqCst);
                assert_eq!(mean, 25);
            }
        },
        || {
            let _region = region.enter();
            samples.store(0, SeqCst);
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
