//! The program's heap: an arena in which freed memory stays freed, so that a use of it shows.
//!
//! Each block has a header that says who allocated and who freed it. A shadow byte for each granule
//! says whether it is freed. Memory beyond `top` is all zeros, so what a program finds in a new
//! block never depends on an earlier run.

use std::collections::VecDeque;
use std::ops::Range;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::symbols::Statement;
use rustc_hash::FxHashMap;

use crate::arch::layout::{BOOT_HEAP, GRANULE, HEAP, RUN_HEAP, SHADOW, SHADOW_SIZE};
use crate::os::sys;

/// Past this many freed bytes, the oldest blocks are used again.
const QUARANTINE: usize = 128 << 20;

/// The first so many bytes that a run frees are never used again, however much it frees afterwards.
const KEPT_FOR_GOOD: usize = 32 << 20;

/// Shadow values. Anything not freed has 0.
const FREED_FIRST: u8 = 1;
const FREED_REST: u8 = 2;

/// A thread at a statement.
pub type Author = (ActorId, Statement);

#[repr(C, align(16))]
struct Header {
    allocated_by: Author,
    freed_by: Author,
    /// A multiple of the granule.
    capacity: usize,
    /// The block's address, inverted, to tell a header from other bytes.
    seal: usize,
}

const HEADER: usize = size_of::<Header>();

/// A block that `malloc` has returned in this run, or before the snapshot.
#[derive(Clone, Copy)]
pub struct Block(usize);

impl Block {
    pub fn address(self) -> usize {
        self.0
    }

    pub fn capacity(self) -> usize {
        self.header().capacity
    }

    fn header<'a>(self) -> &'a mut Header {
        // SAFETY: a block lies in the arena after its header, and each reference is used at once.
        unsafe { &mut *((self.0 - HEADER) as *mut Header) }
    }

    fn memory(self) -> Range<usize> {
        self.0..self.0 + self.capacity()
    }

    /// An operation on the whole block.
    pub fn op(self, kind: OpKind, statement: Statement) -> Op {
        let size = self.capacity().try_into().unwrap_or(u32::MAX);
        Op { kind, statement, address: self.0 as u64, size }
    }

    /// The steps that allocated and freed the block.
    pub fn history(self) -> (Step, Step) {
        let step = |(thread, statement), kind| (thread, self.op(kind, statement));
        (
            step(self.header().allocated_by, OpKind::Reuse),
            step(self.header().freed_by, OpKind::Free),
        )
    }
}

/// The shadow of some of the heap.
pub fn shadow_of(memory: Range<usize>) -> Range<usize> {
    let shadow = |address: usize| SHADOW + (address - HEAP.start) / GRANULE;
    shadow(memory.start)..shadow(memory.end)
}

fn shadow_at(address: usize) -> u8 {
    if !HEAP.contains(&address) {
        return 0;
    }
    // SAFETY: the shadow of the whole heap is mapped.
    unsafe { *(shadow_of(address..address).start as *const u8) }
}

/// Whether an access to `size` bytes at `address` begins or ends in freed memory.
#[inline(always)]
pub fn is_freed(address: usize, size: usize) -> bool {
    shadow_at(address) != 0 || size > GRANULE && shadow_at(address.wrapping_add(size - 1)) != 0
}

/// The freed block in which an access to `size` bytes at `address` begins or ends.
pub fn freed_block(address: usize, size: usize) -> Option<Block> {
    let inside = [address, address.wrapping_add(size.max(1) - 1)];
    let mut granule = inside.into_iter().find(|&end| shadow_at(end) != 0)? / GRANULE * GRANULE;
    while shadow_at(granule) == FREED_REST {
        granule -= GRANULE;
    }
    Some(Block(granule))
}

/// The block that begins at `address`, freed or not.
pub fn block_at(address: usize) -> Option<Block> {
    let plausible =
        address.is_multiple_of(GRANULE) && (HEAP.start + HEADER..HEAP.end).contains(&address);
    (plausible && Block(address).header().seal == !address).then_some(Block(address))
}

