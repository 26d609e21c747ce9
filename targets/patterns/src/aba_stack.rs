//! A lock-free stack of slot numbers. One thread reads the top, A, and its successor, B. Another
//! pops both and pushes A back. The first thread's exchange still succeeds, and makes B the top
//! although it is in use.

use std::iter;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::support::concurrently;

const SLOTS: usize = 3;
const END: u32 = u32::MAX;

struct Stack {
    /// The top slot in the low half, and a version in the high half.
    head: AtomicU64,
    next: [AtomicU32; SLOTS],
    /// Whether each change advances the version, which is the fix.
    versioned: bool,
}

impl Stack {
    fn full(versioned: bool) -> Self {
        Self { head: AtomicU64::new(0), next: [1, 2, END].map(AtomicU32::new), versioned }
    }

    fn pop(&self) -> Option<u32> {
        loop {
            let head = self.head.load(SeqCst);
            let top = head as u32;
            if top == END {
                return None;
            }
            let next = self.next[top as usize].load(SeqCst);
            if self.try_set_top(head, next) {
                return Some(top);
            }
        }
    }

    fn push(&self, slot: u32) {
        loop {
            let head = self.head.load(SeqCst);
            self.next[slot as usize].store(head as u32, SeqCst);
            if self.try_set_top(head, slot) {
                return;
            }
        }
    }

    fn try_set_top(&self, head: u64, top: u32) -> bool {
        let version = (head >> 32) + u64::from(self.versioned);
        self.head.compare_exchange(head, version << 32 | u64::from(top), SeqCst, SeqCst).is_ok()
    }
}

fn run(stack: Stack) {
    let (mut first, mut second) = (None, None);
    concurrently(
        || first = stack.pop(),
        || {
            let borrowed = stack.pop().unwrap();
            second = stack.pop();
            stack.push(borrowed);
        },
    );
    let free = iter::from_fn(|| stack.pop()).take(SLOTS);
    let mut slots: Vec<_> = free.chain(first).chain(second).collect();
    slots.sort_unstable();
    assert_eq!(slots, [0, 1, 2], "each slot must have one owner");
}

#[test]
fn panic() {
    run(Stack::full(false));
}

#[test]
fn clean() {
    run(Stack::full(true));
}
