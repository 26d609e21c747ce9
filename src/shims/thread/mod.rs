//! [`std::thread`], with threads that are virtual in a run.
//!
//! Virtual threads share one OS thread and take turns at the shims' operations. To `std` they are
//! all the same thread, so code under test needs this module's [`current`], [`panicking`] and
//! [`thread_local!`](crate::thread_local).

mod child;
mod handle;
mod join;
mod local;
mod parker;
mod scope;
mod spawn;

use std::io;
use std::num::NonZeroUsize;
use std::panic::Location;
pub use std::thread::Result;
use std::time::Duration;

use self::handle::Virtual;
pub use self::handle::{Thread, ThreadId};
pub use self::join::{JoinHandle, ScopedJoinHandle};
pub use self::local::{AccessError, LocalKey};
pub(crate) use self::parker::Parker;
pub use self::scope::{Scope, scope};
pub use self::spawn::{Builder, spawn};
use super::rt;

/// The calling thread.
#[must_use]
pub fn current() -> Thread {
    match rt::current() {
        Some(current) => Thread::of_virtual(Virtual::of(current)),
        None => Thread::of_real(std::thread::current()),
    }
}

/// Whether the calling thread is unwinding.
///
/// In a run, a thread that has caught its own panic with [`std::panic::catch_unwind`] still counts
/// as unwinding for as long as another one is.
#[must_use]
pub fn panicking() -> bool {
    rt::is_unwinding()
}

/// Lets another thread go first.
#[track_caller]
pub fn yield_now() {
    match rt::current() {
        Some(current) => current.yield_now(Location::caller()),
        None => std::thread::yield_now(),
    }
}

/// Waits for at least `duration`. In a run that takes no real time.
#[track_caller]
pub fn sleep(duration: Duration) {
    match rt::current() {
        Some(current) => current.sleep(duration, Location::caller()),
        None => std::thread::sleep(duration),
    }
}

/// Waits for [`Thread::unpark`], unless that has come already. It may return for no reason, and in
/// a run it sometimes does.
#[track_caller]
pub fn park() {
    match rt::current() {
        Some(current) => Virtual::of(current).parker.park_or_return(Location::caller()),
        None => std::thread::park(),
    }
}

/// [`park`] for at most `timeout`.
#[track_caller]
pub fn park_timeout(timeout: Duration) {
    let Some(current) = rt::current() else { return std::thread::park_timeout(timeout) };
    let deadline = current.deadline_after(timeout);
    Virtual::of(current).parker.park_until(current, Some(deadline), Location::caller());
}

/// How many threads can run at once. In a run it is [`Config::cpus`](crate::Config::cpus), so that
/// a seed means the same on every machine.
pub fn available_parallelism() -> io::Result<NonZeroUsize> {
    let Some(current) = rt::current() else { return std::thread::available_parallelism() };
    let cpus = current.with_run(|run| run.world().cpus);
    Ok(NonZeroUsize::new(cpus.into()).unwrap_or(NonZeroUsize::MIN))
}
