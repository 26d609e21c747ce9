//! A work-stealing deque after Chase and Lev, whose owner pops without a fence. The thief misses
//! that the owner has lowered `bottom`, and steals both items. The owner misses that `top` has
//! risen, and takes the second item too.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicIsize, AtomicU32, fence};

use crate::support::both;

const CAPACITY: usize = 4;

#[derive(Default)]
struct Deque {
    top: AtomicIsize,
    bottom: AtomicIsize,
    slots: [AtomicU32; CAPACITY],
    has_fence: bool,
}

impl Deque {
    fn slot(&self, index: isize) -> &AtomicU32 {
        &self.slots[index as usize % CAPACITY]
    }

    fn push(&self, item: u32) {
        let bottom = self.bottom.load(Relaxed);
        self.slot(bottom).store(item, Relaxed);
        self.bottom.store(bottom + 1, Release);
    }

    fn pop(&self) -> Option<u32> {
        let bottom = self.bottom.load(Relaxed) - 1;
        self.bottom.store(bottom, Release);
        if self.has_fence {
            fence(SeqCst);
        }
        let top = self.top.load(Acquire);
        if top < bottom {
            return Some(self.slot(bottom).load(Relaxed));
        }
        // The owner competes with the thieves for the last item.
        let item = if top == bottom { self.claim(top) } else { None };
        self.bottom.store(bottom + 1, Release);
        item
    }

    fn steal(&self) -> Option<u32> {
        let top = self.top.load(Acquire);
        fence(SeqCst);
        if top < self.bottom.load(Acquire) { self.claim(top) } else { None }
    }

    fn claim(&self, top: isize) -> Option<u32> {
        let item = self.slot(top).load(Relaxed);
        self.top.compare_exchange(top, top + 1, SeqCst, Relaxed).ok().map(|_| item)
    }
}

fn run(has_fence: bool) {
    let deque = Deque { has_fence, ..Deque::default() };
    deque.push(1);
    deque.push(2);
    let (popped, stolen) = both(|| deque.pop(), || [deque.steal(), deque.steal()]);
    assert!(popped.is_none() || !stolen.contains(&popped), "{popped:?} was taken twice");
}

#[test]
fn panic() {
    run(false);
}

#[test]
fn clean() {
    run(true);
}
