//! The state that a hook reads before it knows whether it has anything to do.
//!
//! It lies at a fixed place, with a fixed layout, because the hooks' fast path is in assembly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicU64, AtomicUsize};

/// How many bits of a return address index [`Hot::watched`].
pub const WATCH_BITS: u32 = 12;

/// In an entry of [`Hot::watched`]: the entry covers a site whose marker this run needs.
pub const MARKED: u8 = 2;

/// In an entry of the table of sites: the site's role is bookkeeping.
pub const BOOKKEEPING: u8 = 0x40;

/// The state that the fast path uses. The fields are atomic only so that it can be a static.
#[repr(C, align(64))]
pub struct Hot {
    /// How many more hooks the running thread may pass before it must take a step. The budget is
    /// never positive in passive mode, so the fast path falls back at once there.
    pub budget: AtomicI64,
    /// The running thread's plain writes outside its own slot since its last step.
    pub shared_writes: AtomicU64,
    /// Counts the steps of all runs in this process.
    pub steps: AtomicU64,
    /// The executable's load address, and the length of its code.
    pub image_start: AtomicUsize,
    pub image_length: AtomicUsize,
    /// The address of [`crate::sites::Sites`]' table, less the load address.
    pub site_table: AtomicUsize,
    /// Whether the running thread's accesses are recorded.
    pub recording: AtomicBool,
    /// Whether stubs return through [`crate::arch::scrub`].
    pub scrubbing: AtomicBool,
    /// The lowest address in the running thread's stack that another is recorded to have used.
    pub lowest_shared: AtomicUsize,
    /// Not zero for the low bits of each site that a candidate names, or that is [`MARKED`].
    pub watched: [AtomicU8; 1 << WATCH_BITS],
}

pub static HOT: Hot = Hot {
    budget: AtomicI64::new(0),
    shared_writes: AtomicU64::new(0),
    steps: AtomicU64::new(0),
    image_start: AtomicUsize::new(0),
    image_length: AtomicUsize::new(0),
    site_table: AtomicUsize::new(0),
    recording: AtomicBool::new(false),
    scrubbing: AtomicBool::new(false),
    lowest_shared: AtomicUsize::new(usize::MAX),
    watched: [const { AtomicU8::new(0) }; 1 << WATCH_BITS],
};

/// The address space is divided into regions of `1 << REGION_BITS` bytes, and each has an entry here,
/// which a few regions share. An access below its entry leaves the fast path, as it may be to dead memory.
pub static FLOORS: [AtomicUsize; 1 << u16::BITS] = [const { AtomicUsize::new(0) }; 1 << u16::BITS];

/// See [`FLOORS`].
pub const REGION_BITS: u32 = 30;

/// The entry of [`FLOORS`] for `address`.
#[inline(always)]
pub fn floor_of(address: usize) -> &'static AtomicUsize {
    &FLOORS[usize::from((address >> REGION_BITS) as u16)]
}

impl Hot {
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.recording.load(Relaxed)
    }

    /// Whether the call that returns to `address` may have a marker that this run needs.
    #[inline(always)]
    pub fn is_marked(&self, address: usize) -> bool {
        self.watched[address % self.watched.len()].load(Relaxed) & MARKED != 0
    }

    /// Takes `cost` from the budget. True if that overdraws it.
    #[inline(always)]
    pub fn spend(&self, cost: i64) -> bool {
        let left = self.budget.load(Relaxed) - cost;
        self.budget.store(left, Relaxed);
        left < 0
    }

    #[inline(always)]
    pub fn count_shared_write(&self) {
        self.shared_writes.store(self.shared_writes.load(Relaxed) + 1, Relaxed);
    }

    #[inline(always)]
    pub fn take_shared_writes(&self) -> u64 {
        let writes = self.shared_writes.load(Relaxed);
        self.shared_writes.store(0, Relaxed);
        writes
    }

    /// Whether `address` is in the executable's code.
    pub fn in_executable(&self, address: usize) -> bool {
        address.wrapping_sub(self.image_start.load(Relaxed)) < self.image_length.load(Relaxed)
    }
}
