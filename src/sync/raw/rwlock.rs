//! A readers-writer lock with upgrades, without data or poison.
#![allow(unsafe_code)]

use parking_lot::lock_api::{
    RawRwLock as _, RawRwLockDowngrade as _, RawRwLockFair as _, RawRwLockRecursive as _,
    RawRwLockRecursiveTimed as _, RawRwLockTimed as _, RawRwLockUpgrade as _,
    RawRwLockUpgradeDowngrade as _, RawRwLockUpgradeFair as _, RawRwLockUpgradeTimed as _,
};
use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::symbols::LockMode;

use super::{Deadline, give_way, unlock_op};
use crate::rt::{self, Caller, Current, Object, StepMode};

/// How much of the lock a thread holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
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
    /// From [`Level::Upgradable`] to [`Level::Write`].
    Upgrade,
}

impl Level {
    fn mode(self) -> LockMode {
        if self == Self::Read { LockMode::Shared } else { LockMode::Exclusive }
    }
}

impl Request {
    fn level(self) -> Level {
        match self {
            Self::Read | Self::RecursiveRead => Level::Read,
            Self::Upgradable => Level::Upgradable,
            Self::Write | Self::Upgrade => Level::Write,
        }
    }
}

/// The lock as one run sees it.
#[derive(Default)]
struct Model {
    readers: usize,
    /// The level of the one holder that is more than a reader.
    owner: Option<Level>,
    waiting_writers: usize,
    upgrade_waits: bool,
}

