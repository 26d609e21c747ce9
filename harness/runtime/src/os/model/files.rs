//! What a run has done to files, and how much it has taken of the kernel.

use std::ffi::c_int;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::os::clock;
use crate::os::files::FileId;

/// Nanoseconds since 1970. Files may be older than that, or very far in the future.
pub type Date = i128;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TimeKind {
    Access,
    Modification,
    Change,
    Birth,
}

#[derive(Clone, Copy)]
pub struct Stamp {
    pub real: Date,
    pub shown: Date,
}

/// The virtual times of the files that a run has changed or looked at.
#[derive(Default)]
pub struct FileTimes {
    pub stamps: FxHashMap<(FileId, TimeKind), Stamp>,
    /// The real date at the run's first call that could change a file.
    pub started: Option<Date>,
}

impl FileTimes {
    /// Notes that files may be changed from now on.
    pub fn begin(&mut self) {
        // This is the clock by which the kernel stamps files.
        self.started.get_or_insert_with(|| clock::read_real(libc::CLOCK_REALTIME_COARSE).into());
    }
}

/// What a run has taken.
#[derive(Default)]
pub struct Usage {
    pub sockets: u32,
    /// The blocks that each file had when it was last seen, by device and inode.
    pub blocks: FxHashMap<FileId, u64>,
    /// By how many blocks files in memory have grown.
    pub blocks_in_memory: u64,
    /// The descriptors of the files that may have been written through a mapping.
    pub mapped: FxHashSet<c_int>,
}
