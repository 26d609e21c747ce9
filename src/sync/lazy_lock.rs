//! `LazyLock`.
#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

use parking_lot::Mutex;

use super::once_lock::{OnceLock, show};
use super::raw::OnPoison;

/// Stands in for [`std::sync::LazyLock`].
///
/// Each run makes its own value, as with [`OnceLock`]. That takes an initialiser that can be called
/// again, so one that several runs use must have the default `F`, as statics do.
pub struct LazyLock<T, F = fn() -> T> {
    cell: OnceLock<T>,
    initialiser: Mutex<Option<F>>,
}

impl<T: RefUnwindSafe + UnwindSafe, F: UnwindSafe> RefUnwindSafe for LazyLock<T, F> {}

impl<T, F: FnOnce() -> T> LazyLock<T, F> {
    /// A value that `f` makes on first use.
    pub const fn new(f: F) -> Self {
        Self { cell: OnceLock::new(), initialiser: Mutex::new(Some(f)) }
    }

    /// The value, made now if need be.
    ///
    /// # Panics
    /// If the initialiser panics, or has done so.
    #[track_caller]
    pub fn force(this: &Self) -> &T {
        this.cell.initialise(OnPoison::Panic("LazyLock"), || Self::initialiser(this)())
    }

    /// Like [`Self::force`], mutably.
    #[track_caller]
    pub fn force_mut(this: &mut Self) -> &mut T {
        Self::force(this);
        Self::get_mut(this).expect("it has been forced")
    }

    fn initialiser(this: &Self) -> F {
        let mut initialiser = this.initialiser.lock();
        if typeid::of::<F>() == typeid::of::<fn() -> T>() {
            // SAFETY: but for lifetimes `F` is a function pointer, and those are `Copy`.
            return unsafe { std::ptr::read(&*initialiser) }.expect("it is never taken");
        }
        initialiser.take().expect(
            "another run has used up this `LazyLock`'s closure; \
             give it the type `LazyLock<T>`, or create it inside the test",
        )
    }
}

impl<T, F> LazyLock<T, F> {
    /// The value, if it has been made.
    #[track_caller]
    pub fn get(this: &Self) -> Option<&T> {
        this.cell.get()
    }

    /// The value, if it has been made.
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        this.cell.get_mut()
    }
}

impl<T, F: FnOnce() -> T> Deref for LazyLock<T, F> {
    type Target = T;

    #[track_caller]
    fn deref(&self) -> &T {
        Self::force(self)
    }
}

impl<T, F: FnOnce() -> T> DerefMut for LazyLock<T, F> {
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        Self::force_mut(self)
    }
}

impl<T: Default> Default for LazyLock<T> {
    fn default() -> Self {
        Self::new(T::default)
    }
}

impl<T: fmt::Debug, F> fmt::Debug for LazyLock<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show("LazyLock", Self::get(self), f)
    }
}

/// Declares static [`LazyLock`]s in the syntax of `lazy_static`, as loom's and shuttle's macros do.
///
/// ```
/// racefuzz::lazy_static! {
///     static ref LOG: racefuzz::sync::Mutex<Vec<u8>> = Default::default();
/// }
///
/// racefuzz::check(|| {
///     LOG.lock().unwrap().push(1);
///     assert_eq!(*LOG.lock().unwrap(), [1]);
/// });
/// ```
#[macro_export]
macro_rules! lazy_static {
    ($($(#[$attribute:meta])* $visibility:vis static ref $name:ident: $type:ty = $init:expr;)*) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::sync::LazyLock<$type> =
            $crate::sync::LazyLock::new(|| $init);
    )*};
}
