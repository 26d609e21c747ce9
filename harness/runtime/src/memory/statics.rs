//! Putting the program's statics back, without copying those that no run writes.
//!
//! libc alone has 60 KiB of them, and copying that is a tenth of a short run. So their pages are
//! write-protected, and only those that have ever faulted are copied. The kernel and other real
//! threads cannot take such a fault, so the protection is lifted before either gets to write.

use std::cell::UnsafeCell;
use std::ops::Range;

use super::saved::Saved;
use crate::arch::layout::PAGE;
use crate::os::sys;

/// A program that writes more pages than this gains little, and would split its mappings finely.
const MAX_WRITTEN: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protection {
    On,
    /// Off until the next reset.
    Lifted,
    /// Off for good. A program that makes system calls has greater costs than the copying.
    Off,
}

struct Statics {
    segments: Vec<Saved>,
    /// What may differ from the snapshot while the protection is on, each with its segment. It has
    /// room for all that it can get, so that the signal handler never allocates.
    written: Vec<(usize, Range<usize>)>,
    protection: Protection,
}

struct Global(UnsafeCell<Statics>);

// SAFETY: one kernel thread uses it, and only while this library is in control.
unsafe impl Sync for Global {}

/// This is kept apart from the runtime's state, since a write may fault while that is borrowed.
static STATICS: Global = Global(UnsafeCell::new(Statics {
    segments: Vec::new(),
    written: Vec::new(),
    protection: Protection::Off,
}));

fn with<T>(action: impl FnOnce(&mut Statics) -> T) -> T {
    // SAFETY: no action nests, and none writes to a protected page, so no handler interrupts one.
    action(unsafe { &mut *STATICS.0.get() })
}

/// The whole pages within a segment. The rest is shared with other memory, and always copied.
fn pages(segment: &Saved) -> Range<usize> {
    let Range { start, end } = segment.range();
    let first = start.next_multiple_of(PAGE).min(end);
    first..(end / PAGE * PAGE).max(first)
}

fn allow_writes(pages: Range<usize>, allowed: bool) -> bool {
    // SAFETY: these are pages of writable segments, and `note_write` handles a fault on one.
    unsafe { sys::set_writable(pages, allowed) }
}

impl Statics {
    fn lift(&mut self, protection: Protection) {
        if self.protection == Protection::On {
            self.segments.iter().for_each(|segment| _ = allow_writes(pages(segment), true));
        }
        if self.protection != Protection::Off {
            self.protection = protection;
        }
    }
}

/// Takes charge of the program's writable segments, as they are now.
pub fn adopt(segments: Vec<Saved>) {
    let written = Vec::with_capacity(MAX_WRITTEN + 2 * segments.len() + 1);
    with(|statics| *statics = Statics { segments, written, protection: Protection::Lifted });
}

/// Makes the segments what they were at [`adopt`].
///
/// # Safety
/// Nothing may be using them.
pub unsafe fn restore() {
    with(|Statics { segments, written, protection }| {
        if *protection == Protection::On {
            for (segment, part) in written.iter() {
                // SAFETY: the caller's promise.
                unsafe { segments[*segment].restore_part(part.clone()) };
            }
            return;
        }
        // SAFETY: the caller's promise.
        segments.iter().for_each(|segment| unsafe { segment.restore() });
        if *protection == Protection::Lifted {
            *protection = Protection::On;
            written.clear();
            for (index, segment) in segments.iter().enumerate() {
                let (all, pages) = (segment.range(), pages(segment));
                let guarded =
                    if allow_writes(pages.clone(), false) { pages } else { all.end..all.end };
                written.extend([(index, all.start..guarded.start), (index, guarded.end..all.end)]);
            }
        }
    });
}

/// Lifts the protection until the next reset, for libc to start a real thread.
pub fn unprotect_for_now() {
    with(|statics| statics.lift(Protection::Lifted));
}

/// Lifts the protection for good, since the kernel may write to any of the statics.
pub fn unprotect() {
    with(|statics| statics.lift(Protection::Off));
}

/// Handles a fault at `address`. True if it was this protection's, and the write can be made again.
pub fn note_write(address: usize) -> bool {
    with(|statics| {
        let segment = statics.segments.iter().position(|segment| pages(segment).contains(&address));
        let page = address / PAGE * PAGE..address / PAGE * PAGE + PAGE;
        let Some(segment) = segment.filter(|_| statics.protection == Protection::On) else {
            return false;
        };
        if statics.written.contains(&(segment, page.clone())) {
            return false;
        }
        statics.written.push((segment, page.clone()));
        if statics.written.len() > MAX_WRITTEN || !allow_writes(page, true) {
            statics.lift(Protection::Off);
        }
        true
    })
}
