//! A table with an entry for each of the program's threads.

use std::ops::{Index, IndexMut};

use racefuzz_core::engine::ActorId;

/// Entries by the ids of their threads. Async tasks have ids from the same series, and have no entry.
pub struct PerThread<T>(Vec<Option<T>>);

impl<T> PerThread<T> {
    pub fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    /// Adds the entry of `thread`, whose id is higher than any so far.
    pub fn add(&mut self, thread: ActorId, entry: T) {
        self.0.resize_with(thread.index(), || None);
        self.0.push(Some(entry));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn get(&self, id: ActorId) -> Option<&T> {
        self.0.get(id.index())?.as_ref()
    }

    /// The threads with their entries, the oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (ActorId, &T)> + Clone {
        (0..).map(ActorId).zip(&self.0).filter_map(|(id, entry)| Some((id, entry.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ActorId, &mut T)> {
        (0..).map(ActorId).zip(&mut self.0).filter_map(|(id, entry)| Some((id, entry.as_mut()?)))
    }
}

impl<T> Index<ActorId> for PerThread<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, thread: ActorId) -> &T {
        self.0[thread.index()].as_ref().expect("the id is a thread's")
    }
}

impl<T> IndexMut<ActorId> for PerThread<T> {
    #[inline(always)]
    fn index_mut(&mut self, thread: ActorId) -> &mut T {
        self.0[thread.index()].as_mut().expect("the id is a thread's")
    }
}
