//! `Once`.

use std::fmt;

pub use ::parking_lot::OnceState;

use crate::sync;

/// Runs one closure, however many threads bring one. It is new in each run, like [`sync::Once`].
pub struct Once(sync::Once);

impl Once {
    /// A `Once` that has not been called.
    pub const fn new() -> Self {
        Self(sync::Once::new())
    }

    /// How far it has got.
    #[track_caller]
    pub fn state(&self) -> OnceState {
        self.0.state()
    }

    /// Calls `f` if no closure has run yet, and returns once one has finished.
    ///
    /// # Panics
    /// If an earlier closure has panicked.
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        self.0.call_once(f);
    }

    /// Like [`Self::call_once`], but it tries again after a panic.
    #[track_caller]
    pub fn call_once_force<F: FnOnce(OnceState)>(&self, f: F) {
        self.0.call_once_force(|state| {
            f(if state.is_poisoned() { OnceState::Poisoned } else { OnceState::New });
        });
    }
}

impl Default for Once {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Once {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Once").field("state", &self.state()).finish()
    }
}
