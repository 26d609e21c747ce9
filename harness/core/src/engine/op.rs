//! Operations: what an actor is about to do, or has done.

use serde::{Deserialize, Serialize};

use crate::symbols::{LockMode, Site, Statement};

/// The memory ordering of an atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are those of `std::sync::atomic::Ordering`")]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    /// Whether a read with this ordering sees what the writer released.
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether a write with this ordering publishes the actor's earlier accesses.
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }

    /// The weakest ordering that is at least as strong as both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::SeqCst, _) | (_, Self::SeqCst) => Self::SeqCst,
            (Self::Relaxed, only) | (only, Self::Relaxed) => only,
            _ if self == other => self,
            _ => Self::AcqRel,
        }
    }
}

/// The kinds of operation. Each says what [`Op::address`] means, unless it is plain memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OpKind {
    /// A plain read.
    Read,
    /// A plain write.
    Write,
    /// A volatile read.
    VolatileRead,
    /// A volatile write.
    VolatileWrite,
    /// A free, which counts as a plain write to the whole block.
    Free,
    /// Memory gets a new owner, so that earlier accesses to it no longer matter.
    Reuse,
    /// An atomic load.
    Load(Ordering),
    /// An atomic store.
    Store(Ordering),
    /// An atomic read-modify-write, compare-and-swap included.
    Update(Ordering),
    /// A fence.
    Fence(Ordering),
    /// A request for the lock at the address, which waits for as long as it takes.
    Lock(LockMode),
    /// A request for the lock at the address, which may give up.
    TryLock(LockMode),
    /// The request before this one has succeeded.
    Acquired(LockMode),
    /// A release of the lock at the address.
    Unlock,
    /// An actor's first step.
    Start,
    /// The creation of the actor whose id is the address.
    Spawn,
    /// A wait for the end of the actor whose id is the address.
    Join,
    /// A wait on the word at the address.
    Wait,
    /// A wake-up of waiters on the word at the address.
    Wake,
    /// The running actor's wake-up reaches the actor whose id is the address.
    Notify,
    /// A sleep.
    Sleep,
    /// An offer to let others run.
    Yield,
    /// A switch imposed on an actor that has run for long without synchronising.
    Preempt,
    /// A request to the operating system, through which actors may communicate unseen.
    External,
    /// The object at the address is dropped, so its actor is known to be its only user.
    Dispose,
    /// A decision that may depend on what the actor has read. Only some builds record these.
    Branch,
    /// An await, before which the actor's future could be suspended or has been.
    Await,
    /// The actor's thread goes on as the actor whose id is the address.
    Handover,
    /// A function returns, which counts as a plain write to its whole frame. It is recorded only if
    /// another thread has used that frame, and is never a step.
    Return,
}

impl OpKind {
    /// Whether it accesses memory without synchronising.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Free | Self::Return) || self.is_volatile()
    }

    /// Whether it may get to know what others have released.
    pub fn acquires(self) -> bool {
        self.is_request()
            || matches!(self, Self::Load(order) | Self::Update(order) if order.acquires())
    }

    /// Whether it is a volatile access.
    pub fn is_volatile(self) -> bool {
        matches!(self, Self::VolatileRead | Self::VolatileWrite)
    }

    /// Whether it is an atomic access.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Load(_) | Self::Store(_) | Self::Update(_))
    }

    /// Whether it asks for a lock.
    pub fn is_request(self) -> bool {
        matches!(self, Self::Lock(_) | Self::TryLock(_))
    }

    /// Whether it waits for another actor, or for the time.
    pub fn is_wait(self) -> bool {
        matches!(self, Self::Join | Self::Wait | Self::Sleep)
    }

    /// Whether it leaves its object as other readers expect it.
    pub fn only_reads(self) -> bool {
        matches!(
            self,
            Self::Read
                | Self::VolatileRead
                | Self::Load(_)
                | Self::Wait
                | Self::Lock(LockMode::Shared)
                | Self::TryLock(LockMode::Shared)
        )
    }

    /// A small number for each kind, for hashes that must be the same in every process.
    pub fn code(self) -> u8 {
        match self {
            Self::Read | Self::VolatileRead => 0,
            Self::Write | Self::VolatileWrite => 1,
            Self::Free | Self::Reuse | Self::Dispose | Self::Return => 2,
            Self::Load(_) => 3,
            Self::Store(_) => 4,
            Self::Update(_) | Self::Fence(_) => 5,
            Self::Lock(_) | Self::TryLock(_) | Self::Acquired(_) => 6,
            Self::Unlock => 7,
            Self::Start | Self::Spawn => 8,
            Self::Join => 9,
            Self::Wait | Self::Sleep => 10,
            Self::Wake | Self::Notify => 11,
            Self::Yield | Self::Preempt => 12,
            Self::External => 13,
            Self::Branch => 14,
            Self::Await | Self::Handover => 15,
        }
    }
}

