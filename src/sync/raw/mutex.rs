//! Mutual exclusion, without data or poison.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::panic::RefUnwindSafe;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::lock_api::{RawMutex as _, RawMutexFair as _, RawMutexTimed as _};
use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::symbols::LockMode::Exclusive;

use super::{Deadline, Pace, Patience, give_way, note_write, unlock_op};
use crate::rt::{self, Caller, Current, Object};

pub(crate) struct RawMutex {
    real: parking_lot::Mutex<()>,
    /// The [campaign](Current::campaign) of the run that holds it, or 0. Only the holder of `real` writes it.
    held_in: AtomicUsize,
    /// Whether a request with a timeout has ever waited. Other requests wait at the gate.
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

    /// The hold on the real lock, for a real condition variable.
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

    #[inline]
    pub fn lock(&self, at: Caller) {
        let Some(run) = rt::current() else { return self.real().lock() };
        let request = run.op(OpKind::Lock(Exclusive), &self.object, at);
        run.step_gated(request, self.is_held_in(run));
        Pace::Step.record(run, request);
        self.real().lock();
        self.acquired(run, request);
    }

    pub fn try_lock(&self, patience: Patience, at: Caller) -> bool {
        let Some(run) = rt::current() else { return self.try_lock_really(patience) };
        let request = run.op(OpKind::TryLock(Exclusive), &self.object, at);
        run.step(request);
        Pace::Step.record(run, request);
        while self.is_held_in(run) {
            let Patience::Until(deadline) = patience else { return false };
            self.has_queue.store(true, Relaxed);
            if !run.wait(request, &self.object, deadline.in_run()) {
                return false;
            }
            run.unwind_if_over();
        }
        let locked = self.try_lock_really(patience);
        if locked {
            self.acquired(run, request);
        }
        locked
    }

    fn try_lock_really(&self, patience: Patience) -> bool {
        match patience {
            Patience::None => self.real().try_lock(),
            Patience::Until(Deadline::Real(deadline)) => self.real().try_lock_until(deadline),
            Patience::Until(_) => {
                self.real().lock();
                true
            }
        }
    }

    pub fn is_locked(&self, at: Caller) -> bool {
        if let Some(run) = rt::current() {
            let look = run.op(OpKind::TryLock(Exclusive), &self.object, at);
            run.step(look);
            Pace::Step.record(run, look);
        }
        self.real().is_locked()
    }

    /// Notes that the holder has written to the data.
    #[inline]
    pub fn note_write(&self) {
        if let Some(run) = rt::current() {
            note_write(run, &self.object);
        }
    }

    /// # Safety
    /// The caller must hold the lock.
    #[inline]
    pub unsafe fn unlock(&self, pace: Pace) {
        self.release(pace);
        // SAFETY: holding the lock includes holding the real one.
        unsafe { self.real().unlock() }
    }

    /// Outside a run, hands the lock to the next waiter. In one, lets another thread go first.
    ///
    /// # Safety
    /// The caller must hold the lock.
    pub unsafe fn unlock_fair(&self) {
        self.release(Pace::Step);
        // SAFETY: holding the lock includes holding the real one.
        unsafe { self.real().unlock_fair() };
        give_way();
    }

    #[inline]
    fn is_held_in(&self, run: Current) -> bool {
        self.held_in.load(Relaxed) == run.campaign()
    }

    #[inline]
    fn acquired(&self, run: Current, request: Op) {
        self.held_in.store(run.campaign(), Relaxed);
        run.set_gate(request, true);
        run.acquired(request, Exclusive);
    }

    #[inline]
    fn release(&self, pace: Pace) {
        if let Some(run) = rt::current() {
            let op = unlock_op(run, &self.object);
            pace.await_turn(run, op);
            run.set_gate(op, false);
            run.released(op);
            pace.record(run, op);
            if self.has_queue.load(Relaxed) {
                run.wake(&self.object, usize::MAX, std::panic::Location::caller());
            }
        }
        self.held_in.store(0, Relaxed);
    }
}
