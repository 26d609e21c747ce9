//! A readers-writer lock with upgrades, without data or poison.
#![allow(unsafe_code)]

use std::panic::Location;

use parking_lot::lock_api::{
    RawRwLock as _, RawRwLockDowngrade as _, RawRwLockFair as _, RawRwLockRecursive as _,
    RawRwLockRecursiveTimed as _, RawRwLockTimed as _, RawRwLockUpgrade as _,
    RawRwLockUpgradeDowngrade as _, RawRwLockUpgradeFair as _, RawRwLockUpgradeTimed as _,
};
use racefuzz_core::engine::Op;
use racefuzz_core::symbols::LockMode;

use super::{Deadline, Pace, Patience, give_way, note_write, unlock_op};
use crate::rt::{self, Caller, Current, Object};

/// What a thread has of the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    Read,
    Upgradable,
    Write,
}

/// What a thread asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    Read,
    /// A read that goes ahead of waiting writers if there are readers already.
    RecursiveRead,
    Upgradable,
    Write,
    /// From [`Hold::Upgradable`] to [`Hold::Write`].
    Upgrade,
}

impl Hold {
    fn mode(self) -> LockMode {
        if self == Self::Read { LockMode::Shared } else { LockMode::Exclusive }
    }
}

impl Request {
    fn hold(self) -> Hold {
        match self {
            Self::Read | Self::RecursiveRead => Hold::Read,
            Self::Upgradable => Hold::Upgradable,
            Self::Write | Self::Upgrade => Hold::Write,
        }
    }
}

/// The lock as one run sees it.
#[derive(Default)]
struct Model {
    readers: usize,
    /// The one hold that is more than a read.
    owner: Option<Hold>,
    waiting_writers: usize,
    upgrade_waits: bool,
}

impl Model {
    /// A waiting writer keeps new readers out, as in `std` on Linux and in `parking_lot`. There, a
    /// writer that is still behind an upgradable reader does not.
    fn admits(&self, request: Request) -> bool {
        match (request, self.owner) {
            (_, Some(Hold::Write)) => false,
            (Request::RecursiveRead, _) if self.readers > 0 => true,
            (Request::RecursiveRead | Request::Read, Some(_)) => !self.upgrade_waits,
            (Request::RecursiveRead | Request::Read, None) => self.waiting_writers == 0,
            (Request::Upgradable, owner) => owner.is_none() && self.waiting_writers == 0,
            (Request::Write, owner) => owner.is_none() && self.readers == 0,
            (Request::Upgrade, _) => self.readers == 0,
        }
    }

    fn set_waiting(&mut self, request: Request, waits: bool) {
        match request {
            Request::Write if waits => self.waiting_writers += 1,
            Request::Write => self.waiting_writers -= 1,
            Request::Upgrade => self.upgrade_waits = waits,
            _ => {}
        }
    }

    fn add(&mut self, hold: Hold) {
        match hold {
            Hold::Read => self.readers += 1,
            _ => self.owner = Some(hold),
        }
    }

    fn remove(&mut self, hold: Hold) {
        match hold {
            // The guard may have been kept from an earlier run.
            Hold::Read => self.readers = self.readers.saturating_sub(1),
            _ => self.owner = None,
        }
    }
}

pub(crate) struct RawRwLock {
    real: parking_lot::RawRwLock,
    object: Object,
}

impl RawRwLock {
    pub const fn new() -> Self {
        Self { real: parking_lot::RawRwLock::INIT, object: Object::new() }
    }

    /// Its identity in runs.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Says whether the request was met. Not for [`Request::Upgrade`].
    pub fn lock(&self, request: Request, patience: Patience, at: Caller) -> bool {
        assert!(request != Request::Upgrade);
        // SAFETY: it is no upgrade.
        unsafe { self.lock_or_upgrade(request, patience, at) }
    }

    /// # Safety
    /// The caller must have [`Hold::Upgradable`].
    pub unsafe fn upgrade(&self, patience: Patience, at: Caller) -> bool {
        // SAFETY: by the caller's promise.
        unsafe { self.lock_or_upgrade(Request::Upgrade, patience, at) }
    }

    /// # Safety
    /// For an upgrade, the caller must have [`Hold::Upgradable`].
    unsafe fn lock_or_upgrade(&self, request: Request, patience: Patience, at: Caller) -> bool {
        let Some(run) = rt::current() else {
            // SAFETY: by the caller's promise.
            return unsafe { self.lock_really(request, patience) };
        };
        let hold = request.hold();
        let op = run.op(patience.request(hold.mode()), &self.object, at);
        run.step(op);
        Pace::Step.record(run, op);
        if !self.await_admission(run, op, request, patience, at) {
            return false;
        }
        // A writer outside the run may be waiting for one of the run's readers, which cannot go on
        // while this OS thread queues behind that writer.
        let request = if request == Request::Read { Request::RecursiveRead } else { request };
        // SAFETY: by the caller's promise.
        let locked = unsafe { self.lock_really(request, patience) };
        if locked {
            self.with_model(run, |model| model.add(hold));
            run.acquired(op, hold.mode());
        }
        locked
    }

