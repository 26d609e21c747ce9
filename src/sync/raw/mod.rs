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

pub(crate) use self::condvar::{RawCondvar, Wakeups};
pub(crate) use self::deadline::Deadline;
pub(crate) use self::monitor::{Entered, Monitor};
pub(crate) use self::mutex::RawMutex;
pub(crate) use self::once::{OnPoison, RawOnce};
pub(crate) use self::per_run::PerRun;
pub(crate) use self::rwlock::{Level, RawRwLock, Request};
use crate::rt::{self, Current, Object};

/// The release of `lock`. A destructor cannot learn where it runs, so all releases share a site.
///
/// If the holder `has_written` to the data, that is noted, so that a loop that counts there is no spin.
#[inline(always)]
fn unlock_op(run: Current, lock: &Object, has_written: bool) -> Op {
    let op = run.op(OpKind::Unlock, lock, Location::caller());
    if has_written {
        run.changed(op, 1);
    }
    op
}

/// Follows a fair release, so that a loop of them starves no waiter. It never unwinds, since the
/// caller may be a destructor, or about to lock again for a guard that is still alive.
fn give_way() {
    if let Some(run) = rt::current() {
        _ = rt::catch(|| run.yield_now(Location::caller()));
    }
}
