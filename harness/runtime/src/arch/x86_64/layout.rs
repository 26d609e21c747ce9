//! Where the program's memory lies.
//!
//! Programs hash and compare addresses, so each must be the same in every process, whatever its
//! environment. These ranges are far from any that the kernel picks by itself.

use std::ops::Range;

const GIB: usize = 1 << 30;

/// Blocks allocated before the snapshot. Their number depends on the environment.
pub const BOOT_HEAP: Range<usize> = 0x1000_0000_0000..0x1000_0000_0000 + 4 * GIB;

/// Blocks allocated in a run.
pub const RUN_HEAP: Range<usize> = BOOT_HEAP.end..BOOT_HEAP.end + 16 * GIB;

/// Both heaps.
pub const HEAP: Range<usize> = BOOT_HEAP.start..RUN_HEAP.end;

/// The least alignment of a block, and the bytes for each shadow byte.
pub const GRANULE: usize = 16;

/// A byte for each granule of the heap, which says whether it is freed.
pub const SHADOW: usize = 0x1100_0000_0000;

/// Enough for the heap, and a power of two, so that any address can be masked into it.
pub const SHADOW_SIZE: usize = 2 * GIB;

/// What the program maps by itself.
pub const MAPPINGS: Range<usize> = 0x1200_0000_0000..0x2000_0000_0000;

/// A slot for each thread, with its stack and its thread-locals.
pub const SLOTS: usize = 0x2000_0000_0000;

/// The size and alignment of a slot.
pub const SLOT_SIZE: usize = 1 << crate::hot::REGION_BITS;

/// How much of the stack below its pointer a function may use.
pub const RED_ZONE: usize = 128;

/// The size of a page.
pub const PAGE: usize = 4096;

/// Whether two addresses lie in the same slot.
pub fn same_slot(a: usize, b: usize) -> bool {
    a ^ b < SLOT_SIZE
}
