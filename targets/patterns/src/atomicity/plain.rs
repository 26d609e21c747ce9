//! A lost update on plain memory: both threads read the count before either writes it.

use super::Region;
use crate::support::{Plain, concurrently};

fn run(region: Region) {
    let count = Plain::new(0);
    let increment = || {
        let _region = region.enter();
        // SAFETY: only if the region is locked; otherwise this is the race.
        let seen = unsafe { *count.get() };
        // SAFETY: as above.
        unsafe { *count.get() = seen + 1 };
    };
    concurrently(increment, increment);
    assert_eq!(count.into_inner(), 2, "an update was lost");
}

#[test]
fn data_race() {
    run(Region::unguarded());
}

#[test]
fn clean() {
    run(Region::locked());
}
