//! Handles by which threads are joined.

#![allow(unsafe_code)]

use std::panic::Location;

use super::child::Child;
use super::{Result, Thread};
use crate::debug::opaque_debug;

enum Joinable<Real, T> {
    Real(Real),
    Virtual(Child<T>),
}

/// `std`'s two handles have the same methods, but no trait says so.
macro_rules! join_handle {
    ($(#[$doc:meta])* $name:ident<$($scope:lifetime,)? T>) => {
        $(#[$doc])*
        pub struct $name<$($scope,)? T> {
            joinable: Joinable<std::thread::$name<$($scope,)? T>, T>,
            thread: Thread,
        }

        impl<$($scope,)? T> $name<$($scope,)? T> {
            pub(super) fn of_real(real: std::thread::$name<$($scope,)? T>) -> Self {
                let thread = Thread::of_real(real.thread().clone());
                Self { joinable: Joinable::Real(real), thread }
            }

            pub(super) fn of_virtual(child: Child<T>, thread: Thread) -> Self {
                Self { joinable: Joinable::Virtual(child), thread }
            }

            /// The thread.
            #[must_use]
            pub fn thread(&self) -> &Thread {
                &self.thread
            }

            /// Waits for the thread to end, and gives its value or the payload of its panic.
            #[track_caller]
            pub fn join(self) -> Result<T> {
                match self.joinable {
                    Joinable::Real(real) => real.join(),
                    Joinable::Virtual(child) => child.join(Location::caller()),
                }
            }

            /// Whether the thread has ended.
            #[track_caller]
            pub fn is_finished(&self) -> bool {
                match &self.joinable {
                    Joinable::Real(real) => real.is_finished(),
                    Joinable::Virtual(child) => child.is_finished(Location::caller()),
                }
            }
        }

        opaque_debug!([$($scope,)? T] $name<$($scope,)? T>);
    };
}

join_handle! {
    /// [`std::thread::JoinHandle`]. Dropping it detaches the thread, which a run unwinds if it
    /// outlives the test.
    JoinHandle<T>
}

// SAFETY: a handle is made only for a `T` that is `Send`. As in `std`, code that merely stores one
// need not repeat that bound.
unsafe impl<T> Send for JoinHandle<T> {}
// SAFETY: a shared handle gives no access to the `T`.
unsafe impl<T> Sync for JoinHandle<T> {}

join_handle! {
    /// [`std::thread::ScopedJoinHandle`]. The scope does not pass on a panic that a join takes.
    ScopedJoinHandle<'scope, T>
}
