//! A receiver takes the end of a channel to mean that the sender's work is done.
//!
//! `std`'s unbounded channel notices that it is disconnected with a `Relaxed` load, so unlike a
//! message that orders nothing. This is the test `add_permits` of async-lock 3.5.0, reduced. The same
//! was reported of crossbeam-channel, which `std`'s channel comes from, in its issue 838.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use crate::support::both;

fn count_until_the_end(sends: bool) {
    let (count, (sender, receiver)) = (&AtomicU32::new(0), mpsc::channel());
    both(
        move || {
            count.fetch_add(1, Relaxed);
            if sends {
                sender.send(()).unwrap();
            }
        },
        move || {
            _ = receiver.recv();
            assert_eq!(count.load(Relaxed), 1);
        },
    );
}

#[test]
fn panic() {
    count_until_the_end(false);
}

#[test]
fn clean() {
    count_until_the_end(true);
}
