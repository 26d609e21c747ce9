//! Mutual exclusion, without data or poison.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::panic::RefUnwindSafe;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::lock_api::{RawMutex as _, RawMutexFair as _, RawMutexTimed as _};
use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::symbols::LockMode::Exclusive;

use super::{Deadline, give_way, unlock_op};
use crate::rt::{self, Caller, Current, Object, StepMode};

pub(crate) struct RawMutex {
    real: parking_lot::Mutex<()>,
    /// The [campaign](Current::campaign) of the run that holds it, or 0. Only the holder of `real` writes it.
    held_in: AtomicUsize,
    /// Whether a request with a timeout has ever waited. Other requests contend for the modelled mutex.
    has_queue: AtomicBool,
    object: Object,
}

// No panic can leave the real lock in a state that is not its own.
impl RefUnwindSafe for RawMutex {}

impl RawMutex {
    pub const fn new() -> Self {
        Self {
            real: parking_lot::Mutex::new(()),
            held_in: AtomicUsize::new(0),
            has_queue: AtomicBool::new(false),
            object: Object::new(),
        }
    }

    #[inline]
    fn real(&self) -> &parking_lot::RawMutex {
        // SAFETY: the only guards of the mutex are those of `real_guard`, which unlock nothing.
        unsafe { self.real.raw() }
    }

    /// A guard of the real lock, for a real condition variable.
    ///
    /// # Safety
    /// The caller must hold the lock outside any run, for as long as it has the guard.
    pub unsafe fn real_guard(&self) -> ManuallyDrop<parking_lot::MutexGuard<'_, ()>> {
        // SAFETY: by the caller's promise.
        ManuallyDrop::new(unsafe { self.real.make_guard_unchecked() })
    }

    /// Its identity in runs.
    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn lock(&self, at: Caller) {
        let Some(run) = rt::current() else { return self.real().lock() };
        let request = run.op(OpKind::Lock(Exclusive), &self.object, at);
        run.request_mutex(request, self.is_held_in(run));
        self.real().lock();
        self.acquired(run, request);
    }

    pub fn try_lock(&self, deadline: Deadline, at: Caller) -> bool {
        let Some(run) = rt::current() else { return self.try_lock_really(deadline) };
        let request = run.poll_lock(&self.object, Exclusive, at);
        while self.is_held_in(run) {
            if deadline == Deadline::Now {
                return false;
            }
            self.has_queue.store(true, Relaxed);
            if !run.wait(request, deadline.in_run()) {
                return false;
            }
            run.unwind_if_over();
        }
        let locked = self.try_lock_really(deadline);
        if locked {
            self.acquired(run, request);
        }
        locked
    }

    fn try_lock_really(&self, deadline: Deadline) -> bool {
        match deadline {
            Deadline::Now => self.real().try_lock(),
            Deadline::Real(deadline) => self.real().try_lock_until(deadline),
            Deadline::Never | Deadline::Virtual(_) => {
                self.real().lock();
                true
            }
        }
    }

    pub fn is_locked(&self, at: Caller) -> bool {
        if let Some(run) = rt::current() {
            run.poll_lock(&self.object, Exclusive, at);
        }
        self.real().is_locked()
    }

    /// Unlocks, for a holder that `has_written` to the data or not.
    ///
    /// # Safety
    /// The caller must hold the lock.
    pub unsafe fn unlock(&self, mode: StepMode, has_written: bool) {
        self.release(mode, has_written);
        // SAFETY: holding the lock includes holding the real one.
        unsafe { self.real().unlock() }
    }

    /// Outside a run, hands the lock to the next waiter. In one, lets another thread go first.
    ///
    /// # Safety
    /// The caller must hold the lock.
    pub unsafe fn unlock_fair(&self) {
        self.release(StepMode::Step, false);
        // SAFETY: holding the lock includes holding the real one.
        unsafe { self.real().unlock_fair() };
        give_way();
    }

    #[inline]
    fn is_held_in(&self, run: Current) -> bool {
        self.held_in.load(Relaxed) == run.campaign()
    }

    #[inline(always)]
    fn acquired(&self, run: Current, request: Op) {
        self.held_in.store(run.campaign(), Relaxed);
        run.acquired_mutex(request);
    }

    #[inline]
    fn release(&self, mode: StepMode, has_written: bool) {
        if let Some(run) = rt::current() {
            let op = unlock_op(run, &self.object, has_written);
            run.release_mutex(op, mode);
            if self.has_queue.load(Relaxed) {
                run.wake(op, usize::MAX);
            }
        }
        self.held_in.store(0, Relaxed);
    }
}
