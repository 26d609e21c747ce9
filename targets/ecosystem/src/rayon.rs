//! Parallel iterators and joins, on a pool of the test's own and on the global one.

use std::sync::atomic::AtomicU64;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::{Add, atomic_add, racy_add};

fn sum_of_squares(add: Add) {
    let pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let total = AtomicU64::new(0);
    pool.install(|| [1, 2, 3, 4].par_iter().for_each(|n| add(&total, n * n)));
    assert_eq!(total.into_inner(), 30, "an update was lost");
}

#[test]
fn clean() {
    sum_of_squares(atomic_add);
}

#[test]
fn panic_lost_update() {
    sum_of_squares(racy_add);
}

/// The global pool's threads outlive the test.
#[test]
fn clean_global_pool() {
    let (squares, sum) = rayon::join(
        || (1..=4).into_par_iter().map(|n| n * n).collect::<Vec<u32>>(),
        || (1..=4).into_par_iter().sum::<u32>(),
    );
    assert_eq!((squares, sum), (vec![1, 4, 9, 16], 10));
}
