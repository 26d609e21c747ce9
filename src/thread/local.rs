//! Thread-locals. In a run each virtual thread has its own, destroyed when it ends.

use std::cell::{Cell, RefCell};
use std::fmt;

use crate::debug::opaque_debug;
use crate::rt;

/// [`std::thread_local!`], with a value for each virtual thread of each run.
///
/// ```
/// use std::cell::Cell;
///
/// racefuzz::thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
///
/// racefuzz::check(|| {
///     assert_eq!(DEPTH.replace(1), 0);
///     racefuzz::thread::spawn(|| assert_eq!(DEPTH.get(), 0)).join().unwrap();
/// });
/// ```
#[macro_export]
macro_rules! thread_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $init:expr);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::thread::LocalKey<$type> = {
            fn __initial_value() -> $type {
                $init
            }
            ::std::thread_local! {
                static __PRESET: ::std::cell::Cell<::std::option::Option<::std::mem::ManuallyDrop<$type>>> =
                    const { ::std::cell::Cell::new(::std::option::Option::None) };
                static __REAL: $type = match __PRESET.take() {
                    ::std::option::Option::Some(value) => ::std::mem::ManuallyDrop::into_inner(value),
                    ::std::option::Option::None => __initial_value(),
                };
            }
            $crate::thread::LocalKey::new(&__REAL, &__PRESET, __initial_value)
        };
    )*};
}

/// Hands a first value to the real key's initialiser. It has no destructor, so it is always there.
type Preset<T> = std::thread::LocalKey<Cell<Option<std::mem::ManuallyDrop<T>>>>;

/// [`std::thread::LocalKey`], as [`thread_local!`](crate::thread_local) declares it.
pub struct LocalKey<T: 'static> {
    real: &'static std::thread::LocalKey<T>,
    preset: &'static Preset<T>,
    init: fn() -> T,
}

/// A thread-local was used during or after its destruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("already destroyed")
    }
}

impl std::error::Error for AccessError {}

const DESTROYED: &str = "cannot access a Thread Local Storage value during or after destruction";

impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(
        real: &'static std::thread::LocalKey<T>,
        preset: &'static Preset<T>,
        init: fn() -> T,
    ) -> Self {
        Self { real, preset, init }
    }

    /// Lends `f` this thread's value, which is made on first use.
    ///
    /// # Panics
    ///
    /// If the value is being destroyed, or has been.
    #[track_caller]
    pub fn with<F, R>(&'static self, f: F) -> R
    where
        F: FnOnce(&T) -> R,
    {
        self.try_with(f).expect(DESTROYED)
    }

    /// [`Self::with`], with an error in place of the panic.
    pub fn try_with<F, R>(&'static self, f: F) -> Result<R, AccessError>
    where
        F: FnOnce(&T) -> R,
    {
        match rt::current() {
            Some(run) => run.local(self.key(), self.init).map(|value| f(&value)),
            None => self.real.try_with(f).ok(),
        }
        .ok_or(AccessError)
    }

    fn key(&'static self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Makes `value` this thread's first, without running the initialiser. If there is one
    /// already, `value` comes back.
    #[track_caller]
    fn initialise(&'static self, value: T) -> Option<T> {
        let Some(run) = rt::current() else {
            self.preset.set(Some(std::mem::ManuallyDrop::new(value)));
            let access = self.real.try_with(|_| ());
            let unused = self.preset.take().map(std::mem::ManuallyDrop::into_inner);
            access.expect(DESTROYED);
            return unused;
        };
        let mut value = Some(value);
        run.local(self.key(), || value.take().expect("it is taken once")).expect(DESTROYED);
        value
    }
}

impl<T: 'static> LocalKey<Cell<T>> {
    /// Sets the value, without running the initialiser.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        if let Some(unused) = self.initialise(Cell::new(value)) {
            self.replace(unused.into_inner());
        }
    }

    /// A copy of the value.
    #[track_caller]
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    /// Takes the value, and leaves the default.
    #[track_caller]
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }

    /// Sets the value, and gives the old one.
    #[track_caller]
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T: 'static> LocalKey<RefCell<T>> {
    /// Lends `f` the value. It panics if that is borrowed mutably.
    #[track_caller]
    pub fn with_borrow<F, R>(&'static self, f: F) -> R
    where
        F: FnOnce(&T) -> R,
    {
        self.with(|cell| f(&cell.borrow()))
    }

    /// Lends `f` the value mutably. It panics if that is borrowed.
    #[track_caller]
    pub fn with_borrow_mut<F, R>(&'static self, f: F) -> R
    where
        F: FnOnce(&mut T) -> R,
    {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }

    /// Sets the value, without running the initialiser. It panics if the value is borrowed.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        if let Some(unused) = self.initialise(RefCell::new(value)) {
            self.replace(unused.into_inner());
        }
    }

    /// Takes the value, and leaves the default. It panics if the value is borrowed.
    #[track_caller]
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    /// Sets the value, and gives the old one. It panics if the value is borrowed.
    #[track_caller]
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

opaque_debug!([T: 'static] LocalKey<T>);
