//! One thread takes a pointer away from under another.

use std::hint::black_box;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use crate::together;

/// Shares a buffer with a thread that frees it, and calls `misuse` if that thread came first.
fn after_closing(misuse: fn(*mut u64)) {
    let buffer = AtomicPtr::new(Box::into_raw(Box::new(7)));
    let closed = Mutex::new(false);
    let close = || {
        // SAFETY: it came from a box, and this is the first free.
        drop(unsafe { Box::from_raw(buffer.load(SeqCst)) });
        *closed.lock().unwrap() = true;
    };
    let linger = || {
        if *closed.lock().unwrap() {
            misuse(buffer.load(SeqCst));
        }
    };
    together(("user", linger), ("closer", close));
}

#[test]
fn use_after_free() {
    // SAFETY: none; this is the bug.
    after_closing(|buffer| _ = black_box(unsafe { *buffer }));
}

#[test]
fn double_free() {
    // SAFETY: none; this is the bug.
    after_closing(|buffer| drop(unsafe { Box::from_raw(buffer) }));
}

#[test]
fn null_pointer() {
    let mut value = 7_u64;
    let slot = AtomicPtr::new(&raw mut value);
    // With debug assertions `*` would check for null and panic; `read` really faults.
    // SAFETY: none; the pointer may have been cleared.
    let read = || _ = black_box(unsafe { slot.load(SeqCst).read() });
    together(("user", read), ("closer", || slot.store(ptr::null_mut(), SeqCst)));
}
