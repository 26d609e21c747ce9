//! `Weak`.

use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::Weak as StdWeak;

use racefuzz_core::engine::OpKind::Update;
use racefuzz_core::engine::Ordering::{Acquire, Relaxed, Release};

use super::Arc;
use super::count::Count;

/// Stands in for [`std::sync::Weak`].
#[repr(transparent)]
pub struct Weak<T: ?Sized>(pub(super) StdWeak<T>);

impl<T> Weak<T> {
    /// A pointer to nothing.
    #[must_use]
    pub const fn new() -> Self {
        Self(StdWeak::new())
    }
}

impl<T: ?Sized> Weak<T> {
    /// Wraps `std`'s `Weak`; see [`Arc`] for why.
    pub fn from_std(weak: StdWeak<T>) -> Self {
        Self(weak)
    }

    /// `std`'s `Weak`. A run does not see what is done with it.
    pub fn into_std(self) -> StdWeak<T> {
        // SAFETY: `self` is never dropped, so the copy is the only owner of its count.
        unsafe { std::ptr::read(&ManuallyDrop::new(self).0) }
    }

    /// An `Arc`, if the value is still alive.
    #[must_use]
    #[track_caller]
    pub fn upgrade(&self) -> Option<Arc<T>> {
        let count = Count::consult(self.as_ptr(), Update(Acquire), Location::caller());
        let upgraded = self.0.upgrade().map(Arc);
        if let Some(count) = count {
            count.add(upgraded.is_some().into());
            Count::add_handles(self.as_ptr(), upgraded.is_some().into());
        }
        upgraded
    }

    /// How many [`Arc`]s point to the value.
    #[must_use]
    #[track_caller]
    pub fn strong_count(&self) -> usize {
        Count::read(self.as_ptr(), Relaxed, Location::caller());
        self.0.strong_count()
    }

    /// How many `Weak`s point to the value; 0 once it is gone.
    #[must_use]
    #[track_caller]
    pub fn weak_count(&self) -> usize {
        Count::read(self.as_ptr(), Relaxed, Location::caller());
        self.0.weak_count()
    }

    /// Whether both point to one allocation, or both to none.
    #[must_use]
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }

    /// Where the value is, or was.
    #[must_use]
    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    /// A pointer that keeps its weak count, for [`Self::from_raw`].
    #[must_use = "the allocation is leaked unless the pointer is turned back"]
    pub fn into_raw(self) -> *const T {
        self.into_std().into_raw()
    }

    /// Takes back the count of a pointer from [`Self::into_raw`].
    ///
    /// # Safety
    /// As for [`std::sync::Weak::from_raw`].
    pub unsafe fn from_raw(ptr: *const T) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { StdWeak::from_raw(ptr) })
    }
}

impl<T: ?Sized> Clone for Weak<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        if let Some(count) = Count::adjust(self.as_ptr(), Relaxed, Location::caller()) {
            count.add(1);
        }
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Drop for Weak<T> {
    fn drop(&mut self) {
        if let Some(count) = Count::adjust(self.as_ptr(), Release, Location::caller()) {
            count.add(-1);
        }
    }
}

impl<T> Default for Weak<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: ?Sized> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
