//! Runs leave nothing behind on the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use racefuzz::sync::{Arc, Mutex};
use racefuzz::{Strategy, thread};

use crate::runs::config;

/// What the process has allocated and not freed.
static BYTES: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size().cast_signed(), SeqCst);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size().cast_signed(), SeqCst);
        // SAFETY: likewise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Needs the process to itself.
pub fn assert_that_it_stays_flat() {
    const PERIOD: usize = 10_000;
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    static PEAKS: [AtomicIsize; 4] = [const { AtomicIsize::new(0) }; 4];
    racefuzz::thread_local!(static NOTE: String = "kept".into());
    let report = config().strategy(Strategy::Random).runs(3 * PERIOD as u64).run(|| {
        PEAKS[RUNS.fetch_add(1, SeqCst) / PERIOD].fetch_max(BYTES.load(SeqCst), SeqCst);
        let notes = Arc::new(Mutex::new(Vec::new()));
        let theirs = notes.clone();
        thread::spawn(move || {
            theirs.lock().unwrap().push(NOTE.with(String::clone));
            loop {
                thread::park();
            }
        });
        notes.lock().unwrap().push(NOTE.with(String::clone));
    });
    assert!(report.passed(), "{report}");
    let growth = PEAKS[2].load(SeqCst) - PEAKS[1].load(SeqCst);
    assert!(growth < PERIOD as isize, "{growth} bytes in {PERIOD} runs");
}
