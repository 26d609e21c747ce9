//! `Condvar`.
#![allow(unsafe_code)]

use std::panic::{Location, RefUnwindSafe};
use std::time::Duration;

use super::MutexGuard;
use super::relock::relock;
use crate::debug::opaque_debug;
use crate::rt::{self, StepMode};
use crate::sync::raw::{Deadline, RawCondvar};
use crate::time::Instant;

/// A condition variable whose waits end only by a notification or a timeout.
///
/// A wait panics if other threads are waiting with another mutex.
#[derive(Default)]
pub struct Condvar {
    in_runs: RawCondvar,
    outside: ::parking_lot::Condvar,
}

/// The address of the mutex with which a run's threads have last waited.
#[derive(Default)]
struct LastMutex(usize);

/// How a wait with a timeout ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether its time was up.
    pub fn timed_out(self) -> bool {
        self.0
    }
}

impl Condvar {
    /// A condition variable with no waiters.
    pub const fn new() -> Self {
        Self { in_runs: RawCondvar::new(), outside: ::parking_lot::Condvar::new() }
    }

    /// Wakes one waiter, and says whether there was one.
    #[track_caller]
    pub fn notify_one(&self) -> bool {
        self.in_runs.notify_one(StepMode::Step, Location::caller()) || self.outside.notify_one()
    }

    /// Wakes every waiter, and says how many there were.
    #[track_caller]
    pub fn notify_all(&self) -> usize {
        self.in_runs.notify_all(StepMode::Step, Location::caller()) + self.outside.notify_all()
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    #[track_caller]
    pub fn wait<T: ?Sized>(&self, guard: &mut MutexGuard<'_, T>) {
        self.wait_once(guard, Deadline::Never);
    }

    /// Like [`Self::wait`], for at most `timeout`.
    #[track_caller]
    pub fn wait_for<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        self.wait_once(guard, Deadline::after(timeout))
    }

    /// Like [`Self::wait`], until `deadline` at the latest.
    #[track_caller]
    pub fn wait_until<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        self.wait_once(guard, Deadline::at(deadline))
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        condition: F,
    ) {
        self.wait_repeatedly(guard, condition, Deadline::Never);
    }

    /// Like [`Self::wait_while`], for at most `timeout`.
    #[track_caller]
    pub fn wait_while_for<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        condition: F,
        timeout: Duration,
    ) -> WaitTimeoutResult {
        self.wait_repeatedly(guard, condition, Deadline::after(timeout))
    }

    /// Like [`Self::wait_while`], until `deadline` at the latest.
    #[track_caller]
    pub fn wait_while_until<T: ?Sized, F: FnMut(&mut T) -> bool>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        condition: F,
        deadline: Instant,
    ) -> WaitTimeoutResult {
        self.wait_repeatedly(guard, condition, Deadline::at(deadline))
    }

    #[track_caller]
    fn wait_repeatedly<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        mut condition: impl FnMut(&mut T) -> bool,
        deadline: Deadline,
    ) -> WaitTimeoutResult {
        let mut last_wait = WaitTimeoutResult(false);
        while !last_wait.timed_out() && condition(guard) {
            last_wait = self.wait_once(guard, deadline);
        }
        last_wait
    }

    #[track_caller]
    fn wait_once<T: ?Sized>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        deadline: Deadline,
    ) -> WaitTimeoutResult {
        let at = Location::caller();
        // SAFETY: the guard is borrowed until the lock is held again, and nothing unwinds from the
        // unlocking until then.
        let mutex = unsafe { &MutexGuard::mutex(guard).raw().0 };
        let Some(run) = rt::current() else {
            // SAFETY: the guard holds the lock.
            let mut guard = unsafe { mutex.real_guard() };
            let Deadline::Real(deadline) = deadline else {
                self.outside.wait(&mut guard);
                return WaitTimeoutResult(false);
            };
            return WaitTimeoutResult(self.outside.wait_until(&mut guard, deadline).timed_out());
        };
        let op = self.in_runs.announce_wait(run, StepMode::Step, at);
        let own = std::ptr::from_ref(mutex).addr();
        assert!(
            run.state_at(op.address, |last: &mut LastMutex| last.0) == own || !run.has_waiters(op),
            "attempted to use a condition variable with more than one mutex"
        );
        run.state_at(op.address, |last| *last = LastMutex(own));
        // SAFETY: the guard holds the lock.
        unsafe { mutex.unlock(StepMode::Quiet, false) };
        let in_time = run.wait(op, deadline.in_run());
        relock(|| mutex.lock(at));
        WaitTimeoutResult(!in_time)
    }
}

impl RefUnwindSafe for Condvar {}

opaque_debug!(Condvar);
