//! `HashMap` and `HashSet`. An alias would not do, since `std` offers `new` only for its own hasher.

use std::collections::{self, hash_map};
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::{BitAnd, BitOr, BitXor, Deref, DerefMut, Index, Sub};

use super::random_state::RandomState;

/// The wrapper, with what dereferencing does not give it. `$item` is what it iterates over.
macro_rules! table {
    ($name:ident<$key:ident $(, $value:ident)?>, $item:ty) => {
        #[doc = concat!("Stands in for [`std::collections::", stringify!($name), "`].")]
        #[derive(Clone)]
        pub struct $name<$key, $($value,)? S = RandomState>(collections::$name<$key, $($value,)? S>);

        impl<$key, $($value)?> $name<$key, $($value)?> {
            /// An empty one.
            #[must_use]
            pub fn new() -> Self {
                Self::default()
            }

            /// An empty one with room for `capacity` entries.
            #[must_use]
            pub fn with_capacity(capacity: usize) -> Self {
                Self::with_capacity_and_hasher(capacity, RandomState::new())
            }
        }

        impl<$key, $($value,)? S> $name<$key, $($value,)? S> {
            /// An empty one that hashes with `hasher`.
            pub const fn with_hasher(hasher: S) -> Self {
                Self(collections::$name::with_hasher(hasher))
            }

            /// An empty one with room for `capacity` entries, that hashes with `hasher`.
            pub fn with_capacity_and_hasher(capacity: usize, hasher: S) -> Self {
                Self(collections::$name::with_capacity_and_hasher(capacity, hasher))
            }
        }

        impl<$key, $($value,)? S> Deref for $name<$key, $($value,)? S> {
            type Target = collections::$name<$key, $($value,)? S>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<$key, $($value,)? S> DerefMut for $name<$key, $($value,)? S> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }

        impl<$key, $($value,)? S: Default> Default for $name<$key, $($value,)? S> {
            fn default() -> Self {
                Self::with_hasher(S::default())
            }
        }

        impl<$key: fmt::Debug, $($value: fmt::Debug,)? S> fmt::Debug for $name<$key, $($value,)? S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl<$key: Eq + Hash, $($value: PartialEq,)? S: BuildHasher> PartialEq
            for $name<$key, $($value,)? S>
        {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$key: Eq + Hash, $($value: Eq,)? S: BuildHasher> Eq for $name<$key, $($value,)? S> {}

        impl<$key: Eq + Hash, $($value,)? const N: usize> From<[$item; N]>
            for $name<$key, $($value)?>
        {
            fn from(items: [$item; N]) -> Self {
                Self::from_iter(items)
            }
        }

        impl<$key: Eq + Hash, $($value,)? S: BuildHasher + Default> FromIterator<$item>
            for $name<$key, $($value,)? S>
        {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                Self(items.into_iter().collect())
            }
        }

        impl<$key, $($value,)? S, Item> Extend<Item> for $name<$key, $($value,)? S>
        where
            collections::$name<$key, $($value,)? S>: Extend<Item>,
        {
            fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
                self.0.extend(items);
            }
        }

        impl<$key, $($value,)? S> IntoIterator for $name<$key, $($value,)? S> {
            type Item = $item;
            type IntoIter = <collections::$name<$key, $($value,)? S> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.into_iter()
            }
        }

        impl<'a, $key, $($value,)? S> IntoIterator for &'a $name<$key, $($value,)? S> {
            type Item = <Self::IntoIter as Iterator>::Item;
            type IntoIter = <&'a collections::$name<$key, $($value,)? S> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }
    };
}

table!(HashMap<K, V>, (K, V));
table!(HashSet<T>, T);

impl<K, V, S> HashMap<K, V, S> {
    /// The keys.
    pub fn into_keys(self) -> hash_map::IntoKeys<K, V> {
        self.0.into_keys()
    }

    /// The values.
    pub fn into_values(self) -> hash_map::IntoValues<K, V> {
        self.0.into_values()
    }
}

impl<'a, K, V, S> IntoIterator for &'a mut HashMap<K, V, S> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = hash_map::IterMut<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut()
    }
}

impl<K, Q, V, S> Index<&Q> for HashMap<K, V, S>
where
    K: Eq + Hash + std::borrow::Borrow<Q>,
    Q: Eq + Hash + ?Sized,
    S: BuildHasher,
{
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        &self.0[key]
    }
}

macro_rules! set_operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<T: Eq + Hash + Clone, S: BuildHasher + Default> $operator for &HashSet<T, S> {
            type Output = HashSet<T, S>;

            fn $method(self, other: Self) -> Self::Output {
                HashSet($operator::$method(&self.0, &other.0))
            }
        }
    )*};
}

set_operators!(BitAnd::bitand, BitOr::bitor, BitXor::bitxor, Sub::sub);
