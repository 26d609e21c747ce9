//! loom's `Cell`.

use std::cmp::Ordering;
use std::fmt;

use racefuzz_core::engine::OpKind::{Read, Write};

use super::{Identity, constructors};

/// Stands in for [`std::cell::Cell`], in a type that shares it between threads by its own means.
pub struct Cell<T> {
    identity: Identity,
    value: std::cell::Cell<T>,
}

constructors!(Cell);

impl<T> Cell<T> {
    const fn with_identity(identity: Identity, value: T) -> Self {
        Self { identity, value: std::cell::Cell::new(value) }
    }

    /// Reads the value.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        self.identity.announce(Read);
        self.value.get()
    }

    /// Writes `value`.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// Writes `value`, and returns the one before.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        self.identity.announce(Write);
        self.value.replace(value)
    }

    /// Takes the value, and leaves the default.
    #[track_caller]
    pub fn take(&self) -> T
    where
        T: Default,
    {
        self.replace(T::default())
    }

    /// Exchanges the two values, which writes to both cells.
    #[track_caller]
    pub fn swap(&self, other: &Self) {
        self.identity.announce(Write);
        other.identity.announce(Write);
        self.value.swap(&other.value);
    }

    /// The value, which no other thread can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl<T: Copy> Clone for Cell<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T: Copy + PartialEq> PartialEq for Cell<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Copy + Eq> Eq for Cell<T> {}

impl<T: Copy + PartialOrd> PartialOrd for Cell<T> {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

impl<T: Copy + Ord> Ord for Cell<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}

impl<T: Copy + fmt::Debug> fmt::Debug for Cell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cell").field("value", &self.get()).finish()
    }
}
