//! `Condvar`.

use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, PoisonError};
use std::time::Duration;

use super::MutexGuard;
use super::raw::{Deadline, RawCondvar, Wakeups};
use crate::debug::opaque_debug;
use crate::rt::StepMode;

/// Stands in for [`std::sync::Condvar`].
///
/// In a run, a wait now and then ends without a notification, as `std` says that it may.
#[derive(Default)]
pub struct Condvar {
    raw: RawCondvar,
}

impl UnwindSafe for Condvar {}
impl RefUnwindSafe for Condvar {}

/// Stands in for [`std::sync::WaitTimeoutResult`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the wait ended because its time was up.
    #[must_use]
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

impl Condvar {
    /// A condition variable with no waiters.
    #[must_use]
    pub const fn new() -> Self {
        Self { raw: RawCondvar::new() }
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        self.wait_until(guard, Deadline::Never).0
    }

    /// Waits for as long as `condition` holds.
    #[track_caller]
    pub fn wait_while<'a, T, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: F,
    ) -> LockResult<MutexGuard<'a, T>>
    where
        F: FnMut(&mut T) -> bool,
    {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// Like [`Self::wait`], for at most `timeout`.
    #[track_caller]
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        let (guard, timed_out) = self.wait_until(guard, Deadline::after(timeout));
        with_timeout(guard, timed_out)
    }

    /// Like [`Self::wait_while`], for at most `timeout`. It has timed out if `condition` still holds.
    #[track_caller]
    pub fn wait_timeout_while<'a, T, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: F,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>
    where
        F: FnMut(&mut T) -> bool,
    {
        let deadline = Deadline::after(timeout);
        let mut last_wait = WaitTimeoutResult(false);
        while condition(&mut guard) {
            if last_wait.timed_out() {
                return Ok((guard, last_wait));
            }
            let (relocked, timed_out) = self.wait_until(guard, deadline);
            (guard, last_wait) = with_timeout(relocked, timed_out)?;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// Wakes one waiter, if there is any. In a run, the seed decides which.
    #[track_caller]
    pub fn notify_one(&self) {
        self.raw.notify_one(StepMode::Step, Location::caller());
    }

    /// Wakes every waiter.
    #[track_caller]
    pub fn notify_all(&self) {
        self.raw.notify_all(StepMode::Step, Location::caller());
    }

    /// The new guard, and whether the deadline passed.
    #[track_caller]
    fn wait_until<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        deadline: Deadline,
    ) -> (LockResult<MutexGuard<'a, T>>, bool) {
        let mutex = MutexGuard::mutex(&guard);
        let unlock = || MutexGuard::unlock_quietly(guard);
        let in_time = self.raw.wait(
            unlock,
            deadline,
            Wakeups::AlsoSpurious,
            StepMode::Step,
            Location::caller(),
        );
        (mutex.lock(), !in_time)
    }
}

fn with_timeout<G>(guard: LockResult<G>, timed_out: bool) -> LockResult<(G, WaitTimeoutResult)> {
    let pair = |guard| (guard, WaitTimeoutResult(timed_out));
    guard.map(pair).map_err(|error| PoisonError::new(pair(error.into_inner())))
}

opaque_debug!(Condvar);
