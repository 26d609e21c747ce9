//! Tests on popular concurrency crates. A test's name is its expected result.
//!
//! Each `panic_lost_update` fails when two threads both read a total before either writes it.

#![cfg(test)]

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

mod crossbeam_channel;
mod dashmap;
mod parking_lot;
mod rayon;
mod tokio;

/// A way to add to a total.
type Add = fn(&AtomicU64, u64);

fn atomic_add(total: &AtomicU64, amount: u64) {
    total.fetch_add(amount, SeqCst);
}

fn racy_add(total: &AtomicU64, amount: u64) {
    let seen = total.load(SeqCst);
    total.store(seen + amount, SeqCst);
}
