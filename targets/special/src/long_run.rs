//! A bug that comes after more events than a trace keeps.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::thread;

/// A data race, since the flag orders nothing.
#[test]
fn races_after_a_long_set_up() {
    thread::spawn(|| {}).join().unwrap();
    let mut table = vec![0_usize; 1000];
    (0..520_000).for_each(|index| black_box(&mut table)[index % 1000] = index);

    let (first, ready) = (AtomicPtr::new(table.as_mut_ptr()), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            // SAFETY: only if the flag were released and acquired.
            unsafe { *first.load(Relaxed) = 1 };
            ready.store(true, Relaxed);
        });
        while !ready.load(Relaxed) {
            thread::yield_now();
        }
        // SAFETY: as above.
        black_box(unsafe { *first.load(Relaxed) });
    });
}
