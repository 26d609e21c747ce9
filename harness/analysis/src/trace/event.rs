//! The events of a trace. Everything in them is a dense number; [`super::Names`] has the rest.

use racefuzz_core::engine::OpKind::{self, *};
use racefuzz_core::symbols::LockMode;

use crate::hold::Hold;

/// An event, by its place in its trace. Earlier events compare as less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(pub(crate) u32);

impl EventId {
    /// How many events come before it.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A thread's number. It is half as wide as an `ActorId`, so that an event takes 12 bytes.
pub type Thread = u16;

/// A place in the program. Odd values are plain numbers and even ones index a table, so that a
/// trace which numbers every event needs no table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(pub(crate) u32);

impl Location {
    /// The location whose name is `number`, which must be below 2³¹.
    pub const fn numbered(number: u32) -> Self {
        Self(number << 1 | 1)
    }

    pub(crate) fn number(self) -> Option<u32> {
        (self.0 & 1 == 1).then_some(self.0 >> 1)
    }
}

/// What an event's object is a number of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Threads.
    Thread,
    /// Variables. Unlike ranges of bytes, two variables never overlap.
    Variable,
    /// Locks.
    Lock,
}

impl Space {
    /// What `op` is done to, if anything.
    pub fn of(op: OpKind) -> Option<Self> {
        match op {
            Read | Write | Load(_) | Store(_) | Update(_) => Some(Self::Variable),
            Lock(_) | TryLock(_) | Acquired(_) | Unlock => Some(Self::Lock),
            Spawn | Join | Notify => Some(Self::Thread),
            _ => None,
        }
    }
}

/// The mark `begin` of other tools' files. Conversion keeps it and a recording drops it, so an
/// operation that orders nothing stands for it.
pub const BEGIN: OpKind = Start;

/// The mark `end`, which is treated as [`BEGIN`] is.
pub const END: OpKind = Yield;

/// One thing that one thread did.
///
/// A trace has these of the engine's operations. It keeps one event of each attempt at a lock.
///
/// | Operation | In a trace |
/// |---|---|
/// | `Read`, `Write` | A plain access |
/// | `Load`, `Store`, `Update` | An atomic access, always `SeqCst` |
/// | `Acquired` | Takes a lock, having waited if need be |
/// | `TryLock` | Takes a lock that it would not have waited for |
/// | `Lock` | Asks for a lock. A recording keeps only the requests that were never granted |
/// | `Unlock` | Gives a lock back, however it was held |
/// | `Spawn`, `Join` | The papers' fork, and the end of a wait for a thread |
/// | `Notify` | Wakes a thread, whose next event therefore comes after this one |
/// | `Branch` | A decision that may depend on anything that the thread has read |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Who did it.
    pub thread: Thread,
    /// What was done.
    pub op: OpKind,
    /// To which variable, lock or thread; 0 if to none.
    pub object: u32,
    /// Where in the program.
    pub location: Location,
}

// SeqCheck holds tens of millions of events.
const _: () = assert!(size_of::<Event>() == 12);

impl Event {
    /// What its object is a number of.
    pub fn space(&self) -> Option<Space> {
        Space::of(self.op)
    }

    /// Whether it reads or writes a variable.
    pub fn is_access(&self) -> bool {
        self.reads() || self.writes()
    }

    /// Whether it reads a variable.
    pub fn reads(&self) -> bool {
        matches!(self.op, Read | Load(_) | Update(_))
    }

    /// Whether it writes a variable.
    pub fn writes(&self) -> bool {
        matches!(self.op, Write | Store(_) | Update(_))
    }

    /// Whether it takes a lock.
    pub fn acquires(&self) -> bool {
        matches!(self.op, Acquired(_) | TryLock(_))
    }

    /// Whether it waits for a lock for as long as it takes.
    pub fn blocks(&self) -> bool {
        matches!(self.op, Acquired(_) | Lock(_))
    }

    /// The mode in which it takes or asks for a lock. For any other event that is `Exclusive`.
    pub fn mode(&self) -> LockMode {
        match self.op {
            Lock(mode) | TryLock(mode) | Acquired(mode) => mode,
            _ => LockMode::Exclusive,
        }
    }

    /// Whether it takes or asks for a lock as a reader.
    pub fn is_shared(&self) -> bool {
        self.mode() == LockMode::Shared
    }

    /// The hold that it takes or asks for.
    pub fn hold(&self) -> Hold {
        Hold::new(self.object, self.mode())
    }

    /// Whether the two, which take or ask for locks, cannot both have them at once.
    pub fn excludes(&self, other: &Self) -> bool {
        self.hold().excludes(other.hold())
    }
}
