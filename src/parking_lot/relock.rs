//! Taking a lock for a guard that is still alive.
//!
//! When a run is over, its threads are unwound from their next request for a lock. But a condition
//! variable, and `lock_api`'s `unlocked` and `bump`, take a lock back behind a guard, which would
//! then release a lock that it does not hold. Such a request must return, and with the lock.

use scopeguard::ScopeGuard;

use crate::rt::{self, Caller};

/// Calls `lock` so that it cannot unwind. The thread is unwound from a later step instead.
pub(super) fn relock(lock: impl Fn()) {
    request(lock, || true);
}

/// Calls `lock`, as [`relock`] does if the request may come from inside `lock_api`.
#[inline]
pub(super) fn lock_from(at: Caller, lock: impl Fn()) {
    // The compiler can be told to leave file names out.
    request(lock, || at.file().contains("lock_api") || !at.file().ends_with(".rs"));
}

#[inline]
fn request(lock: impl Fn(), must_return: impl Fn() -> bool) {
    if rt::current().is_none() {
        return lock();
    }
    let attempt = rt::catch(|| {
        // A thread that is unwinding is left to wait for its lock.
        let retry = scopeguard::guard((), |()| {
            if must_return() {
                lock();
            }
        });
        lock();
        ScopeGuard::into_inner(retry);
    });
    if let Err(payload) = attempt
        && !must_return()
    {
        std::panic::resume_unwind(payload);
    }
}
