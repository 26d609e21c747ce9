//! The state of a larger primitive, such as a channel, on which each operation is one step.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{Deadline, RawCondvar, RawMutex, Wakeups};
use crate::rt::{Caller, StepMode};

/// A mutex and a condition variable in one. Entering is a step, and nothing done inside is.
pub(crate) struct Monitor<T> {
    lock: RawMutex,
    change: RawCondvar,
    state: UnsafeCell<T>,
}

// SAFETY: the lock gives the state to one thread at a time.
unsafe impl<T: Send> Sync for Monitor<T> {}

// None of the program's code runs inside, so its panics cannot leave the state half changed.
impl<T> UnwindSafe for Monitor<T> {}
impl<T> RefUnwindSafe for Monitor<T> {}

impl<T> Monitor<T> {
    pub const fn new(state: T) -> Self {
        Self { lock: RawMutex::new(), change: RawCondvar::new(), state: UnsafeCell::new(state) }
    }

    pub fn enter(&self, at: Caller) -> Entered<'_, T> {
        self.lock.lock(at);
        Entered {
            monitor: self,
            at,
            changed: false,
            has_written: false,
            stays_on_thread: PhantomData,
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.state.get_mut()
    }
}

/// Access to a monitor's state. If that is changed, all waiters wake when the access ends.
pub(crate) struct Entered<'a, T> {
    monitor: &'a Monitor<T>,
    at: Caller,
    /// Whether there is a change that the waiters have not heard of, and whether there was any.
    changed: bool,
    has_written: bool,
    stays_on_thread: PhantomData<*mut ()>,
}

impl<T> Entered<'_, T> {
    /// Waits until the state is `ready`, or the deadline passes.
    pub fn wait_until(mut self, deadline: Deadline, ready: impl Fn(&T) -> bool) -> Self {
        let (monitor, at) = (self.monitor, self.at);
        let mut in_time = true;
        while in_time && !ready(&self) {
            self.publish();
            let leave = || drop(self);
            in_time = monitor.change.wait(leave, deadline, Wakeups::Notified, StepMode::Quiet, at);
            self = monitor.enter(at);
        }
        self
    }

    /// The state, for a change that no waiter needs to hear of.
    pub fn unannounced(&mut self) -> &mut T {
        // SAFETY: the lock is held for as long as `self` lives.
        unsafe { &mut *self.monitor.state.get() }
    }

    fn publish(&mut self) {
        if std::mem::take(&mut self.changed) {
            self.has_written = true;
            self.monitor.change.notify_all(StepMode::Quiet, self.at);
        }
    }
}

impl<T> Deref for Entered<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held for as long as `self` lives.
        unsafe { &*self.monitor.state.get() }
    }
}

impl<T> DerefMut for Entered<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.changed = true;
        self.unannounced()
    }
}

impl<T> Drop for Entered<'_, T> {
    fn drop(&mut self) {
        self.publish();
        // SAFETY: `enter` took the lock, and only this releases it.
        unsafe { self.monitor.lock.unlock(StepMode::Quiet, self.has_written) }
    }
}
