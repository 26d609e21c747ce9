//! Doing something once.

use std::panic::Location;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::OnceState;
use scopeguard::ScopeGuard;

use super::{Deadline, Monitor};
use crate::sync::atomic::AtomicBool;

/// What to do if an earlier attempt has panicked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnPoison {
    /// Panic, naming this type.
    Panic(&'static str),
    Proceed,
}

impl OnPoison {
    /// Whether a call that finds `state` has nothing more to do or to wait for.
    fn stops_at(self, state: OnceState) -> bool {
        state == OnceState::Done || state == OnceState::Poisoned && self != Self::Proceed
    }

    #[track_caller]
    fn check(self, state: OnceState) {
        if let (Self::Panic(name), OnceState::Poisoned) = (self, state) {
            panic!("{name} instance has previously been poisoned");
        }
    }
}

pub(crate) struct RawOnce {
    /// The fast path. It is set before `state` is [`OnceState::Done`].
    done: AtomicBool,
    state: Monitor<OnceState>,
}

impl Default for RawOnce {
    fn default() -> Self {
        Self::new()
    }
}

impl RawOnce {
    pub const fn new() -> Self {
        Self { done: AtomicBool::new(false), state: Monitor::new(OnceState::New) }
    }

    /// Marks it done without a step, which no other thread could tell.
    pub fn set_done(&mut self) {
        *self.done.get_mut() = true;
        *self.state.get_mut() = OnceState::Done;
    }

    #[track_caller]
    pub fn is_done(&self) -> bool {
        self.done.load(Acquire)
    }

    #[track_caller]
    pub fn state(&self) -> OnceState {
        if self.is_done() { OnceState::Done } else { *self.state.enter(Location::caller()) }
    }

    /// Returns once `f` or another call's closure has. `f` is told whether one has panicked.
    /// True if it was `f`.
    #[track_caller]
    pub fn call(&self, on_poison: OnPoison, f: impl FnOnce(bool)) -> bool {
        if self.is_done() {
            return false;
        }
        let at = Location::caller();
        let mut state =
            self.state.enter(at).wait_until(Deadline::Never, |p| *p != OnceState::InProgress);
        let before = *state;
        if on_poison.stops_at(before) {
            drop(state);
            on_poison.check(before);
            return false;
        }
        *state = OnceState::InProgress;
        drop(state);
        let poison = scopeguard::guard((), |()| *self.state.enter(at) = OnceState::Poisoned);
        f(before == OnceState::Poisoned);
        ScopeGuard::into_inner(poison);
        self.done.store(true, Release);
        *self.state.enter(at) = OnceState::Done;
        true
    }

    #[track_caller]
    pub fn wait(&self, on_poison: OnPoison) {
        let is_over = |state: &OnceState| on_poison.stops_at(*state);
        if !self.is_done() {
            let state = *self.state.enter(Location::caller()).wait_until(Deadline::Never, is_over);
            on_poison.check(state);
        }
    }
}
