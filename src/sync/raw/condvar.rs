//! Waiting for a notification, with any kind of mutex.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{Op, OpKind};

use super::Deadline;
use crate::rt::{self, Caller, Current, Object, StepMode};

/// What may end a wait, apart from its deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wakeups {
    Notified,
    AlsoSpurious,
}

#[derive(Default)]
pub(crate) struct RawCondvar {
    real: parking_lot::Condvar,
    /// Held from before a real waiter releases its own mutex until it sleeps.
    falling_asleep: parking_lot::Mutex<()>,
    /// A waiter counts itself before it releases its mutex, which is what publishes the count.
    real_waiters: AtomicUsize,
    object: Object,
}

impl RawCondvar {
    pub const fn new() -> Self {
        Self {
            real: parking_lot::Condvar::new(),
            falling_asleep: parking_lot::Mutex::new(()),
            real_waiters: AtomicUsize::new(0),
            object: Object::new(),
        }
    }

    /// Calls `unlock`, which must take no step, and waits, as one operation. False on a timeout.
    ///
    /// The step comes before both, so a notifier that does not take the mutex can slip in between
    /// the waiter's check and its wait.
    #[inline]
    pub fn wait(
        &self,
        unlock: impl FnOnce(),
        deadline: Deadline,
        wakeups: Wakeups,
        mode: StepMode,
        at: Caller,
    ) -> bool {
        let Some(run) = rt::current() else { return self.wait_really(unlock, deadline) };
        let op = self.announce_wait(run, mode, at);
        unlock();
        (wakeups == Wakeups::AlsoSpurious && run.is_spurious(op)) || run.wait(op, deadline.in_run())
    }

    /// The step of a wait in a run, which the caller follows by unlocking and blocking.
    pub fn announce_wait(&self, run: Current, mode: StepMode, at: Caller) -> Op {
        let op = run.op(OpKind::Wait, &self.object, at);
        run.perform(op, mode);
        op
    }

    fn wait_really(&self, unlock: impl FnOnce(), deadline: Deadline) -> bool {
        let mut falling_asleep = self.falling_asleep.lock();
        self.real_waiters.fetch_add(1, Relaxed);
        unlock();
        let notified = if let Deadline::Real(deadline) = deadline {
            !self.real.wait_until(&mut falling_asleep, deadline).timed_out()
        } else {
            self.real.wait(&mut falling_asleep);
            true
        };
        self.real_waiters.fetch_sub(1, Relaxed);
        notified
    }

    /// Says whether there was a waiter.
    #[inline]
    pub fn notify_one(&self, mode: StepMode, at: Caller) -> bool {
        self.notify_in_run(1, mode, at) > 0 || self.notify_really(|real| real.notify_one())
    }

    /// Says how many waiters there were.
    #[inline]
    pub fn notify_all(&self, mode: StepMode, at: Caller) -> usize {
        self.notify_in_run(usize::MAX, mode, at) + self.notify_really(|real| real.notify_all())
    }

    fn notify_in_run(&self, count: usize, mode: StepMode, at: Caller) -> usize {
        let Some(run) = rt::current() else { return 0 };
        let op = run.op(OpKind::Wake, &self.object, at);
        run.perform(op, mode);
        run.wake(op, count)
    }

    #[inline]
    fn notify_really<R: Default>(&self, notify: impl FnOnce(&parking_lot::Condvar) -> R) -> R {
        if self.real_waiters.load(Relaxed) == 0 {
            return R::default();
        }
        drop(self.falling_asleep.lock());
        notify(&self.real)
    }
}
