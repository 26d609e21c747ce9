//! `OnceLock`.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::raw::{OnPoison, PerRun, RawOnce};
use crate::rt;

/// Stands in for [`std::sync::OnceLock`].
///
/// Each run finds it empty, unless it was filled outside any run before the campaign began, and
/// only that run sees what it puts in. Values are dropped with the cell, so a static one leaks a
/// value for each run that uses it.
pub struct OnceLock<T>(PerRun<Slot<T>>);

struct Slot<T> {
    once: RawOnce,
    /// Set by the closure of `once`, so it never makes a thread wait.
    value: std::sync::OnceLock<T>,
    owner: Owner,
}

/// Tells a run's ledger whether a value that may own resources is still in its cell. It is a type
/// of its own so that the cell needs no destructor that names `T`.
struct Owner(AtomicU64);

impl Owner {
    fn initialise<T>(&self, f: impl FnOnce() -> T) -> T {
        let Some(run) = rt::current().filter(|_| std::mem::needs_drop::<T>()) else { return f() };
        let id = rt::unique();
        self.0.store(id, Relaxed);
        let first_age = run.with_ledger(|ledger| ledger.next_age());
        let value = f();
        run.with_ledger(|ledger| ledger.insert_once_value(id, first_age));
        value
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(run) = rt::current() {
            run.with_ledger(|ledger| ledger.remove_once_value(*self.0.get_mut()));
        }
    }
}

impl<T> Slot<T> {
    const fn new() -> Self {
        Self {
            once: RawOnce::new(),
            value: std::sync::OnceLock::new(),
            owner: Owner(AtomicU64::new(0)),
        }
    }

    fn filled(&self) -> &T {
        self.value.get().expect("its `once` is done")
    }
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> OnceLock<T> {
    /// An empty cell.
    #[must_use]
    pub const fn new() -> Self {
        Self(PerRun::new(Slot::new()))
    }

    /// The value, if there is one yet.
    #[track_caller]
    pub fn get(&self) -> Option<&T> {
        let slot = self.0.get();
        slot.once.is_done().then(|| slot.filled())
    }

    /// The value, if there is one yet.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.get_mut().value.get_mut()
    }

    /// Waits for the value.
    #[track_caller]
    pub fn wait(&self) -> &T {
        let slot = self.0.get();
        slot.once.wait(OnPoison::Proceed);
        slot.filled()
    }

    /// Fills the cell, or gives `value` back if it is full.
    #[track_caller]
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut unused = Some(value);
        self.get_or_init(|| unused.take().expect("it is taken only here"));
        unused.map_or(Ok(()), Err)
    }

    /// The value, which `f` makes if there is none. If `f` panics, the cell stays empty.
    #[track_caller]
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        self.initialise(OnPoison::Proceed, f)
    }

    /// The value, if there is one.
    pub fn into_inner(mut self) -> Option<T> {
        self.take()
    }

    /// Empties the cell.
    pub fn take(&mut self) -> Option<T> {
        self.0.take().value.into_inner()
    }

    #[track_caller]
    pub(super) fn initialise(&self, on_poison: OnPoison, f: impl FnOnce() -> T) -> &T {
        let slot = self.0.get();
        if slot.once.call(on_poison, |_| drop(slot.value.set(slot.owner.initialise(f)))) {
            self.0.settle();
        }
        slot.filled()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    fn from(value: T) -> Self {
        let mut cell = Self::new();
        let slot = cell.0.get_mut();
        slot.value = value.into();
        slot.once.set_done();
        cell.0.settle();
        cell
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.get().cloned().map_or_else(Self::new, Self::from)
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

impl<T: fmt::Debug> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        show("OnceLock", self.get(), f)
    }
}

pub(super) fn show(
    name: &str,
    value: Option<&impl fmt::Debug>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    match value {
        Some(value) => f.debug_tuple(name).field(value).finish(),
        None => f.debug_tuple(name).field(&format_args!("<uninit>")).finish(),
    }
}
