//! What `std`'s `Mutex` and `RwLock`, and their guards, have in common.

/// The methods and traits of a lock with the fields `raw`, `poison` and `data` that need no locking.
macro_rules! lock_with_data {
    ($lock:ident, $raw:ident) => {
        impl<T> $lock<T> {
            /// An unlocked lock around `value`.
            pub const fn new(value: T) -> Self {
                Self { raw: $raw::new(), poison: Poison::new(), data: UnsafeCell::new(value) }
            }

            /// The data, inside an error if the lock is poisoned.
            pub fn into_inner(self) -> LockResult<T> {
                self.poison.check(self.raw.object(), self.data.into_inner())
            }
        }

        impl<T: ?Sized> $lock<T> {
            /// Whether a thread has panicked while it held the lock exclusively.
            #[track_caller]
            pub fn is_poisoned(&self) -> bool {
                self.poison.is_set(self.raw.object())
            }

            /// Forgets that a thread has panicked while it held the lock.
            #[track_caller]
            pub fn clear_poison(&self) {
                self.poison.set(self.raw.object(), false);
            }

            /// The data, without locking; inside an error if the lock is poisoned.
            pub fn get_mut(&mut self) -> LockResult<&mut T> {
                self.poison.check(self.raw.object(), self.data.get_mut())
            }
        }

        impl<T: Default> Default for $lock<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $lock<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: ?Sized> std::panic::UnwindSafe for $lock<T> {}
        impl<T: ?Sized> std::panic::RefUnwindSafe for $lock<T> {}
    };
}

/// Has a guard format as its data does, in each of these traits.
macro_rules! show_data {
    ($guard:ident: $($format:ident),*) => {$(
        impl<T: ?Sized + fmt::$format> fmt::$format for $guard<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }
    )*};
}

pub(super) use {lock_with_data, show_data};
