//! Recordings made by hand.

use super::error::Place;
use super::repair::Repair;
use super::{Error, Event, Names, Op, Recording, Space};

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
    /// Wakes a thread. A wait on a condition variable is a release by the waiter, this by the
    /// notifier, and then the waiter's acquisition.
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
    /// One without events.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next event.
    pub fn event(&mut self, thread: &str, action: Action<'_>, location: &str) -> &mut Self {
        let (op, object) = match action {
            Action::Read(name) => (Op::Read, name),
            Action::Write(name) => (Op::Write, name),
            Action::Load(name) => (Op::Load, name),
            Action::Store(name) => (Op::Store, name),
            Action::Update(name) => (Op::Update, name),
            Action::Acquire(name) => (Op::Acquire, name),
            Action::AcquireShared(name) => (Op::AcquireShared, name),
            Action::Release(name) => (Op::Release, name),
            Action::Fork(name) => (Op::Fork, name),
            Action::Join(name) => (Op::Join, name),
            Action::Notify(name) => (Op::Notify, name),
            Action::Branch => (Op::Branch, ""),
        };
        self.events.push(Event {
            // `build` refuses so many threads that this wraps.
            thread: self.names.intern(Space::Thread, thread) as super::Thread,
            op,
            object: op.space().map_or(0, |space| self.names.intern(space, object)),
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
        let (mut repair, mut events) = (Repair::default(), Vec::new());
        let place = |index| Place::Event(index as u64 + 1);
        repair.feed(&self.events, &self.names, &place, &mut events)?;
        let summary = repair.finish(self.names.clone(), &mut events);
        Ok(Recording { events, summary })
    }
}
