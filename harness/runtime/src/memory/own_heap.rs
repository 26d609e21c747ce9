//! This library's own allocator. libc's would not do: its state is reset with the program's.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::ptr::null_mut;

use dlmalloc::Dlmalloc;

use crate::arch::layout::PAGE;
use crate::os::sys;

struct Pages;

// SAFETY: `alloc` returns fresh zeroed mappings, and nothing is ever given back.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        sys::map(0, size).map_or((null_mut(), 0, 0), |address| (address as *mut u8, size, 0))
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE
    }
}

struct OwnHeap(UnsafeCell<Dlmalloc<Pages>>);

// SAFETY: this library allocates only while it is in control, and then one kernel thread runs.
unsafe impl Sync for OwnHeap {}

// SAFETY: each call is passed on to dlmalloc, and no two overlap.
unsafe impl GlobalAlloc for OwnHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { (*self.0.get()).malloc(layout.size(), layout.align()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { (*self.0.get()).free(block, layout.size(), layout.align()) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { (*self.0.get()).realloc(block, layout.size(), layout.align(), size) }
    }
}

#[global_allocator]
static OWN_HEAP: OwnHeap = OwnHeap(UnsafeCell::new(Dlmalloc::new_with_allocator(Pages)));
