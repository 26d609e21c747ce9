//! Whether a thread has panicked while it held a lock.

use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LockResult, PoisonError};

use racefuzz_core::engine::OpKind;
use racefuzz_core::symbols::LockMode;
use racefuzz_core::trace::Effect;

use crate::rt::{self, Current, Object};

/// A run starts from the flag as it is outside runs, and keeps its changes to itself, as an
/// `Option<bool>` in its state for the lock.
pub(super) struct Poison {
    outside: AtomicBool,
    /// Spares nearly all locks the look-up.
    ever_set_in_a_run: AtomicBool,
}

/// Whether the thread was unwinding already when it took the lock, which then poisons nothing.
#[derive(Clone, Copy)]
pub(super) struct Witness {
    was_panicking: bool,
}

impl Witness {
    #[inline]
    pub fn new() -> Self {
        Self { was_panicking: rt::panicking() }
    }

    #[inline]
    pub fn saw_panic(self) -> bool {
        !self.was_panicking && rt::panicking()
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
            look_at(run, lock);
        }
        self.get(lock)
    }

    #[inline]
    fn get(&self, lock: &Object) -> bool {
        if self.ever_set_in_a_run.load(Relaxed)
            && let Some(run) = rt::current()
            && let Some(poisoned) = run.state(lock, |own: &mut Option<bool>| *own)
        {
            return poisoned;
        }
        self.outside.load(Relaxed)
    }

    #[track_caller]
    pub fn set(&self, lock: &Object, poisoned: bool) {
        let Some(run) = rt::current() else { return self.outside.store(poisoned, Relaxed) };
        look_at(run, lock);
        self.ever_set_in_a_run.store(true, Relaxed);
        run.state(lock, |own| *own = Some(poisoned));
    }

    #[inline]
    pub fn check<T>(&self, lock: &Object, value: T) -> LockResult<T> {
        if self.get(lock) { Err(PoisonError::new(value)) } else { Ok(value) }
    }
}

/// The flag is part of its lock, so to use it is a step that conflicts with every use of the lock.
#[track_caller]
fn look_at(run: Current, lock: &Object) {
    let look = run.op(OpKind::TryLock(LockMode::Exclusive), lock, Location::caller());
    run.step(look);
    run.record(look, Effect::Changed, false);
}
