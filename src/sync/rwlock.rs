//! `RwLock` and its guards.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::lock::{lock_with_data, show_data};
use super::poison::{Exclusive, Poison};
use super::raw::{Deadline, Level, RawRwLock, Request};

/// Stands in for [`std::sync::RwLock`].
///
/// A waiting writer keeps new readers out, so a thread that takes a second read lock can deadlock.
/// Poison that a run causes ends with that run.
pub struct RwLock<T: ?Sized> {
    raw: RawRwLock,
    poison: Poison,
    data: UnsafeCell<T>,
}

// SAFETY: the lock gives `&mut T` to one thread, or `&T` to many.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

lock_with_data!(RwLock, RawRwLock);

impl<T: ?Sized> RwLock<T> {
    /// Waits for a read lock. The guard comes inside an error if the lock is poisoned.
    #[track_caller]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        self.raw.lock(Request::Read, Deadline::Never, Location::caller());
        self.poison.check(self.raw.object(), self.read_guard())
    }

    /// Takes a read lock if that needs no waiting.
    #[track_caller]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        if !self.raw.lock(Request::Read, Deadline::Now, Location::caller()) {
            return Err(TryLockError::WouldBlock);
        }
        Ok(self.poison.check(self.raw.object(), self.read_guard())?)
    }

    /// Waits for the write lock. The guard comes inside an error if the lock is poisoned.
    #[track_caller]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.raw.lock(Request::Write, Deadline::Never, Location::caller());
        self.poison.check(self.raw.object(), self.write_guard())
    }

    /// Takes the write lock if that needs no waiting.
    #[track_caller]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        if !self.raw.lock(Request::Write, Deadline::Now, Location::caller()) {
            return Err(TryLockError::WouldBlock);
        }
        Ok(self.poison.check(self.raw.object(), self.write_guard())?)
    }

    /// Only for a thread that has just got a read lock.
    fn read_guard(&self) -> RwLockReadGuard<'_, T> {
        let data = NonNull::new(self.data.get()).expect("it comes from a reference");
        RwLockReadGuard { raw: &self.raw, data }
    }

    /// Only for a thread that has just got the write lock.
    fn write_guard(&self) -> RwLockWriteGuard<'_, T> {
        RwLockWriteGuard { lock: self, access: Exclusive::new() }
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RwLock");
        match self.try_read() {
            Ok(guard) => fields.field("data", &guard),
            Err(TryLockError::Poisoned(error)) => fields.field("data", error.get_ref()),
            Err(TryLockError::WouldBlock) => fields.field("data", &format_args!("<locked>")),
        };
        fields.field("poisoned", &self.is_poisoned()).finish_non_exhaustive()
    }
}

/// Stands in for [`std::sync::RwLockReadGuard`].
#[must_use = "the lock is released as soon as its guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    raw: &'a RawRwLock,
    /// No reference, because a writer may get in before the guard's destructor has returned.
    data: NonNull<T>,
}

/// Stands in for [`std::sync::RwLockWriteGuard`].
#[must_use = "the lock is released as soon as its guard is dropped"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a> {
    lock: &'a RwLock<T>,
    access: Exclusive,
}

// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockReadGuard<'_, T> {}
// SAFETY: a shared guard gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockWriteGuard<'_, T> {}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Turns the write lock into a read lock, with no writer in between.
    #[track_caller]
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let guard = ManuallyDrop::new(guard);
        // As in `std`, this poisons nothing even during a panic.
        Self::note_writes(&guard);
        // SAFETY: the guard holds the write lock, and is never dropped.
        unsafe { guard.lock.raw.downgrade(Level::Write, Level::Read, Location::caller()) };
        guard.lock.read_guard()
    }

    fn note_writes(guard: &Self) {
        if guard.access.has_written {
            guard.lock.raw.note_write();
        }
    }
}

impl<T: ?Sized> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard borrows the lock, and holds it for reading.
        unsafe { self.data.as_ref() }
    }
}

impl<T: ?Sized> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the write lock.
        unsafe { &*self.lock.data.get() }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.access.has_written = true;
        // SAFETY: the guard holds the write lock.
        unsafe { &mut *self.lock.data.get() }
    }
}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the guard holds a read lock.
        unsafe { self.raw.unlock(Level::Read) }
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    fn drop(&mut self) {
        self.access.end(&self.lock.poison, self.lock.raw.object());
        Self::note_writes(self);
        // SAFETY: the guard holds the write lock.
        unsafe { self.lock.raw.unlock(Level::Write) }
    }
}

show_data!(RwLockReadGuard: Debug, Display);
show_data!(RwLockWriteGuard: Debug, Display);
