//! Handles by which threads are told apart and unparked.

use std::fmt;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use racefuzz_core::engine;

use super::Parker;
use crate::rt::Current;

/// [`std::thread::ThreadId`]. In a run it follows from the order of spawning, so it is the same
/// in a replay, and unique only within the run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ThreadId(Id);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Id {
    Real(std::thread::ThreadId),
    Virtual(engine::ActorId),
}

impl fmt::Debug for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Id::Real(id) => id.fmt(f),
            Id::Virtual(id) => f.debug_tuple("ThreadId").field(&(id.0 + 1)).finish(),
        }
    }
}

/// [`std::thread::Thread`].
#[derive(Clone)]
pub struct Thread(Handle);

#[derive(Clone)]
enum Handle {
    Real(std::thread::Thread),
    Virtual(Arc<Virtual>),
}

pub(super) struct Virtual {
    id: engine::ActorId,
    name: Option<String>,
    pub parker: Parker,
}

impl Virtual {
    pub fn new(id: engine::ActorId, name: Option<String>) -> Arc<Self> {
        Arc::new(Self { id, name, parker: Parker::default() })
    }

    /// The running thread's. The root thread gets one only if it asks.
    pub fn of(run: Current) -> Arc<Self> {
        let handle = run.handle().unwrap_or_else(|| {
            let handle = Self::new(run.actor(), run.name());
            run.set_handle(run.actor(), handle.clone());
            handle
        });
        handle.downcast().expect("only this module makes handles")
    }
}

impl Thread {
    pub(super) fn of_real(thread: std::thread::Thread) -> Self {
        Self(Handle::Real(thread))
    }

    pub(super) fn of_virtual(thread: Arc<Virtual>) -> Self {
        Self(Handle::Virtual(thread))
    }

    /// What tells this thread from others.
    #[must_use]
    pub fn id(&self) -> ThreadId {
        ThreadId(match &self.0 {
            Handle::Real(thread) => Id::Real(thread.id()),
            Handle::Virtual(thread) => Id::Virtual(thread.id),
        })
    }

    /// Its name. The root thread of a run has the test's.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Handle::Real(thread) => thread.name(),
            Handle::Virtual(thread) => thread.name.as_deref(),
        }
    }

    /// Ends its [`park`](super::park), or else the next one.
    #[track_caller]
    pub fn unpark(&self) {
        match &self.0 {
            Handle::Real(thread) => thread.unpark(),
            Handle::Virtual(thread) => thread.parker.unpark(Location::caller()),
        }
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut thread = f.debug_struct("Thread");
        thread.field("id", &self.id()).field("name", &self.name()).finish_non_exhaustive()
    }
}

impl UnwindSafe for Thread {}
impl RefUnwindSafe for Thread {}
