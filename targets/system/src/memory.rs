//! Memory that the test maps by itself.

use std::ptr::null_mut;

use crate::twice;

/// A new page of zeros.
fn map() -> usize {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: this replaces no mapping.
    unsafe { libc::mmap(null_mut(), 4096, access, flags, -1, 0) as usize }
}

#[test]
fn data_race() {
    let page = map();
    // SAFETY: none; this is the bug.
    twice(|| unsafe { *(page as *mut u32) += 1 });
}

#[test]
fn clean() {
    // SAFETY: each thread has a mapping of its own.
    twice(|| unsafe {
        let page = map() as *mut u8;
        *page += 1;
        let grown = libc::mremap(page.cast(), 4096, 1 << 20, libc::MREMAP_MAYMOVE);
        assert_eq!(*grown.cast::<u8>(), 1);
        libc::munmap(grown, 1 << 20);
    });
}
