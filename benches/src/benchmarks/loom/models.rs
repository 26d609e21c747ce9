// Tests as loom's users write them. The includer supplies `use loom as rt;`, or racefuzz.

use std::collections::VecDeque;

use rt::cell::UnsafeCell;
use rt::sync::atomic::AtomicUsize;
use rt::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use rt::sync::{Arc, Condvar, Mutex};
use rt::thread;

pub const MODELS: [(&str, fn()); 3] =
    [("bounded_channel", bounded_channel), ("ring_buffer", ring_buffer), ("stack", stack)];

/// Two producers send through a channel of a mutex and two condition variables.
fn bounded_channel() {
    const CAPACITY: usize = 2;
    const ITEMS: [usize; 2] = [2, 1];
    let channel = Arc::new((Mutex::new(VecDeque::new()), Condvar::new(), Condvar::new()));
    let producers = [0, 1].map(|id| {
        let channel = Arc::clone(&channel);
        thread::spawn(move || {
            let (queue, not_full, not_empty) = &*channel;
            for item in 0..ITEMS[id] {
                let mut queue = queue.lock().unwrap();
                while queue.len() == CAPACITY {
                    queue = not_full.wait(queue).unwrap();
                }
                queue.push_back((id, item));
                not_empty.notify_one();
            }
        })
    });
    let (queue, not_full, not_empty) = &*channel;
    let mut next = [0, 0];
    for _ in 0..ITEMS[0] + ITEMS[1] {
        let mut queue = queue.lock().unwrap();
        while queue.is_empty() {
            queue = not_empty.wait(queue).unwrap();
        }
        let (id, item) = queue.pop_front().unwrap();
        not_full.notify_all();
        assert_eq!(item, next[id]);
        next[id] += 1;
    }
    producers.into_iter().for_each(|producer| producer.join().unwrap());
}

/// A wait-free ring buffer for one producer and one consumer.
struct Ring {
    head: AtomicUsize,
    tail: AtomicUsize,
    slots: [UnsafeCell<usize>; 2],
}

// SAFETY: `head` and `tail` give each slot to one side at a time, which is what the test checks.
unsafe impl Sync for Ring {}

impl Ring {
    fn try_push(&self, item: usize) -> bool {
        let tail = self.tail.load(Relaxed);
        let has_room = tail - self.head.load(Acquire) < self.slots.len();
        if has_room {
            // SAFETY: the consumer has finished with this slot.
            self.slots[tail % self.slots.len()].with_mut(|slot| unsafe { *slot = item });
            self.tail.store(tail + 1, Release);
        }
        has_room
    }

    fn try_pop(&self) -> Option<usize> {
        let head = self.head.load(Relaxed);
        (head != self.tail.load(Acquire)).then(|| {
            // SAFETY: the producer has published this slot.
            let item = self.slots[head % self.slots.len()].with(|slot| unsafe { *slot });
            self.head.store(head + 1, Release);
            item
        })
    }
}

/// Whatever the ring has accepted comes out of it, in order.
fn ring_buffer() {
    const TRIES: usize = 3;
    let (head, tail) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let ring = Arc::new(Ring { head, tail, slots: [0, 0].map(UnsafeCell::new) });
    let (sender, receiver) = (Arc::clone(&ring), Arc::clone(&ring));
    let producer =
        thread::spawn(move || Vec::from_iter((0..TRIES).filter(|&item| sender.try_push(item))));
    let consumer =
        thread::spawn(move || Vec::from_iter((0..TRIES).filter_map(|_| receiver.try_pop())));
    let (sent, mut received) = (producer.join().unwrap(), consumer.join().unwrap());
    received.extend(std::iter::from_fn(|| ring.try_pop()));
    assert_eq!(received, sent);
}

/// Treiber's stack, whose nodes are indices and are never reused.
struct Stack {
    top: AtomicUsize,
    next: [UnsafeCell<usize>; 4],
}

// SAFETY: a node's link is written only before the node is published.
unsafe impl Sync for Stack {}

impl Stack {
    const EMPTY: usize = usize::MAX;

    fn push(&self, node: usize) {
        let mut top = self.top.load(Relaxed);
        loop {
            // SAFETY: no other thread can reach the node yet.
            self.next[node].with_mut(|next| unsafe { *next = top });
            match self.top.compare_exchange(top, node, Release, Relaxed) {
                Ok(_) => return,
                Err(found) => top = found,
            }
        }
    }

    fn pop(&self) -> Option<usize> {
        let mut top = self.top.load(Acquire);
        while top != Self::EMPTY {
            // SAFETY: the node has been published.
            let next = self.next[top].with(|next| unsafe { *next });
            match self.top.compare_exchange(top, next, Acquire, Acquire) {
                Ok(_) => return Some(top),
                Err(found) => top = found,
            }
        }
        None
    }
}

/// Two threads each push and pop twice, and each node is popped once.
fn stack() {
    let next = [Stack::EMPTY; 4].map(UnsafeCell::new);
    let stack = Arc::new(Stack { top: AtomicUsize::new(Stack::EMPTY), next });
    let work = |stack: &Stack, nodes: [usize; 2]| {
        nodes.map(|node| {
            stack.push(node);
            stack.pop().unwrap()
        })
    };
    let theirs = Arc::clone(&stack);
    let other = thread::spawn(move || work(&theirs, [2, 3]));
    let mut popped = [work(&stack, [0, 1]), other.join().unwrap()].concat();
    popped.sort_unstable();
    assert_eq!(popped, [0, 1, 2, 3]);
}
