//! Putting memory back as it was.

use std::ops::Range;

use crate::os::sys;

/// A copy of some memory.
pub struct Saved {
    address: usize,
    copy: Box<[u8]>,
}

impl Saved {
    /// # Safety
    /// `range` must stay mapped and writable for as long as the copy lives.
    pub unsafe fn new(range: Range<usize>) -> Self {
        // SAFETY: the caller's promise.
        Self { address: range.start, copy: Box::from(&*unsafe { sys::bytes(range) }) }
    }

    pub fn range(&self) -> Range<usize> {
        self.address..self.address + self.copy.len()
    }

    /// # Safety
    /// Nothing may be using the memory.
    pub unsafe fn restore(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.restore_part(self.range()) }
    }

    /// # Safety
    /// Nothing may be using `part`.
    pub unsafe fn restore_part(&self, part: Range<usize>) {
        let copy = &self.copy[part.start - self.address..part.end - self.address];
        // SAFETY: it lies within the saved range, and so the promises here and to `new` hold.
        unsafe { sys::bytes(part) }.copy_from_slice(copy);
    }
}
