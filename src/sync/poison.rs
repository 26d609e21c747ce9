//! Whether a thread has panicked while it held a lock.

use std::marker::PhantomData;
use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LockResult, PoisonError};

use racefuzz_core::symbols::LockMode;

use crate::rt::{self, Object};

/// A lock's poison flag. To use it without the lock is a step that conflicts with every use of the lock.
///
/// A run starts from the flag as it is outside runs, and keeps its changes to itself, as an
/// `Option<bool>` in its state for the lock.
pub(super) struct Poison {
    outside: AtomicBool,
    /// Spares nearly all locks the look-up.
    ever_set_in_a_run: AtomicBool,
}

/// What a guard with exclusive access remembers until it unlocks.
pub(super) struct Exclusive {
    /// Whether the thread was unwinding already when it took the lock, which then poisons nothing.
    was_panicking: bool,
    /// Whether the guard has lent out its data mutably.
    pub has_written: bool,
    stays_on_thread: PhantomData<*const ()>,
}

impl Exclusive {
    #[inline]
    pub fn new() -> Self {
        Self { was_panicking: rt::panicking(), has_written: false, stays_on_thread: PhantomData }
    }

    /// Sets `poison` if the thread has begun to panic since it took `lock`.
    #[inline]
    pub fn end(&self, poison: &Poison, lock: &Object) {
        if !self.was_panicking && rt::panicking() {
            poison.set(lock, true);
        }
    }
}

impl Poison {
    pub const fn new() -> Self {
        Self { outside: AtomicBool::new(false), ever_set_in_a_run: AtomicBool::new(false) }
    }

    /// The flag, for a thread that need not hold the lock.
    #[track_caller]
    pub fn is_set(&self, lock: &Object) -> bool {
        if let Some(run) = rt::current() {
            run.poll_lock(lock, LockMode::Exclusive, Location::caller());
        }
        self.get(lock)
    }

    #[inline]
    fn get(&self, lock: &Object) -> bool {
        let own = if self.ever_set_in_a_run.load(Relaxed) { flag_in_run(lock) } else { None };
        own.unwrap_or_else(|| self.outside.load(Relaxed))
    }

    #[track_caller]
    pub fn set(&self, lock: &Object, poisoned: bool) {
        let Some(run) = rt::current() else { return self.outside.store(poisoned, Relaxed) };
        run.poll_lock(lock, LockMode::Exclusive, Location::caller());
        self.ever_set_in_a_run.store(true, Relaxed);
        run.state(lock, |own| *own = Some(poisoned));
    }

    #[inline]
    pub fn check<T>(&self, lock: &Object, value: T) -> LockResult<T> {
        if self.get(lock) { Err(PoisonError::new(value)) } else { Ok(value) }
    }
}

#[cold]
fn flag_in_run(lock: &Object) -> Option<bool> {
    rt::current()?.state(lock, |own: &mut Option<bool>| *own)
}