impl Model {
    /// A waiting writer keeps new readers out, as in `std` on Linux and in `parking_lot`. There, a
    /// writer that is still behind an upgradable reader does not.
    fn admits(&self, request: Request) -> bool {
        match (request, self.owner) {
            (_, Some(Level::Write)) => false,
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

    fn add(&mut self, level: Level) {
        match level {
            Level::Read => self.readers += 1,
            _ => self.owner = Some(level),
        }
    }

    fn remove(&mut self, level: Level) {
        match level {
            // The guard may have been kept from an earlier run.
            Level::Read => self.readers = self.readers.saturating_sub(1),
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
    pub fn lock(&self, request: Request, deadline: Deadline, at: Caller) -> bool {
        assert!(request != Request::Upgrade);
        // SAFETY: it is no upgrade.
        unsafe { self.lock_or_upgrade(request, deadline, at) }
    }

    /// # Safety
    /// The caller must hold [`Level::Upgradable`].
    pub unsafe fn upgrade(&self, deadline: Deadline, at: Caller) -> bool {
        // SAFETY: by the caller's promise.
        unsafe { self.lock_or_upgrade(Request::Upgrade, deadline, at) }
    }

    /// # Safety
    /// For an upgrade, the caller must hold [`Level::Upgradable`].
    unsafe fn lock_or_upgrade(&self, request: Request, deadline: Deadline, at: Caller) -> bool {
        let Some(run) = rt::current() else {
            // SAFETY: by the caller's promise.
            return unsafe { self.lock_really(request, deadline) };
        };
        let level = request.level();
        let kind = if deadline == Deadline::Never { OpKind::Lock } else { OpKind::TryLock };
        let op = run.op(kind(level.mode()), &self.object, at);
        run.perform(op, StepMode::Step);
        if !self.await_admission(run, op, request, deadline) {
            return false;
        }
        // A writer outside the run may be waiting for one of the run's readers, which cannot go on
        // while this OS thread queues behind that writer.
        let request = if request == Request::Read { Request::RecursiveRead } else { request };
        // SAFETY: by the caller's promise.
        let locked = unsafe { self.lock_really(request, deadline) };
        if locked {
            self.with_model(run, |model| model.add(level));
            run.acquired(op, level.mode());
        }
        locked
    }

    fn await_admission(&self, run: Current, op: Op, request: Request, deadline: Deadline) -> bool {
        let admitted = || self.with_model(run, |model| model.admits(request));
        if admitted() {
            return true;
        }
        if deadline == Deadline::Now {
            return false;
        }
        self.with_model(run, |model| model.set_waiting(request, true));
        let _waiting = scopeguard::guard((), |()| {
            self.with_model(run, |model| model.set_waiting(request, false));
        });
        while run.wait(op, deadline.in_run()) {
            run.unwind_if_over();
            if admitted() {
                return true;
            }
        }
        // Readers may have been waiting behind this request alone.
        run.wake(op, usize::MAX);
        false
    }

    /// # Safety
    /// For an upgrade, the caller must hold [`Level::Upgradable`].
    unsafe fn lock_really(&self, request: Request, deadline: Deadline) -> bool {
        let real = &self.real;
        match deadline {
            Deadline::Now => match request {
                Request::Read => real.try_lock_shared(),
                Request::RecursiveRead => real.try_lock_shared_recursive(),
                Request::Upgradable => real.try_lock_upgradable(),
                Request::Write => real.try_lock_exclusive(),
                // SAFETY: by the caller's promise.
                Request::Upgrade => unsafe { real.try_upgrade() },
            },
            Deadline::Real(deadline) => match request {
                Request::Read => real.try_lock_shared_until(deadline),
                Request::RecursiveRead => real.try_lock_shared_recursive_until(deadline),
                Request::Upgradable => real.try_lock_upgradable_until(deadline),
                Request::Write => real.try_lock_exclusive_until(deadline),
                // SAFETY: by the caller's promise.
                Request::Upgrade => unsafe { real.try_upgrade_until(deadline) },
            },
            Deadline::Never | Deadline::Virtual(_) => {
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
            run.poll_lock(&self.object, mode, at);
        }
        match mode {
            LockMode::Exclusive => self.real.is_locked(),
            LockMode::Shared => self.real.is_locked_exclusive(),
        }
    }

    /// Notes that the holder has written to the data.
    pub fn note_write(&self) {
        if let Some(run) = rt::current() {
            unlock_op(run, &self.object, true);
        }
    }

    /// # Safety
    /// The caller must hold the lock at `level`.
    pub unsafe fn unlock(&self, level: Level) {
        self.release(level);
        // SAFETY: a holder has the real lock at the same level.
        unsafe {
            match level {
                Level::Read => self.real.unlock_shared(),
                Level::Upgradable => self.real.unlock_upgradable(),
                Level::Write => self.real.unlock_exclusive(),
            }
        }
    }

    /// Outside a run, hands the lock to the next waiter. In one, lets another thread go first.
    ///
    /// # Safety
    /// The caller must hold the lock at `level`.
    pub unsafe fn unlock_fair(&self, level: Level) {
        self.release(level);
        // SAFETY: a holder has the real lock at the same level.
        unsafe {
            match level {
                Level::Read => self.real.unlock_shared_fair(),
                Level::Upgradable => self.real.unlock_upgradable_fair(),
                Level::Write => self.real.unlock_exclusive_fair(),
            }
        }
        give_way();
    }

    /// # Safety
    /// The caller must hold the lock at the level `from`, and `to` must be less than that.
    pub unsafe fn downgrade(&self, from: Level, to: Level, at: Caller) {
        self.release(from);
        if let Some(run) = rt::current() {
            self.with_model(run, |model| model.add(to));
            run.acquired(run.op(OpKind::TryLock(to.mode()), &self.object, at), to.mode());
        }
        // SAFETY: a holder has the real lock at the same level.
        unsafe {
            match (from, to) {
                (Level::Write, Level::Upgradable) => self.real.downgrade_to_upgradable(),
                (Level::Write, _) => self.real.downgrade(),
                _ => self.real.downgrade_upgradable(),
            }
        }
    }

    fn release(&self, level: Level) {
        let Some(run) = rt::current() else { return };
        let op = unlock_op(run, &self.object, false);
        run.step(op);
        self.with_model(run, |model| model.remove(level));
        run.released(op, StepMode::Step);
        run.wake(op, usize::MAX);
    }

    fn with_model<R>(&self, run: Current, f: impl FnOnce(&mut Model) -> R) -> R {
        run.state(&self.object, f)
    }
}

// No panic can leave the real lock in a state that is not its own.
impl std::panic::RefUnwindSafe for RawRwLock {}
