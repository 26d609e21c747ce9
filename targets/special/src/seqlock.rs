//! A sequence lock: readers race with the writer by design, and throw torn values away.

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, fence};
use std::thread;

#[derive(Default)]
struct SeqLock {
    /// Odd while a write is under way.
    sequence: AtomicUsize,
    halves: [UnsafeCell<u64>; 2],
}

// SAFETY: there is one writer, and readers use only what the sequence number shows to be whole.
unsafe impl Sync for SeqLock {}

impl SeqLock {
    fn write(&self, value: u64) {
        self.sequence.fetch_add(1, Relaxed);
        fence(Release);
        for half in &self.halves {
            // SAFETY: formally a race with `try_read`, which is why it is volatile.
            unsafe { half.get().write_volatile(value) };
        }
        self.sequence.fetch_add(1, Release);
    }

    fn try_read(&self) -> Option<[u64; 2]> {
        let before = self.sequence.load(Acquire);
        // SAFETY: formally a race with `write`, which is why it is volatile.
        let halves = self.halves.each_ref().map(|half| unsafe { half.get().read_volatile() });
        fence(Acquire);
        (before.is_multiple_of(2) && before == self.sequence.load(Relaxed)).then_some(halves)
    }
}

/// A data-race warning, and no finding.
#[test]
fn volatile_race_is_a_warning() {
    let lock = SeqLock::default();
    thread::scope(|scope| {
        scope.spawn(|| lock.write(7));
        scope.spawn(|| assert!(matches!(lock.try_read(), None | Some([0, 0] | [7, 7]))));
    });
}
