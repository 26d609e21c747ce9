//! A message is passed again and again, and only a late one matters.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};
use std::thread;

use crate::support::both;

fn pass_messages(count: u32, checked: u32, [store, load]: [Ordering; 2]) {
    let [data, sent, taken] = [0; 3].map(AtomicU32::new);
    let wait = |atomic: &AtomicU32, number, order| {
        while atomic.load(order) != number {
            thread::yield_now();
        }
    };
    both(
        || {
            for number in 1..=count {
                data.store(number, Relaxed);
                sent.store(number, store);
                wait(&taken, number, Acquire);
            }
        },
        || {
            let receive = |number| {
                wait(&sent, number, load);
                let message = data.load(Relaxed);
                taken.store(number, Release);
                message
            };
            let messages: Vec<_> = (1..=count).map(receive).collect();
            assert_eq!(messages[checked as usize - 1], checked);
        },
    );
}

#[test]
fn panic() {
    pass_messages(8, 6, [Relaxed, Relaxed]);
}

#[test]
fn clean() {
    pass_messages(1, 1, [Release, Acquire]);
}