    fn await_admission(
        &self,
        run: Current,
        op: Op,
        request: Request,
        patience: Patience,
        at: Caller,
    ) -> bool {
        let admitted = || self.with_model(run, |model| model.admits(request));
        if admitted() {
            return true;
        }
        let Patience::Until(deadline) = patience else { return false };
        self.with_model(run, |model| model.set_waiting(request, true));
        let _waiting = scopeguard::guard((), |()| {
            self.with_model(run, |model| model.set_waiting(request, false));
        });
        while run.wait(op, &self.object, deadline.in_run()) {
            run.unwind_if_over();
            if admitted() {
                return true;
            }
        }
        // Readers may have been waiting behind this request alone.
        run.wake(&self.object, usize::MAX, at);
        false
    }

    /// # Safety
    /// For an upgrade, the caller must have [`Hold::Upgradable`].
    unsafe fn lock_really(&self, request: Request, patience: Patience) -> bool {
        let real = &self.real;
        match patience {
            Patience::None => match request {
                Request::Read => real.try_lock_shared(),
                Request::RecursiveRead => real.try_lock_shared_recursive(),
                Request::Upgradable => real.try_lock_upgradable(),
                Request::Write => real.try_lock_exclusive(),
                // SAFETY: by the caller's promise.
                Request::Upgrade => unsafe { real.try_upgrade() },
            },
            Patience::Until(Deadline::Real(deadline)) => match request {
                Request::Read => real.try_lock_shared_until(deadline),
                Request::RecursiveRead => real.try_lock_shared_recursive_until(deadline),
                Request::Upgradable => real.try_lock_upgradable_until(deadline),
                Request::Write => real.try_lock_exclusive_until(deadline),
                // SAFETY: by the caller's promise.
                Request::Upgrade => unsafe { real.try_upgrade_until(deadline) },
            },
            Patience::Until(_) => {
                match request {
                    Request::Read => real.lock_shared(),
                    Request::RecursiveRead => real.lock_shared_recursive(),
                    Request::Upgradable => real.lock_upgradable(),
                    Request::Write => real.lock_exclusive(),
                    // SAFETY: by the caller's promise.
                    Request::Upgrade => unsafe { real.upgrade() },
                }
                true
            }
        }
    }

    /// Whether anyone has it in a way that keeps out a request in `mode`.
    pub fn excludes(&self, mode: LockMode, at: Caller) -> bool {
        if let Some(run) = rt::current() {
            let look = run.op(Patience::None.request(mode), &self.object, at);
            run.step(look);
            Pace::Step.record(run, look);
        }
        match mode {
            LockMode::Exclusive => self.real.is_locked(),
            LockMode::Shared => self.real.is_locked_exclusive(),
        }
    }

    /// Notes that the holder has written to the data.
    pub fn note_write(&self) {
        if let Some(run) = rt::current() {
            note_write(run, &self.object);
        }
    }

    /// # Safety
    /// The caller must have `hold`.
    pub unsafe fn unlock(&self, hold: Hold) {
        self.release(hold);
        // SAFETY: a hold includes the same hold on the real lock.
        unsafe {
            match hold {
                Hold::Read => self.real.unlock_shared(),
                Hold::Upgradable => self.real.unlock_upgradable(),
                Hold::Write => self.real.unlock_exclusive(),
            }
        }
    }

    /// Outside a run, hands the lock to the next waiter. In one, lets another thread go first.
    ///
    /// # Safety
    /// The caller must have `hold`.
    pub unsafe fn unlock_fair(&self, hold: Hold) {
        self.release(hold);
        // SAFETY: a hold includes the same hold on the real lock.
        unsafe {
            match hold {
                Hold::Read => self.real.unlock_shared_fair(),
                Hold::Upgradable => self.real.unlock_upgradable_fair(),
                Hold::Write => self.real.unlock_exclusive_fair(),
            }
        }
        give_way();
    }

    /// # Safety
    /// The caller must have `from`, and `to` must be less than that.
    pub unsafe fn downgrade(&self, from: Hold, to: Hold, at: Caller) {
        self.release(from);
        if let Some(run) = rt::current() {
            self.with_model(run, |model| model.add(to));
            run.acquired(run.op(Patience::None.request(to.mode()), &self.object, at), to.mode());
        }
        // SAFETY: a hold includes the same hold on the real lock.
        unsafe {
            match (from, to) {
                (Hold::Write, Hold::Upgradable) => self.real.downgrade_to_upgradable(),
                (Hold::Write, _) => self.real.downgrade(),
                _ => self.real.downgrade_upgradable(),
            }
        }
    }

    fn release(&self, hold: Hold) {
        let Some(run) = rt::current() else { return };
        let op = unlock_op(run, &self.object);
        run.step(op);
        self.with_model(run, |model| model.remove(hold));
        run.released(op);
        Pace::Step.record(run, op);
        run.wake(&self.object, usize::MAX, Location::caller());
    }

    fn with_model<R>(&self, run: Current, f: impl FnOnce(&mut Model) -> R) -> R {
        run.state(&self.object, f)
    }
}

// No panic can leave the real lock in a state that is not its own.
impl std::panic::RefUnwindSafe for RawRwLock {}
