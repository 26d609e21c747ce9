//! Doing something once.

use std::panic::Location;
use std::sync::atomic::Ordering::{Acquire, Release};

use scopeguard::ScopeGuard;

use super::{Deadline, Monitor};
use crate::sync::atomic::AtomicBool;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    New,
    Running,
    Poisoned,
    Done,
}

/// What to do if an earlier attempt has panicked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnPoison {
    /// Panic, naming this type.
    Panic(&'static str),
    Proceed,
}

impl OnPoison {
    /// Whether a call that finds `phase` has nothing more to do or to wait for.
    fn stops_at(self, phase: Phase) -> bool {
        phase == Phase::Done || phase == Phase::Poisoned && self != Self::Proceed
    }

    #[track_caller]
    fn check(self, phase: Phase) {
        if let (Self::Panic(name), Phase::Poisoned) = (self, phase) {
            panic!("{name} instance has previously been poisoned");
        }
    }
}

pub(crate) struct RawOnce {
    /// The fast path. It is set before `phase` is [`Phase::Done`].
    done: AtomicBool,
    phase: Monitor<Phase>,
}

impl Default for RawOnce {
    fn default() -> Self {
        Self::new()
    }
}

impl RawOnce {
    pub const fn new() -> Self {
        Self { done: AtomicBool::new(false), phase: Monitor::new(Phase::New) }
    }

    /// Marks it done without a step, which no other thread could tell.
    pub fn set_done(&mut self) {
        *self.done.get_mut() = true;
        *self.phase.get_mut() = Phase::Done;
    }

    #[track_caller]
    pub fn is_done(&self) -> bool {
        self.done.load(Acquire)
    }

    #[track_caller]
    pub fn phase(&self) -> Phase {
        if self.is_done() { Phase::Done } else { *self.phase.enter(Location::caller()) }
    }

    /// Returns once `f` or another call's closure has. `f` is told whether one has panicked.
    /// True if it was `f`.
    #[track_caller]
    pub fn call(&self, on_poison: OnPoison, f: impl FnOnce(bool)) -> bool {
        if self.is_done() {
            return false;
        }
        let at = Location::caller();
        let mut phase = self.phase.enter(at).wait_until(Deadline::Never, |p| *p != Phase::Running);
        let before = *phase;
        if on_poison.stops_at(before) {
            drop(phase);
            on_poison.check(before);
            return false;
        }
        *phase = Phase::Running;
        drop(phase);
        let poison = scopeguard::guard((), |()| *self.phase.enter(at) = Phase::Poisoned);
        f(before == Phase::Poisoned);
        ScopeGuard::into_inner(poison);
        self.done.store(true, Release);
        *self.phase.enter(at) = Phase::Done;
        true
    }

    #[track_caller]
    pub fn wait(&self, on_poison: OnPoison) {
        let is_over = |phase: &Phase| on_poison.stops_at(*phase);
        if !self.is_done() {
            let phase = *self.phase.enter(Location::caller()).wait_until(Deadline::Never, is_over);
            on_poison.check(phase);
        }
    }
}
