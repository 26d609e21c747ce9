//! `Arc` and `Weak`: `std`'s, with each use of the counts announced, in the ordering that it has.
#![allow(unsafe_code)]

mod count;
mod io;
mod traits;
mod waker;
mod weak;

use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc as StdArc;

use racefuzz_core::engine::OpKind::Update;
use racefuzz_core::engine::Ordering::{Acquire, Relaxed, Release};

use self::count::Count;
pub use self::weak::Weak;

/// Stands in for [`std::sync::Arc`].
///
/// Stable Rust keeps three things for `std`'s own type. [`Arc::from_std`] and [`Arc::into_std`]
/// convert at no cost, and serve for the first two:
///
/// - Unsized coercion. Coerce `std`'s, and wrap the result.
/// - `self: Arc<Self>`. Such methods, [`Wake::wake`](std::task::Wake::wake) among them, take
///   `std`'s. `Waker::from` accepts this type as it is.
/// - What an `Arc<&T>` borrows must outlive it, so must be declared before it.
///
/// ```
/// use racefuzz::sync::Arc;
/// use std::fmt::Display;
///
/// let number = Arc::new(7);
/// let shown = Arc::<dyn Display>::from_std(Arc::into_std(number.clone()) as _);
/// assert_eq!(shown.to_string(), "7");
/// assert_eq!(Arc::strong_count(&number), 2);
/// ```
#[repr(transparent)]
pub struct Arc<T: ?Sized>(StdArc<T>);

impl<T> Arc<T> {
    /// Moves `value` to the heap.
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::fresh(StdArc::new(value))
    }

    /// Like [`Self::new`], for a value that `make` builds around a weak pointer to itself.
    #[track_caller]
    pub fn new_cyclic<F: FnOnce(&Weak<T>) -> T>(make: F) -> Self {
        Self::from_std(StdArc::new_cyclic(|weak| {
            Count::forget(weak.as_ptr());
            make(&Weak(weak.clone()))
        }))
    }

    /// Room for a value.
    #[must_use]
    #[track_caller]
    pub fn new_uninit() -> Arc<MaybeUninit<T>> {
        Arc::fresh(StdArc::new_uninit())
    }

    /// Room for a value, filled with zeros.
    #[must_use]
    #[track_caller]
    pub fn new_zeroed() -> Arc<MaybeUninit<T>> {
        Arc::fresh(StdArc::new_zeroed())
    }

    /// Like [`Self::new`], pinned.
    #[must_use]
    #[track_caller]
    pub fn pin(value: T) -> Pin<Self> {
        // SAFETY: the value is on the heap, and a pinned `Arc` offers no way to move it.
        unsafe { Pin::new_unchecked(Self::new(value)) }
    }

    /// The value, if `this` is its only `Arc`.
    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        let count = Count::consult(Self::as_ptr(&this), Update(Relaxed), Location::caller());
        let value = Self::as_ptr(&this);
        let result = StdArc::try_unwrap(Self::unwrap(this)).map_err(Self);
        match (count, &result) {
            (Some(count), Ok(_)) => {
                count.add(-1);
                count.acquire();
                Count::add_handles(value, -1);
            }
            (Some(count), Err(_)) => count.add(0),
            (None, _) => {}
        }
        result
    }

    /// The value, if `this` is its last `Arc`. If all owners call this, exactly one gets it.
    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let count = Count::consult(Self::as_ptr(&this), Update(Release), Location::caller());
        Self::note_drop(&this, count);
        StdArc::into_inner(Self::unwrap(this))
    }

    /// The value if `this` is its only `Arc`, and otherwise a clone of it.
    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T
    where
        T: Clone,
    {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }

    /// The value, after moving `this` to a clone of it if it is shared.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T
    where
        T: Clone,
    {
        if Self::get_mut(this).is_none() && StdArc::strong_count(&this.0) > 1 {
            *this = Self::new(T::clone(this));
        }
        // With only weak pointers left, this moves the value away from them.
        let before = Self::as_ptr(this);
        let value = StdArc::make_mut(&mut this.0);
        if !std::ptr::eq(value, before) {
            Count::add_handles(before, -1);
            Count::forget(value);
            Count::adopt(value, Location::caller());
        }
        value
    }
}

impl<T> Arc<[T]> {
    /// Room for `len` values.
    #[must_use]
    #[track_caller]
    pub fn new_uninit_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Arc::fresh(StdArc::new_uninit_slice(len))
    }

    /// Room for `len` values, filled with zeros.
    #[must_use]
    #[track_caller]
    pub fn new_zeroed_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Arc::fresh(StdArc::new_zeroed_slice(len))
    }
}

impl<T> Arc<MaybeUninit<T>> {
    /// The same allocation, as a value.
    ///
    /// # Safety
    /// It must be initialised.
    #[must_use]
    pub unsafe fn assume_init(self) -> Arc<T> {
        // SAFETY: by the caller's promise.
        Arc(unsafe { Self::unwrap(self).assume_init() })
    }
}

