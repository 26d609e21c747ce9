//! The traits that `Arc` passes on to its value, and its conversions.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc as StdArc;

use super::Arc;

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: ?Sized> AsRef<T> for Arc<T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> Borrow<T> for Arc<T> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Arc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: ?Sized + Eq> Eq for Arc<T> {}

impl<T: ?Sized + PartialOrd> PartialOrd for Arc<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

impl<T: ?Sized + Ord> Ord for Arc<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T: ?Sized + Hash> Hash for Arc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<T: ?Sized> fmt::Pointer for Arc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&self.0, f)
    }
}

impl<T: ?Sized + Error> Error for Arc<T> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

impl<T: Default> Default for Arc<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Default for Arc<[T]> {
    #[track_caller]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Default for Arc<str> {
    #[track_caller]
    fn default() -> Self {
        "".into()
    }
}

impl Default for Arc<CStr> {
    #[track_caller]
    fn default() -> Self {
        c"".into()
    }
}

/// Conversions that allocate, as `[generics] source => pointee`.
macro_rules! conversions {
    ($([$($generics:tt)*] $source:ty => $pointee:ty,)*) => {$(
        impl<$($generics)*> From<$source> for Arc<$pointee> {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self::fresh(source.into())
            }
        }
    )*};
}

conversions! {
    [T] T => T,
    [T: ?Sized] Box<T> => T,
    [T] Vec<T> => [T],
    [T, const N: usize] [T; N] => [T],
    [T: Clone] &[T] => [T],
    [T: Clone] &mut [T] => [T],
    [] &str => str,
    [] &mut str => str,
    [] String => str,
    [] &CStr => CStr,
    [] &mut CStr => CStr,
    [] CString => CStr,
    [] &OsStr => OsStr,
    [] &mut OsStr => OsStr,
    [] OsString => OsStr,
    [] &Path => Path,
    [] &mut Path => Path,
    [] PathBuf => Path,
}

impl<'a, B: ToOwned + ?Sized> From<Cow<'a, B>> for Arc<B>
where
    StdArc<B>: From<Cow<'a, B>>,
{
    #[track_caller]
    fn from(source: Cow<'a, B>) -> Self {
        Self::fresh(source.into())
    }
}

impl From<Arc<str>> for Arc<[u8]> {
    fn from(text: Arc<str>) -> Self {
        Self(Arc::unwrap(text).into())
    }
}

impl<T, const N: usize> TryFrom<Arc<[T]>> for Arc<[T; N]> {
    type Error = Arc<[T]>;

    fn try_from(slice: Arc<[T]>) -> Result<Self, Self::Error> {
        Arc::unwrap(slice).try_into().map(Self).map_err(Arc)
    }
}

impl<T> FromIterator<T> for Arc<[T]> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::fresh(items.into_iter().collect())
    }
}
