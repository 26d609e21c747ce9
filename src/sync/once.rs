//! `Once`.

use super::raw::{OnPoison, PerRun, RawOnce};
use crate::debug::opaque_debug;

/// Stands in for [`std::sync::Once`].
///
/// Each run finds it new, unless it was completed outside any run before the campaign began. A
/// static one keeps about a hundred bytes for each run that uses it.
pub struct Once(PerRun<RawOnce>);

/// Stands in for [`std::sync::OnceState`].
#[derive(Debug)]
pub struct OnceState {
    poisoned: bool,
}

impl OnceState {
    /// Whether an earlier closure has panicked.
    pub fn is_poisoned(&self) -> bool {
        self.poisoned
    }
}

impl Once {
    /// A `Once` that has not been called.
    #[must_use]
    #[expect(clippy::new_without_default, reason = "`std`'s has none")]
    pub const fn new() -> Self {
        Self(PerRun::new(RawOnce::new()))
    }

    /// Calls `f` if no closure has run yet, and returns once one has finished.
    ///
    /// # Panics
    /// If an earlier closure has panicked.
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        self.call(OnPoison::Panic("Once"), |_| f());
    }

    /// Like [`Self::call_once`], but it tries again after a panic.
    #[track_caller]
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        self.call(OnPoison::Proceed, |poisoned| f(&OnceState { poisoned }));
    }

    /// Whether a closure has finished.
    #[track_caller]
    pub fn is_completed(&self) -> bool {
        self.0.get().is_done()
    }

    /// Waits until a closure has finished.
    ///
    /// # Panics
    /// If one panics.
    #[track_caller]
    pub fn wait(&self) {
        self.0.get().wait(OnPoison::Panic("Once"));
    }

    /// Waits until a closure has finished, however many panic first.
    #[track_caller]
    pub fn wait_force(&self) {
        self.0.get().wait(OnPoison::Proceed);
    }

    #[track_caller]
    pub(crate) fn state(&self) -> parking_lot::OnceState {
        self.0.get().state()
    }

    #[track_caller]
    fn call(&self, on_poison: OnPoison, f: impl FnOnce(bool)) {
        if self.0.get().call(on_poison, f) {
            self.0.settle();
        }
    }
}

opaque_debug!(Once);
