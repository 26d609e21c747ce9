//! What a run knows a cell by, and the accesses that it hears of.

use std::panic::Location;

use racefuzz_core::engine::{Op, OpKind};

use crate::rt::{self, Current, Object};

/// A cell's name in runs.
pub(super) struct Identity(Object);

impl Identity {
    /// The identity of a cell which the calling thread makes, and thereby writes.
    #[inline]
    #[track_caller]
    pub fn new() -> Self {
        let identity = Self::constant();
        identity.announce(OpKind::Write);
        identity
    }

    /// The identity of a cell which is taken to be older than every thread.
    pub const fn constant() -> Self {
        Self(Object::new())
    }

    /// Comes before an access in which none of the program's code runs.
    #[inline]
    #[track_caller]
    pub fn announce(&self, kind: OpKind) {
        if let Some(run) = rt::current() {
            run.access(kind, &self.0, Location::caller());
        }
    }

    /// Begins an access that lasts until the result is dropped. None outside a run.
    #[inline]
    #[track_caller]
    pub fn begin(&self, kind: OpKind) -> Option<Access> {
        Some(Access::begin(rt::current()?, kind, &self.0))
    }
}

/// The constructors of a cell, which has a `const fn with_identity(Identity, T)`.
macro_rules! constructors {
    ($cell:ident) => {
        impl<T> $cell<T> {
            /// A cell that holds `value`. This counts as a write.
            #[track_caller]
            pub fn new(value: T) -> Self {
                Self::with_identity(Identity::new(), value)
            }

            /// [`Self::new`] for a static or a constant. It counts as no access.
            pub const fn const_new(value: T) -> Self {
                Self::with_identity(Identity::constant(), value)
            }

            /// The value.
            pub fn into_inner(self) -> T {
                self.value.into_inner()
            }
        }

        impl<T: Default> Default for $cell<T> {
            #[track_caller]
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $cell<T> {
            #[track_caller]
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }
    };
}
pub(super) use constructors;

impl Drop for Identity {
    #[inline]
    fn drop(&mut self) {
        if let Some(run) = rt::current() {
            run.dispose(&self.0, Location::caller());
        }
    }
}

/// An access during which its thread may synchronise. What the thread releases meanwhile does not
/// cover the rest of the access, so the access is announced again at its end. As in loom, an access that
/// may have ended with a release is taken to have been complete by then.
#[derive(Debug)]
pub(crate) struct Access {
    pub(super) op: Op,
    serial: u64,
    /// The run's [`Current::steps`] at the beginning.
    steps: u64,
}

impl Access {
    #[track_caller]
    pub fn begin(run: Current, kind: OpKind, object: &Object) -> Self {
        let op = run.access(kind, object, Location::caller());
        Self { op, serial: run.serial(), steps: run.steps() }
    }

    /// Its run, if the caller is in that and it is not over.
    pub(super) fn run(&self) -> Option<Current> {
        rt::current().filter(|run| run.serial() == self.serial && !run.is_over())
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        if let Some(run) =
            self.run().filter(|run| run.steps() != self.steps && run.has_just_polled())
        {
            run.repeat_access(self.op);
        }
    }
}
