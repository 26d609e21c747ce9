//! The raw readers-writer lock, in `lock_api`'s terms.
#![allow(unsafe_code)]

use std::panic::Location;
use std::time::Duration;

use racefuzz_core::symbols::LockMode;

use super::lock_api;
use super::relock::lock_from;
use crate::sync::raw::{self, Deadline, Level, Request};
use crate::time::Instant;

/// The lock of a [`RwLock`](super::RwLock), without its data.
pub struct RawRwLock(raw::RawRwLock);

impl RawRwLock {
    #[track_caller]
    fn wait_for(&self, request: Request) {
        let at = Location::caller();
        lock_from(at, || _ = self.0.lock(request, Deadline::Never, at));
    }
}

/// A request's method that waits, and its method that does not.
macro_rules! untimed {
    ($request:ident: $lock:ident, $try_lock:ident) => {
        #[track_caller]
        fn $lock(&self) {
            self.wait_for(Request::$request);
        }

        #[track_caller]
        fn $try_lock(&self) -> bool {
            self.0.lock(Request::$request, Deadline::Now, Location::caller())
        }
    };
}

/// A request's methods that wait for a while.
macro_rules! timed {
    ($request:ident: $for:ident, $until:ident) => {
        #[track_caller]
        fn $for(&self, timeout: Duration) -> bool {
            self.0.lock(Request::$request, Deadline::after(timeout), Location::caller())
        }

        #[track_caller]
        fn $until(&self, deadline: Instant) -> bool {
            self.0.lock(Request::$request, Deadline::at(deadline), Location::caller())
        }
    };
}

/// A method that unlocks or downgrades.
macro_rules! release {
    ($name:ident: $from:ident => $to:ident) => {
        #[track_caller]
        unsafe fn $name(&self) {
            // SAFETY: the caller holds the lock at that level.
            unsafe { self.0.downgrade(Level::$from, Level::$to, Location::caller()) }
        }
    };
    ($name:ident: $unlock:ident($level:ident)) => {
        unsafe fn $name(&self) {
            // SAFETY: the caller holds the lock at that level.
            unsafe { self.0.$unlock(Level::$level) }
        }
    };
}

// SAFETY: a thread that holds the lock holds the real one at the same level.
unsafe impl lock_api::RawRwLock for RawRwLock {
    const INIT: Self = Self(raw::RawRwLock::new());

    type GuardMarker = lock_api::GuardNoSend;

    untimed!(Read: lock_shared, try_lock_shared);
    untimed!(Write: lock_exclusive, try_lock_exclusive);
    release!(unlock_shared: unlock(Read));
    release!(unlock_exclusive: unlock(Write));

    #[track_caller]
    fn is_locked(&self) -> bool {
        self.0.excludes(LockMode::Exclusive, Location::caller())
    }

    #[track_caller]
    fn is_locked_exclusive(&self) -> bool {
        self.0.excludes(LockMode::Shared, Location::caller())
    }
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockFair for RawRwLock {
    release!(unlock_shared_fair: unlock_fair(Read));
    release!(unlock_exclusive_fair: unlock_fair(Write));
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockDowngrade for RawRwLock {
    release!(downgrade: Write => Read);
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockTimed for RawRwLock {
    type Duration = Duration;
    type Instant = Instant;

    timed!(Read: try_lock_shared_for, try_lock_shared_until);
    timed!(Write: try_lock_exclusive_for, try_lock_exclusive_until);
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockRecursive for RawRwLock {
    untimed!(RecursiveRead: lock_shared_recursive, try_lock_shared_recursive);
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockRecursiveTimed for RawRwLock {
    timed!(RecursiveRead: try_lock_shared_recursive_for, try_lock_shared_recursive_until);
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockUpgrade for RawRwLock {
    untimed!(Upgradable: lock_upgradable, try_lock_upgradable);
    release!(unlock_upgradable: unlock(Upgradable));

    #[track_caller]
    unsafe fn upgrade(&self) {
        // SAFETY: the caller holds an upgradable lock.
        unsafe { self.0.upgrade(Deadline::Never, Location::caller()) };
    }

    #[track_caller]
    unsafe fn try_upgrade(&self) -> bool {
        // SAFETY: the caller holds an upgradable lock.
        unsafe { self.0.upgrade(Deadline::Now, Location::caller()) }
    }
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockUpgradeFair for RawRwLock {
    release!(unlock_upgradable_fair: unlock_fair(Upgradable));
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockUpgradeDowngrade for RawRwLock {
    release!(downgrade_upgradable: Upgradable => Read);
    release!(downgrade_to_upgradable: Write => Upgradable);
}

// SAFETY: as above.
unsafe impl lock_api::RawRwLockUpgradeTimed for RawRwLock {
    timed!(Upgradable: try_lock_upgradable_for, try_lock_upgradable_until);

    #[track_caller]
    unsafe fn try_upgrade_for(&self, timeout: Duration) -> bool {
        // SAFETY: the caller holds an upgradable lock.
        unsafe { self.0.upgrade(Deadline::after(timeout), Location::caller()) }
    }

    #[track_caller]
    unsafe fn try_upgrade_until(&self, deadline: Instant) -> bool {
        // SAFETY: the caller holds an upgradable lock.
        unsafe { self.0.upgrade(Deadline::at(deadline), Location::caller()) }
    }
}
