//! What the program maps by itself.

use super::call::Call;
use super::{barriers, isolation, limits};
use crate::arch::MAP_LOW;
use crate::arch::layout::{MAPPINGS, PAGE};
use crate::os::sys::error;
use crate::state::with;

/// Serves a call about mappings, which is no step. None for any other.
pub fn serve(call: &Call) -> Option<isize> {
    const FIXED: i32 = libc::MAP_FIXED | libc::MAP_FIXED_NOREPLACE | MAP_LOW;
    limits::check_mapping(call);
    match call.number {
        libc::SYS_mmap if call.int(3) & FIXED == 0 => {
            Some(place(call.args[1], |address| call.with(0, address)))
        }
        libc::SYS_mremap
            if call.int(3) == libc::MREMAP_MAYMOVE && MAPPINGS.contains(&call.args[0]) =>
        {
            let flags = (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED) as usize;
            Some(place(call.args[2], |address| call.with(3, flags).with(4, address)))
        }
        // To grow in place would take addresses that are still to be handed out.
        libc::SYS_mremap if call.int(3) == 0 && call.args[2] > call.args[1] => {
            Some(error(libc::ENOMEM))
        }
        libc::SYS_mmap
        | libc::SYS_mremap
        | libc::SYS_munmap
        | libc::SYS_mprotect
        | libc::SYS_madvise
        | libc::SYS_msync => {
            // Code that is mapped from a file is a library, which the loader remembers.
            let is_code = call.number == libc::SYS_mmap && call.int(2) & libc::PROT_EXEC != 0;
            let handed_out =
                MAPPINGS.start..MAPPINGS.start + with(|runtime| runtime.process.mapped);
            if is_code || !handed_out.contains(&call.args[0]) {
                isolation::isolate();
            }
            // To take away the right to write interrupts every core, which serves some programs as
            // a fence.
            if call.number == libc::SYS_mprotect && call.int(2) & libc::PROT_WRITE == 0 {
                barriers::fence_all_threads(call);
            }
            Some(call.perform())
        }
        _ => None,
    }
}

/// Makes the call that `at` gives for an address that depends on the run alone.
fn place(size: usize, at: impl FnOnce(usize) -> Call) -> isize {
    let size = size.min(MAPPINGS.len()).next_multiple_of(PAGE);
    let address = MAPPINGS.start + with(|runtime| runtime.process.mapped);
    if address + size > MAPPINGS.end {
        return error(libc::ENOMEM);
    }
    let result = at(address).perform();
    if result > 0 {
        with(|runtime| runtime.process.mapped += size);
    }
    result
}
