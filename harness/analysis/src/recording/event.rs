//! The events of a recording. Everything in them is a dense number; [`super::Names`] has the rest.

/// An event of a [`Recording`](super::Recording). Earlier events compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub(crate) u32);

impl EventId {
    /// How many events come before it.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A thread's number.
pub type Thread = u16;

/// A place in the program. Odd values are plain numbers and even ones index a table, so that a
/// trace which numbers every event needs no table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(pub(super) u32);

impl Location {
    /// The location whose name is `number`, which must be below 2³¹.
    pub const fn numbered(number: u32) -> Self {
        Self(number << 1 | 1)
    }

    pub(super) fn number(self) -> Option<u32> {
        (self.0 & 1 == 1).then_some(self.0 >> 1)
    }
}

/// What an event's object is a number of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Threads.
    Thread,
    /// Variables.
    Variable,
    /// Locks.
    Lock,
}

/// What an event does. The numbers are part of our format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A plain read.
    Read = 0,
    /// A plain write.
    Write = 1,
    /// An atomic read.
    Load = 2,
    /// An atomic write.
    Store = 3,
    /// An atomic read and write in one.
    Update = 4,
    /// Takes a lock, having waited if need be.
    Acquire = 5,
    /// The same, beside other readers.
    AcquireShared = 6,
    /// Takes a lock that it would not have waited for.
    TryAcquire = 7,
    /// The same, beside other readers.
    TryAcquireShared = 8,
    /// Gives a lock back, however it was held.
    Release = 9,
    /// Asks for a lock. A recording keeps only those that were never granted.
    Request = 10,
    /// The same, as a reader.
    RequestShared = 11,
    /// Starts a thread.
    Fork = 12,
    /// Has waited for a thread's end.
    Join = 13,
    /// Wakes a thread, whose next event therefore comes after this one.
    Notify = 14,
    /// A decision that may depend on anything that the thread has read.
    Branch = 15,
    /// A mark that files have and recordings drop.
    Begin = 16,
    /// Another.
    End = 17,
}

impl Op {
    /// All of them, by number.
    pub(super) const ALL: [Self; 18] = {
        use Op::*;
        [
            Read,
            Write,
            Load,
            Store,
            Update,
            Acquire,
            AcquireShared,
            TryAcquire,
            TryAcquireShared,
            Release,
            Request,
            RequestShared,
            Fork,
            Join,
            Notify,
            Branch,
            Begin,
            End,
        ]
    };

    /// What it is done to, if anything.
    pub fn space(self) -> Option<Space> {
        match self {
            _ if self.is_access() => Some(Space::Variable),
            Self::Fork | Self::Join | Self::Notify => Some(Space::Thread),
            Self::Branch | Self::Begin | Self::End => None,
            _ => Some(Space::Lock),
        }
    }

    /// Whether it reads or writes a variable.
    pub fn is_access(self) -> bool {
        self.reads() || self.writes()
    }

    /// Whether it reads a variable.
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Load | Self::Update)
    }

    /// Whether it writes a variable.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Store | Self::Update)
    }

    /// Whether it is an atomic access.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Update)
    }

    /// Whether it takes a lock.
    pub fn acquires(self) -> bool {
        matches!(
            self,
            Self::Acquire | Self::AcquireShared | Self::TryAcquire | Self::TryAcquireShared
        )
    }

    /// Whether it waits for a lock for as long as it takes.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireShared | Self::Request | Self::RequestShared)
    }

    /// Whether it takes or asks for a lock as a reader.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::AcquireShared | Self::TryAcquireShared | Self::RequestShared)
    }
}

/// One thing that one thread did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Who.
    pub thread: Thread,
    /// What.
    pub op: Op,
    /// To which variable, lock or thread; 0 if to none.
    pub object: u32,
    /// Where.
    pub location: Location,
}

impl Event {
    /// Whether the two are a data race if they are adjacent.
    pub fn races_with(&self, other: &Self) -> bool {
        (self.op.is_access() && other.op.is_access())
            && (self.object == other.object && self.thread != other.thread)
            && (self.op.writes() || other.op.writes())
            && !(self.op.is_atomic() && other.op.is_atomic())
    }

    /// Whether the two, which take or ask for locks, cannot both have them at once.
    pub fn excludes(&self, other: &Self) -> bool {
        self.object == other.object && !(self.op.is_shared() && other.op.is_shared())
    }
}
