//! The raw readers-writer lock, in `lock_api`'s terms.
#![allow(unsafe_code)]

use std::panic::Location;
use std::time::Duration;

use racefuzz_core::symbols::LockMode;

use super::lock_api;
use super::relock::lock_from;
use crate::sync::raw::{self, Deadline, Hold, Patience, Request};
use crate::time::Instant;

/// The lock of a [`RwLock`](super::RwLock), without its data.
pub struct RawRwLock(raw::RawRwLock);

impl RawRwLock {
    #[track_caller]
    fn wait_for(&self, request: Request) {
        let at = Location::caller();
        lock_from(at, || _ = self.0.lock(request, Patience::ENDLESS, at));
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
            self.0.lock(Request::$request, Patience::None, Location::caller())
        }
    };
}

/// A request's methods that wait for a while.
macro_rules! timed {
    ($request:ident: $for:ident, $until:ident) => {
        #[track_caller]
        fn $for(&self, timeout: Duration) -> bool {
            let patience = Patience::Until(Deadline::after(timeout));
            self.0.lock(Request::$request, patience, Location::caller())
        }

        #[track_caller]
        fn $until(&self, deadline: Instant) -> bool {
            let patience = Patience::Until(Deadline::at(deadline));
            self.0.lock(Request::$request, patience, Location::caller())
        }
    };
}

/// A method that gives up a hold, or part of it.
macro_rules! release {
    ($name:ident: $from:ident => $to:ident) => {
        #[track_caller]
        unsafe fn $name(&self) {
            // SAFETY: the caller has that hold.
            unsafe { self.0.downgrade(Hold::$from, Hold::$to, Location::caller()) }
        }
    };
    ($name:ident: $unlock:ident($hold:ident)) => {
        unsafe fn $name(&self) {
            // SAFETY: the caller has that hold.
            unsafe { self.0.$unlock(Hold::$hold) }
        }
    };
}

// SAFETY: every hold includes the same hold on the real lock.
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
        // SAFETY: the caller has an upgradable hold.
        unsafe { self.0.upgrade(Patience::ENDLESS, Location::caller()) };
    }

    #[track_caller]
    unsafe fn try_upgrade(&self) -> bool {
        // SAFETY: the caller has an upgradable hold.
        unsafe { self.0.upgrade(Patience::None, Location::caller()) }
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
        // SAFETY: the caller has an upgradable hold.
        unsafe { self.0.upgrade(Patience::Until(Deadline::after(timeout)), Location::caller()) }
    }

    #[track_caller]
    unsafe fn try_upgrade_until(&self, deadline: Instant) -> bool {
        // SAFETY: the caller has an upgradable hold.
        unsafe { self.0.upgrade(Patience::Until(Deadline::at(deadline)), Location::caller()) }
    }
}
