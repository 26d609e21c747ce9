//! What a logged run needs of this library: the values in the program's memory.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::log::Inspector;

use super::debugger;
use crate::layout::{HEAP, MAPPINGS, PAGE};
use crate::sys;

/// Pages that have been read in this run, by their low bits. Only mappings come and go within one.
static READABLE: [AtomicUsize; 64] = [const { AtomicUsize::new(usize::MAX) }; 64];

/// The inspector for a run that is about to begin.
pub fn new() -> Inspector {
    READABLE.iter().for_each(|page| page.store(usize::MAX, Relaxed));
    Inspector { peek, attend: debugger::attend }
}

/// The program may be about to follow a wild pointer, and must be the one to crash of it.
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
    let (to, from) = ([bytes.as_mut_ptr() as usize, size], [address, size]);
    // SAFETY: the kernel writes at most `size` bytes, and checks the program's address.
    let copied = unsafe {
        let process = sys::process_id() as usize;
        let vectors = [process, to.as_ptr() as usize, 1, from.as_ptr() as usize, 1, 0];
        sys::syscall(libc::SYS_process_vm_readv, vectors)
    };
    if copied != size as isize {
        return None;
    }
    if !MAPPINGS.contains(&address) {
        known.store(page, Relaxed);
    }
    Some(u64::from_le_bytes(bytes))
}
