//! How a thread holds a lock, and whom that keeps out.

use racefuzz_core::symbols::LockMode;

/// A lock and the mode in which it is held. If locks are numbered densely, holds are too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hold(u32);

impl Hold {
    /// The hold of the lock with the number `lock`, which must be below 2³¹.
    pub fn new(lock: u32, mode: LockMode) -> Self {
        Self(lock << 1 | u32::from(mode == LockMode::Shared))
    }

    /// The number of the lock.
    pub fn lock(self) -> u32 {
        self.0 >> 1
    }

    /// Whether it is a reader's.
    pub fn is_shared(self) -> bool {
        self.0 & 1 == 1
    }

    /// Whether no other thread can have `other` beside this hold.
    pub fn excludes(self, other: Self) -> bool {
        self.lock() == other.lock() && !(self.is_shared() && other.is_shared())
    }

    /// The holds that it [excludes](Self::excludes): a writer's, and for a writer a reader's too.
    pub fn excluded(self) -> impl Iterator<Item = Self> {
        let writer = self.0 & !1;
        (writer..writer + 2 - (self.0 & 1)).map(Self)
    }
}

impl From<Hold> for u32 {
    fn from(hold: Hold) -> Self {
        hold.0
    }
}
