//! Recordings made by hand.

use racefuzz_core::engine::OpKind;
use racefuzz_core::engine::Ordering::SeqCst;
use racefuzz_core::symbols::LockMode::{Exclusive, Shared};

use super::{Error, Event, Names, Place, Recording, Space, Thread, repair};

/// What a thread does, with the name of the variable, lock or thread that it does it to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action<'a> {
    /// A plain read.
    Read(&'a str),
    /// A plain write.
    Write(&'a str),
    /// An atomic read.
    Load(&'a str),
    /// An atomic write.
    Store(&'a str),
    /// An atomic read-modify-write.
    Update(&'a str),
    /// Takes a lock for itself.
    Acquire(&'a str),
    /// Takes a lock beside other readers.
    AcquireShared(&'a str),
    /// Gives a lock back.
    Release(&'a str),
    /// Starts a thread.
    Fork(&'a str),
    /// Has waited for the end of a thread.
    Join(&'a str),
    /// Wakes a thread. A wait on a condition variable is the waiter's release, the notifier's
    /// `Notify`, and then the waiter's acquisition.
    Notify(&'a str),
    /// A decision that may depend on anything that the thread has read. In a recording without
    /// any, one is assumed after every read.
    Branch,
}

/// Makes a [`Recording`], one event after another.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    names: Names,
    events: Vec<Event>,
}

impl Builder {
    /// A builder without events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next event.
    pub fn event(&mut self, thread: &str, action: Action<'_>, location: &str) -> &mut Self {
        let (op, object) = match action {
            Action::Read(name) => (OpKind::Read, name),
            Action::Write(name) => (OpKind::Write, name),
            Action::Load(name) => (OpKind::Load(SeqCst), name),
            Action::Store(name) => (OpKind::Store(SeqCst), name),
            Action::Update(name) => (OpKind::Update(SeqCst), name),
            Action::Acquire(name) => (OpKind::Acquired(Exclusive), name),
            Action::AcquireShared(name) => (OpKind::Acquired(Shared), name),
            Action::Release(name) => (OpKind::Unlock, name),
            Action::Fork(name) => (OpKind::Spawn, name),
            Action::Join(name) => (OpKind::Join, name),
            Action::Notify(name) => (OpKind::Notify, name),
            Action::Branch => (OpKind::Branch, ""),
        };
        self.events.push(Event {
            // `build` refuses so many threads that this wraps.
            thread: self.names.intern(Space::Thread, thread) as Thread,
            op,
            object: Space::of(op).map_or(0, |space| self.names.intern(space, object)),
            location: self.names.intern_location(location),
        });
        self
    }

    /// The recording of the events so far.
    ///
    /// # Errors
    ///
    /// If they are no possible execution: a thread releases a lock that it does not hold, say.
    pub fn build(&self) -> Result<Recording, Error> {
        repair::whole(&self.events, self.names.clone(), &|index| Place::Event(index as u64 + 1))
    }
}
