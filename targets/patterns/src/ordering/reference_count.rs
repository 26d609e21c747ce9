//! A hand-made `Arc`. One thread reads the value and lets go; the other lets go last and frees it.
//! Only an `Acquire` fence orders that free after the read.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicUsize, fence};

use crate::support::concurrently;

struct Shared {
    owners: AtomicUsize,
    value: u64,
}

struct Handle<const FENCED: bool>(NonNull<Shared>);

// SAFETY: the count is atomic, and the value is never written.
unsafe impl<const FENCED: bool> Send for Handle<FENCED> {}

impl<const FENCED: bool> Handle<FENCED> {
    fn pair(value: u64) -> (Self, Self) {
        let shared = Box::new(Shared { owners: AtomicUsize::new(2), value });
        let shared = NonNull::from(Box::leak(shared));
        (Self(shared), Self(shared))
    }

    fn shared(&self) -> &Shared {
        // SAFETY: this handle is one of the owners, so the block is alive.
        unsafe { self.0.as_ref() }
    }
}

impl<const FENCED: bool> Drop for Handle<FENCED> {
    fn drop(&mut self) {
        if self.shared().owners.fetch_sub(1, Release) == 1 {
            if FENCED {
                fence(Acquire);
            }
            // SAFETY: this was the last owner, but only the fence orders the others' reads first.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}

fn run<const FENCED: bool>() {
    let (first, second) = Handle::<FENCED>::pair(42);
    let read_and_drop = |handle: Handle<FENCED>| assert_eq!(handle.shared().value, 42);
    concurrently(|| read_and_drop(first), || read_and_drop(second));
}

#[test]
fn data_race() {
    run::<false>();
}

#[test]
fn clean() {
    run::<true>();
}
