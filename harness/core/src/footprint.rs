//! What steps read and write, which decides whether their order can matter.
//!
//! Besides memory there are a few things that actors share without naming them. They get addresses
//! that no program has.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::engine::{ActorId, Op};

/// The first of those addresses.
pub const UNSEEN: u64 = 1 << 62;

/// The time. Only a timeout that fires early writes it.
pub const CLOCK: u64 = UNSEEN;

/// The operating system, with every file, pipe and socket.
pub const SYSTEM: u64 = UNSEEN + 1;

/// The stream of random bytes.
pub const ENTROPY: u64 = UNSEEN + 2;

/// The process's exit status.
pub const STATUS: u64 = UNSEEN + 3;

/// Which async tasks are ready while a thread is taken up by another.
pub const READY_TASKS: u64 = UNSEEN + 4;

/// Whether `actor` has ended, and for a task, whether it has been woken or aborted.
pub fn end_of(actor: ActorId) -> u64 {
    UNSEEN + 5 + u64::from(actor.0)
}

/// An access to a range of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// The first of them.
    pub start: u64,
    /// How many there are.
    pub length: u64,
    /// Whether it changes what is there.
    pub writes: bool,
}

impl Access {
    /// An access that conflicts with every other.
    pub const EVERYTHING: Self = Self { start: 0, length: u64::MAX, writes: true };

    /// A read of the one byte at `start`.
    pub fn read(start: u64) -> Self {
        Self { start, length: 1, writes: false }
    }

    /// A write of the one byte at `start`.
    pub fn write(start: u64) -> Self {
        Self { writes: true, ..Self::read(start) }
    }

    /// An access to the memory of `op`.
    pub fn of(op: &Op, writes: bool) -> Self {
        Self { start: op.address, length: op.size.into(), writes }
    }

    /// The address after its last.
    pub fn end(self) -> u64 {
        self.start.saturating_add(self.length)
    }

    /// Whether both have an address in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end().min(other.end())
    }
}

/// What some steps do to the things through which actors affect each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint(SmallVec<[Access; 2]>);

impl Footprint {
    /// A footprint with more ranges than this is taken to access everything.
    const MAX_RANGES: usize = 64;

    /// Its accesses.
    pub fn accesses(&self) -> &[Access] {
        &self.0
    }

    /// Adds an access.
    pub fn add(&mut self, access: Access) {
        let has = |known: &&mut Access| {
            **known == Access::EVERYTHING
                || (known.start, known.length) == (access.start, access.length)
        };
        if let Some(known) = self.0.iter_mut().find(has) {
            known.writes |= access.writes;
        } else if self.0.len() < Self::MAX_RANGES {
            self.0.push(access);
        } else {
            self.0 = SmallVec::from_slice(&[Access::EVERYTHING]);
        }
    }

    /// Whether it writes to something that `other` accesses.
    pub fn affects(&self, other: &Self) -> bool {
        let mut writes = self.0.iter().filter(|access| access.writes);
        writes.any(|&write| other.0.iter().any(|&access| write.overlaps(access)))
    }

    /// Whether the order of the two can matter.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.affects(other) || other.affects(self)
    }
}
