//! What a logged run needs of this library: the values in the program's memory.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::log::Inspector;

use crate::arch::layout::{HEAP, MAPPINGS, PAGE};
use crate::debugger;
use crate::os::sys;

/// Pages that have been read in this run, by their low bits. Only mappings come and go within a
/// run.
static READABLE: [AtomicUsize; 64] = [const { AtomicUsize::new(usize::MAX) }; 64];

/// The inspector for a run that is about to begin.
pub fn new() -> Inspector {
    READABLE.iter().for_each(|page| page.store(usize::MAX, Relaxed));
    Inspector { peek, attend: debugger::attend }
}

/// Reads a value, if its address is readable. The program may be about to follow a wild pointer,
/// and that must crash the program and not this library.
fn peek(address: u64, size: u32) -> Option<u64> {
    let (address, size) = (address as usize, (size as usize).min(size_of::<u64>()));
    let (page, last) = (address / PAGE, address.checked_add(size)? - 1);
    let known = &READABLE[page % READABLE.len()];
    let mut bytes = [0; size_of::<u64>()];
    if last / PAGE == page && (HEAP.contains(&address) || known.load(Relaxed) == page) {
        // SAFETY: the whole heap is mapped, and so is a page that has been read in this run.
        bytes[..size].copy_from_slice(unsafe { sys::bytes(address..address + size) });
        return Some(u64::from_le_bytes(bytes));
    }
    if !sys::try_read(address, &mut bytes[..size]) {
        return None;
    }
    if !MAPPINGS.contains(&address) {
        known.store(page, Relaxed);
    }
    Some(u64::from_le_bytes(bytes))
}
