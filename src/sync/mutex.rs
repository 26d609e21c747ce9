//! `Mutex` and its guard.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::lock::{lock_with_data, show_data};
use super::poison::{Exclusive, Poison};
use super::raw::{Deadline, RawMutex};
use crate::rt::StepMode;

/// Stands in for [`std::sync::Mutex`].
///
/// Poison that a run causes ends with that run. Data in a static mutex does not.
pub struct Mutex<T: ?Sized> {
    raw: RawMutex,
    poison: Poison,
    data: UnsafeCell<T>,
}

// SAFETY: the lock gives the data to one thread at a time.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

lock_with_data!(Mutex, RawMutex);

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock. The guard comes inside an error if the mutex is poisoned.
    #[inline]
    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        self.raw.lock(Location::caller());
        self.guard()
    }

    /// Takes the lock if it is free.
    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        if !self.raw.try_lock(Deadline::Now, Location::caller()) {
            return Err(TryLockError::WouldBlock);
        }
        Ok(self.guard()?)
    }

    /// Only for a thread that has just taken the lock.
    #[inline]
    fn guard(&self) -> LockResult<MutexGuard<'_, T>> {
        let guard = MutexGuard { mutex: self, access: Exclusive::new() };
        self.poison.check(self.raw.object(), guard)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Mutex");
        match self.try_lock() {
            Ok(guard) => fields.field("data", &guard),
            Err(TryLockError::Poisoned(error)) => fields.field("data", error.get_ref()),
            Err(TryLockError::WouldBlock) => fields.field("data", &"<locked>"),
        };
        fields.field("poisoned", &self.is_poisoned()).finish_non_exhaustive()
    }
}

/// Stands in for [`std::sync::MutexGuard`].
#[must_use = "the mutex is unlocked as soon as its guard is dropped"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized + 'a> {
    mutex: &'a Mutex<T>,
    access: Exclusive,
}

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for MutexGuard<'_, T> {}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    pub(super) fn mutex(guard: &Self) -> &'a Mutex<T> {
        guard.mutex
    }

    /// Unlocks as part of the current step.
    pub(super) fn unlock_quietly(guard: Self) {
        // SAFETY: the guard is never used or dropped again.
        unsafe { Self::unlock(&ManuallyDrop::new(guard), StepMode::Quiet) }
    }

    /// # Safety
    /// It must be the last use of the guard.
    unsafe fn unlock(guard: &Self, mode: StepMode) {
        let Mutex { raw, poison, .. } = guard.mutex;
        guard.access.end(poison, raw.object());
        // SAFETY: a guard holds the lock.
        unsafe { raw.unlock(mode, guard.access.has_written) }
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: a guard holds the lock.
        unsafe { &*self.mutex.data.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.access.has_written = true;
        // SAFETY: a guard holds the lock.
        unsafe { &mut *self.mutex.data.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { Self::unlock(self, StepMode::Step) }
    }
}

show_data!(MutexGuard: Debug, Display);