/// The site and the address of an operation, which tell one point of a loop from another.
pub(crate) type Position = (Site, u64);

/// One operation of one actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Op {
    /// What it does.
    pub kind: OpKind,
    /// Where in the program.
    pub statement: Statement,
    /// The object that it does it to; see [`OpKind`].
    pub address: u64,
    /// How many bytes it touches; 0 if the object is not memory.
    pub size: u32,
}

impl Op {
    /// An operation that touches no memory.
    pub fn bare(kind: OpKind, statement: Statement) -> Self {
        Self { kind, statement, address: 0, size: 0 }
    }

    /// Whether both touch some byte.
    pub fn overlaps(&self, other: &Op) -> bool {
        let end = |op: &Op| op.address.saturating_add(op.size.into());
        self.address.max(other.address) < end(self).min(end(other))
    }

    /// Whether their order can matter: they overlap, and one does more than read.
    #[inline]
    pub fn conflicts_with(&self, other: &Op) -> bool {
        self.overlaps(other) & !(self.kind.only_reads() & other.kind.only_reads())
    }

    /// Whether they make a data race if nothing orders them.
    pub fn races_with(&self, other: &Op) -> bool {
        // A futex call only names its word, which may be gone by then.
        let accesses = |op: &Op| !matches!(op.kind, OpKind::Wait | OpKind::Wake | OpKind::External);
        (self.kind.is_plain() && accesses(other) || other.kind.is_plain() && accesses(self))
            && self.conflicts_with(other)
    }
}

/// What decides whether a pending compare-and-swap writes.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// The value that it replaces.
    pub expected: u128,
    /// Its ordering if it finds another.
    pub failure: Ordering,
    /// Where the value is, if the operation's address is only a name for it.
    pub address: Option<u64>,
    /// Gives the value that is now at the operation's address.
    pub read: fn(&Op) -> u128,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn op(kind: OpKind, address: u64, size: u32) -> Op {
        Op { kind, statement: Statement::default(), address, size }
    }

    #[test]
    fn a_free_conflicts_with_every_byte_of_its_block_and_no_other() {
        let free = op(OpKind::Free, 16, 32);
        assert!(free.races_with(&op(OpKind::Read, 47, 1)));
        assert!(!free.races_with(&op(OpKind::Read, 48, 1)));
        assert!(!free.races_with(&op(OpKind::Read, 8, 8)));
        assert!(!free.races_with(&op(OpKind::Wake, 20, 4)));
        assert!(!free.conflicts_with(&op(OpKind::Join, 20, 0)));
    }

    #[test]
    fn atomics_conflict_but_do_not_race() {
        let store = op(OpKind::Store(Ordering::Relaxed), 8, 4);
        let load = op(OpKind::Load(Ordering::Relaxed), 8, 4);
        assert!(store.conflicts_with(&load) && !store.races_with(&load));
        assert!(!load.conflicts_with(&load));
    }
}
