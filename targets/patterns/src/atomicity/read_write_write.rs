//! Case 4: a deposit comes between a withdrawal's load and its store, and is lost.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::Region;
use crate::support::concurrently;

fn run(region: Region) {
    let balance = AtomicU32::new(100);
    concurrently(
        || {
            let _region = region.enter();
            let seen = balance.load(SeqCst);
            balance.store(seen - 30, SeqCst);
        },
        || {
            let _region = region.enter();
            balance.fetch_add(50, SeqCst);
        },
    );
    assert_eq!(balance.into_inner(), 120, "the deposit was lost");
}

#[test]
fn panic() {
    run(Region::unguarded());
}

#[test]
fn clean() {
    run(Region::locked());
}
