//! The few primitives that know whether they are in a run. The public ones are built on these.
//!
//! In a run, a lock is first won in the run's model of it, and then really taken. The real lock is
//! what makes a guard sound: a static may be shared with threads of which the run knows nothing.

mod condvar;
mod deadline;
mod monitor;
mod mutex;
mod once;
mod per_run;
mod rwlock;

use std::panic::Location;

use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::trace::Effect;

pub(crate) use self::condvar::{RawCondvar, Wakeups};
pub(crate) use self::deadline::{Deadline, Patience};
pub(crate) use self::monitor::{Entered, Monitor};
pub(crate) use self::mutex::RawMutex;
pub(crate) use self::once::{OnPoison, Phase, RawOnce};
pub(crate) use self::per_run::PerRun;
pub(crate) use self::rwlock::{Hold, RawRwLock, Request};
use crate::rt::{self, Current, Object};

/// Whether an operation is a step of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// Other threads may go first.
    Step,
    /// It belongs to the step before it.
    Quiet,
}

impl Pace {
    #[inline(always)]
    fn await_turn(self, run: Current, op: Op) {
        if self == Self::Step {
            run.step(op);
        }
    }

    #[inline(always)]
    fn record(self, run: Current, op: Op) {
        run.record(op, Effect::Changed, self == Self::Quiet);
    }
}

/// The release of `lock`. A destructor cannot learn where it runs, so all releases share a site.
#[inline]
fn unlock_op(run: Current, lock: &Object) -> Op {
    run.op(OpKind::Unlock, lock, Location::caller())
}

/// Follows a fair release, so that a loop of them starves no waiter. It never unwinds, since the
/// caller may be a destructor, or about to lock again for a guard that is still alive.
fn give_way() {
    if let Some(run) = rt::current() {
        _ = rt::catch(|| run.yield_now(Location::caller()));
    }
}

/// Notes that the data behind `lock` was written, so that a loop that counts there is no spin.
#[inline]
fn note_write(run: Current, lock: &Object) {
    run.changed(unlock_op(run, lock), 1);
}
