//! loom's `UnsafeCell`.
#![allow(unsafe_code)]

use std::fmt;

use super::Identity;
use crate::engine::OpKind;

/// Stands in for [`std::cell::UnsafeCell`], with loom's methods, which say whether they write.
///
/// An access counts as happening at the call. One that lasts while the thread synchronises is
/// checked only at its start.
#[derive(Default)]
pub struct UnsafeCell<T: ?Sized> {
    identity: Identity,
    value: std::cell::UnsafeCell<T>,
}

impl<T> UnsafeCell<T> {
    /// A cell that holds `value`.
    pub const fn new(value: T) -> Self {
        Self { identity: Identity::new(), value: std::cell::UnsafeCell::new(value) }
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> UnsafeCell<T> {
    /// Calls `f` with a pointer to read through.
    #[track_caller]
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        self.get().with(f)
    }

    /// Calls `f` with a pointer to write through.
    #[track_caller]
    pub fn with_mut<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        self.get_mut().with(f)
    }

    /// A pointer to read through.
    #[track_caller]
    pub fn get(&self) -> ConstPtr<T> {
        self.identity.announce(OpKind::Read);
        ConstPtr(self.value.get())
    }

    /// A pointer to write through.
    #[track_caller]
    pub fn get_mut(&self) -> MutPtr<T> {
        self.identity.announce(OpKind::Write);
        MutPtr(self.value.get())
    }
}

impl<T> From<T> for UnsafeCell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> fmt::Debug for UnsafeCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// The pointer from [`UnsafeCell::get`].
#[derive(Debug)]
pub struct ConstPtr<T: ?Sized>(*const T);

impl<T: ?Sized> ConstPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing a raw pointer.
    pub unsafe fn deref(&self) -> &T {
        // SAFETY: by the caller's promise.
        unsafe { &*self.0 }
    }

    /// Calls `f` with the raw pointer.
    pub fn with<F: FnOnce(*const T) -> R, R>(&self, f: F) -> R {
        f(self.0)
    }
}

/// The pointer from [`UnsafeCell::get_mut`].
#[derive(Debug)]
pub struct MutPtr<T: ?Sized>(*mut T);

impl<T: ?Sized> MutPtr<T> {
    /// The value.
    ///
    /// # Safety
    /// As for dereferencing a raw pointer mutably.
    #[expect(clippy::mut_from_ref, reason = "this is loom's signature")]
    pub unsafe fn deref(&self) -> &mut T {
        // SAFETY: by the caller's promise.
        unsafe { &mut *self.0 }
    }

    /// Calls `f` with the raw pointer.
    pub fn with<F: FnOnce(*mut T) -> R, R>(&self, f: F) -> R {
        f(self.0)
    }
}
