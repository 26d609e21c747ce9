//! The raw mutexes, in `lock_api`'s terms.
#![allow(unsafe_code)]

use std::panic::Location;
use std::time::Duration;

use super::lock_api;
use super::relock::lock_from;
use crate::rt::StepMode;
use crate::sync::raw::{self, Deadline};
use crate::time::Instant;

/// The lock of a [`Mutex`](super::Mutex), without its data.
pub struct RawMutex(pub(super) raw::RawMutex);

/// The lock of a [`FairMutex`](super::FairMutex), without its data.
pub struct RawFairMutex(raw::RawMutex);

macro_rules! raw_mutex {
    ($name:ident, $unlock:ident($($argument:expr),*)) => {
        // SAFETY: a thread that gets the lock has the real one, which is exclusive.
        unsafe impl lock_api::RawMutex for $name {
            const INIT: Self = Self(raw::RawMutex::new());

            type GuardMarker = lock_api::GuardNoSend;

            #[inline]
            #[track_caller]
            fn lock(&self) {
                let at = Location::caller();
                lock_from(at, || self.0.lock(at));
            }

            #[track_caller]
            fn try_lock(&self) -> bool {
                self.0.try_lock(Deadline::Now, Location::caller())
            }

            #[inline]
            unsafe fn unlock(&self) {
                // SAFETY: the caller holds the lock.
                unsafe { self.0.$unlock($($argument),*) }
            }

            #[track_caller]
            fn is_locked(&self) -> bool {
                self.0.is_locked(Location::caller())
            }
        }

        // SAFETY: as above.
        unsafe impl lock_api::RawMutexFair for $name {
            unsafe fn unlock_fair(&self) {
                // SAFETY: the caller holds the lock.
                unsafe { self.0.unlock_fair() }
            }
        }

        // SAFETY: as above.
        unsafe impl lock_api::RawMutexTimed for $name {
            type Duration = Duration;
            type Instant = Instant;

            #[track_caller]
            fn try_lock_for(&self, timeout: Duration) -> bool {
                self.0.try_lock(Deadline::after(timeout), Location::caller())
            }

            #[track_caller]
            fn try_lock_until(&self, deadline: Instant) -> bool {
                self.0.try_lock(Deadline::at(deadline), Location::caller())
            }
        }
    };
}

raw_mutex!(RawMutex, unlock(StepMode::Step, false));
raw_mutex!(RawFairMutex, unlock_fair());