pub struct Heap {
    /// What has been handed out of the current part of the arena.
    used: Range<usize>,
    limit: usize,
    /// Freed blocks, oldest first, and their total size.
    quarantine: VecDeque<Block>,
    quarantined: usize,
    /// The size of the freed blocks that have been kept for good.
    kept: usize,
    /// Blocks that have left the quarantine, by capacity.
    reusable: FxHashMap<usize, Vec<Block>>,
}

impl Heap {
    /// Maps the arena. There must be only one.
    pub fn new() -> Self {
        sys::reserve(HEAP);
        sys::reserve(SHADOW..SHADOW + SHADOW_SIZE);
        Self {
            used: BOOT_HEAP.start..BOOT_HEAP.start,
            limit: BOOT_HEAP.end,
            quarantine: VecDeque::new(),
            quarantined: 0,
            kept: 0,
            reusable: FxHashMap::default(),
        }
    }

    /// What has been handed out since the last reset.
    pub fn used(&self) -> Range<usize> {
        self.used.clone()
    }

    /// Empties the part for runs, and allocates from there. The boot heap is left as it is.
    pub fn reset(&mut self) {
        if self.used.start == RUN_HEAP.start {
            // SAFETY: the run that used this memory is over.
            unsafe {
                sys::zero(self.used());
                sys::zero(shadow_of(self.used()));
            }
        }
        (self.used, self.limit) = (RUN_HEAP.start..RUN_HEAP.start, RUN_HEAP.end);
        self.quarantine.clear();
        (self.quarantined, self.kept) = (0, 0);
        self.reusable.clear();
    }

    /// A zeroed block, and whether it has been in use before. `size` and `align` must be smaller
    /// than the heap. None if the arena is full.
    pub fn allocate(&mut self, size: usize, align: usize, by: Author) -> Option<(Block, bool)> {
        // Eight capacities for each doubling, so that freed blocks fit later requests.
        let capacity = size.max(1).next_multiple_of((size.next_power_of_two() / 16).max(GRANULE));
        let reused = self.reuse(capacity, align);
        let block = match reused {
            Some(block) => block,
            None => {
                let address = (self.used.end + HEADER).next_multiple_of(align);
                self.used.end = Some(address + capacity).filter(|&end| end <= self.limit)?;
                Block(address)
            }
        };
        *block.header() = Header { allocated_by: by, freed_by: by, capacity, seal: !block.0 };
        Some((block, reused.is_some()))
    }

    fn reuse(&mut self, capacity: usize, align: usize) -> Option<Block> {
        let blocks = self.reusable.get_mut(&capacity)?;
        let block = blocks.pop_if(|block| block.0.is_multiple_of(align))?;
        // SAFETY: the block is freed, and so the arena's.
        unsafe {
            sys::zero(block.memory());
            sys::zero(shadow_of(block.memory()));
        }
        Some(block)
    }

    /// Frees a live block.
    pub fn free(&mut self, block: Block, by: Author) {
        block.header().freed_by = by;
        // SAFETY: the shadow of the whole heap is mapped, and only this module uses it.
        let shadow = unsafe { sys::bytes(shadow_of(block.memory())) };
        shadow.fill(FREED_REST);
        shadow[0] = FREED_FIRST;
        if !self.used.contains(&block.0) {
            return;
        }
        if self.kept + HEADER + block.capacity() <= KEPT_FOR_GOOD {
            self.kept += HEADER + block.capacity();
            return;
        }
        self.quarantine.push_back(block);
        self.quarantined += HEADER + block.capacity();
        while self.quarantined > QUARANTINE
            && let Some(oldest) = self.quarantine.pop_front()
        {
            self.quarantined -= HEADER + oldest.capacity();
            self.reusable.entry(oldest.capacity()).or_default().push(oldest);
        }
    }
}