impl<T> Arc<[MaybeUninit<T>]> {
    /// The same allocation, as values.
    ///
    /// # Safety
    /// All must be initialised.
    #[must_use]
    pub unsafe fn assume_init(self) -> Arc<[T]> {
        // SAFETY: by the caller's promise.
        Arc(unsafe { Self::unwrap(self).assume_init() })
    }
}

impl Arc<dyn Any + Send + Sync> {
    /// The same allocation as a `T`, if it is one.
    pub fn downcast<T: Any + Send + Sync>(self) -> Result<Arc<T>, Self> {
        Self::unwrap(self).downcast().map(Arc).map_err(Self)
    }
}

impl<T: ?Sized> Arc<T> {
    /// Wraps `std`'s `Arc`, which may have other owners of either kind.
    #[track_caller]
    pub fn from_std(arc: StdArc<T>) -> Self {
        Count::adopt(StdArc::as_ptr(&arc), Location::caller());
        Self(arc)
    }

    /// `std`'s `Arc`. A run does not see its clones and drops, nor the order that they give.
    pub fn into_std(this: Self) -> StdArc<T> {
        Count::add_handles(Self::as_ptr(&this), -1);
        Self::unwrap(this)
    }

    /// `std`'s `Arc`, which still counts as one of ours.
    fn unwrap(this: Self) -> StdArc<T> {
        // SAFETY: `this` is never dropped, so the copy is the only owner of its count.
        unsafe { std::ptr::read(&ManuallyDrop::new(this).0) }
    }

    /// A pointer to the value that keeps its count, for [`Self::from_raw`].
    #[must_use = "the value is leaked unless the pointer is turned back"]
    pub fn into_raw(this: Self) -> *const T {
        StdArc::into_raw(Self::unwrap(this))
    }

    /// Takes back the count of a pointer from [`Self::into_raw`].
    ///
    /// # Safety
    /// As for [`std::sync::Arc::from_raw`].
    pub unsafe fn from_raw(ptr: *const T) -> Self {
        // SAFETY: by the caller's promise.
        Self(unsafe { StdArc::from_raw(ptr) })
    }

    /// Adds a count for a pointer from [`Self::into_raw`].
    ///
    /// # Safety
    /// As for [`std::sync::Arc::increment_strong_count`].
    #[track_caller]
    pub unsafe fn increment_strong_count(ptr: *const T) {
        // SAFETY: by the caller's promise, and the pointer's own count is not given up.
        let borrowed = ManuallyDrop::new(unsafe { Self::from_raw(ptr) });
        std::mem::forget(Self::clone(&borrowed));
    }

    /// Gives up the count of a pointer from [`Self::into_raw`].
    ///
    /// # Safety
    /// As for [`std::sync::Arc::decrement_strong_count`].
    pub unsafe fn decrement_strong_count(ptr: *const T) {
        // SAFETY: by the caller's promise.
        drop(unsafe { Self::from_raw(ptr) });
    }

    /// Where the value is.
    #[must_use]
    pub fn as_ptr(this: &Self) -> *const T {
        StdArc::as_ptr(&this.0)
    }

    /// Whether both point to one allocation.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        StdArc::ptr_eq(&this.0, &other.0)
    }

    /// A pointer that does not keep the value alive.
    #[must_use]
    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        if let Some(count) = Count::adjust(Self::as_ptr(this), Relaxed, Location::caller()) {
            count.add(1);
        }
        Weak(StdArc::downgrade(&this.0))
    }

    /// How many `Arc`s point to the value.
    #[must_use]
    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        Count::read(Self::as_ptr(this), Relaxed, Location::caller());
        StdArc::strong_count(&this.0)
    }

    /// How many [`Weak`]s point to the value.
    #[must_use]
    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        Count::read(Self::as_ptr(this), Relaxed, Location::caller());
        StdArc::weak_count(&this.0)
    }

    /// The value, if nothing else points to it.
    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        Count::read(Self::as_ptr(this), Acquire, Location::caller());
        StdArc::get_mut(&mut this.0)
    }

    #[track_caller]
    fn fresh(arc: StdArc<T>) -> Self {
        Count::forget(StdArc::as_ptr(&arc));
        Self::from_std(arc)
    }

    fn note_drop(this: &Self, count: Option<Count>) {
        if let Some(count) = count {
            count.add(-1);
            Count::add_handles(Self::as_ptr(this), -1);
            if StdArc::strong_count(&this.0) == 1 {
                count.acquire();
                // The address may come back through `from_std`, which cannot tell that it is new.
                if StdArc::weak_count(&this.0) == 0 {
                    Count::forget(Self::as_ptr(this));
                }
            }
        }
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        if let Some(count) = Count::adjust(Self::as_ptr(self), Relaxed, Location::caller()) {
            count.add(1);
            Count::add_handles(Self::as_ptr(self), 1);
        }
        Self(StdArc::clone(&self.0))
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        Self::note_drop(self, Count::adjust(Self::as_ptr(self), Release, Location::caller()));
    }
}
