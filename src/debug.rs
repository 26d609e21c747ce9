//! `Debug` for the many types that, like `std`'s, show only their name.

/// Implements `Debug` as `Name { .. }`. The impl's generic parameters go in brackets before the type.
macro_rules! opaque_debug {
    ($([$($generics:tt)*])? $name:ident $(<$($argument:tt),*>)?) => {
        impl<$($($generics)*)?> std::fmt::Debug for $name $(<$($argument),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use opaque_debug;
