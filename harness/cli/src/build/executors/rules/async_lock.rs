//! async-lock. A lock's key is its state.
//!
//! Its futures implement `Future` in version 2. In version 3 they have a `poll_with_strategy`, which
//! its blocking calls use too. The pattern `fn ~ -> Poll` fits both.

use super::{Files, Rule, needed, optional, replace, start, wrap};

pub const ASYNC_LOCK: &[&[Rule]] = &[MUTEX_RULES, RWLOCK_RULES, SEMAPHORE_RULES];

const MUTEX: Files = &["mutex.rs"];

const MUTEX_RULES: &[Rule] = &[
    needed(&[
        wrap(
            MUTEX,
            "for Lock / fn ~ -> Poll",
            "rf::poll_lock(self.mutex.as_lock(), cx, |cx| { $0 })",
        ),
        wrap(
            MUTEX,
            "for LockInner / fn ~ -> Poll",
            "rf::poll_lock(self.mutex.as_lock(), context, |context| { $0 })",
        ),
    ]),
    needed(&[
        wrap(
            MUTEX,
            "for LockArc / fn ~ -> Poll",
            "let mutex = match &self.0 {
                LockArcInnards::Unpolled(mutex) => Some(mutex),
                LockArcInnards::AcquireSlow(slow) => slow.mutex.as_ref(),
                LockArcInnards::Empty => None,
            };
            rf::poll_lock(mutex.and_then(|it| it.as_lock()), cx, |cx| { $0 })",
        ),
        wrap(
            MUTEX,
            "for LockArcInnards / fn ~ -> Poll",
            "let mutex = match &*self {
                Self::Unpolled { mutex } => mutex.as_ref(),
                Self::AcquireSlow { inner } => inner.mutex.as_ref(),
            };
            rf::poll_lock(mutex.and_then(|it| it.as_lock()), context, |context| { $0 })",
        ),
    ]),
    needed(&[replace(
        MUTEX,
        "",
        "impl<T> Mutex<T>",
        "impl<T: ?Sized> Mutex<T> {
            fn as_lock(&self) -> Option<rf::Lock> {
                (!rf::is::<T, rf::Part>()).then(|| rf::Lock::exclusive(&self.state))
            }
        }
        $0",
    )]),
    needed(&[
        start(MUTEX, "fn unlock_unchecked", "rf::release(rf::key(&self.state));"),
        replace(
            MUTEX,
            "fn drop",
            "self.0.state.fetch_sub",
            "rf::release(rf::key(&self.0.state)); $0",
        ),
    ]),
];

/// Before 2.8 there is no such file, and an `RwLock` is known only by the mutex of its writers.
const RWLOCK: Files = &["rwlock/raw.rs"];

const READ: &str = "rf::poll_lock(Some(rf::Lock::shared(&self.lock.state)), cx, |cx| { $0 })";
const RELEASE: &str = "rf::release(rf::key(&self.state));";
const DOWNGRADE: &str = "rf::release(rf::key(&self.state)); rf::Lock::shared(&self.state).hold();";

const RWLOCK_RULES: &[Rule] = &[
    optional(&[
        replace(RWLOCK, "", "Mutex<()>", "Mutex<rf::Part>"),
        replace(RWLOCK, "", "Mutex::new(())", "Mutex::new(rf::Part)"),
        replace(RWLOCK, "", "Lock<'a, ()>", "Lock<'a, rf::Part>"),
    ]),
    optional(&[
        wrap(RWLOCK, "for RawRead / fn ~ -> Poll", READ),
        wrap(RWLOCK, "for RawUpgradableRead / fn ~ -> Poll", READ),
        wrap(
            RWLOCK,
            "for RawWrite / fn ~ -> Poll",
            "rf::poll_lock(Some(rf::Lock::exclusive(&self.lock.state)), cx, |cx| { $0 })",
        ),
        wrap(
            RWLOCK,
            "for RawUpgrade / fn ~ -> Poll",
            "rf::poll_lock(self.lock.map(|it| rf::Lock::exclusive(&it.state)), cx, |cx| { $0 })",
        ),
    ]),
    optional(&[
        start(RWLOCK, "fn read_unlock", RELEASE),
        start(RWLOCK, "fn upgradable_read_unlock", RELEASE),
        start(RWLOCK, "fn write_unlock", RELEASE),
        start(RWLOCK, "fn upgrade", RELEASE),
        start(RWLOCK, "fn downgrade_write", DOWNGRADE),
        start(RWLOCK, "fn downgrade_to_upgradable", DOWNGRADE),
    ]),
];

const SEMAPHORE: Files = &["semaphore.rs"];

/// A semaphore has no holder, but to ask for a permit is an await that may return `Pending`.
const SEMAPHORE_RULES: &[Rule] = &[optional(&[start(
    SEMAPHORE,
    "fn ~ -> Poll",
    "if rf::of_task(&*cx).is_some_and(rf::is_preempted) { return Poll::Pending; }",
)])];
