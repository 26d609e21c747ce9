//! A variable that can be raced on in safe code.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::panic::Location;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use racefuzz_core::engine::OpKind;

use super::{Identity, constructors};
use crate::debug::opaque_debug;
use crate::rt;

/// What a writer counts as in [`Shared::borrows`], where each reader counts as 1.
const WRITER: usize = 1 << (usize::BITS - 1);

// `cargo racefuzz test` would take stronger orderings for the program's own synchronisation. It
// runs one thread at a time, so it needs none.
const BEGIN: Ordering = if cfg!(racefuzz) { Relaxed } else { Acquire };
const END: Ordering = if cfg!(racefuzz) { Relaxed } else { Release };

/// A variable that any thread may read and write, and that a run treats as unsynchronised memory.
///
/// It shows whether other synchronisation orders the accesses, without `unsafe`. A race on it is
/// reported but does no harm, because a lock that runs do not see keeps accesses apart. As with any
/// lock, writing to it from inside [`Self::with`], or using it from inside [`Self::with_mut`],
/// never ends.
///
/// ```
/// use racefuzz::cell::Shared;
/// use racefuzz::{Config, Kind, thread};
///
/// let report = Config::new().seed(1).run(|| {
///     let count = Shared::new(0);
///     thread::scope(|scope| {
///         scope.spawn(|| count.set(1));
///         count.get();
///     });
/// });
/// # #[cfg(not(racefuzz))]
/// assert_eq!(report.findings()[0].kind, Kind::DataRace);
/// ```
pub struct Shared<T: ?Sized> {
    identity: Identity,
    borrows: AtomicUsize,
    /// What `cargo racefuzz test` is told that the thread accesses, before it takes the lock.
    #[cfg(racefuzz)]
    decoy: u8,
    value: UnsafeCell<T>,
}

// SAFETY: `borrows` gives `&mut T` to one thread, or `&T` to many.
unsafe impl<T: ?Sized + Send + Sync> Sync for Shared<T> {}

constructors!(Shared);

impl<T> Shared<T> {
    const fn with_identity(identity: Identity, value: T) -> Self {
        Self {
            identity,
            borrows: AtomicUsize::new(0),
            #[cfg(racefuzz)]
            decoy: 0,
            value: UnsafeCell::new(value),
        }
    }

    /// Reads the value.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Copy,
    {
        self.with(|value| *value)
    }

    /// Writes `value`.
    #[track_caller]
    pub fn set(&self, value: T) {
        self.replace(value);
    }

    /// Writes `value`, and returns the one before.
    #[track_caller]
    pub fn replace(&self, value: T) -> T {
        self.with_mut(|old| std::mem::replace(old, value))
    }
}

impl<T: ?Sized> Shared<T> {
    /// Calls `f` with the value, as one read.
    #[track_caller]
    pub fn with<R>(&self, f: impl FnOnce(&T) -> R) -> R {
        let _borrow = self.borrow(OpKind::Read, 1);
        // SAFETY: no writer gets in while the borrow lasts.
        f(unsafe { &*self.value.get() })
    }

    /// Calls `f` with the value, as one write.
    #[track_caller]
    pub fn with_mut<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        let _borrow = self.borrow(OpKind::Write, WRITER);
        // SAFETY: nobody else gets in while the borrow lasts.
        f(unsafe { &mut *self.value.get() })
    }

    /// The value, which no other thread can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[track_caller]
    fn borrow(&self, kind: OpKind, weight: usize) -> impl Sized {
        let access = self.identity.begin(kind);
        #[cfg(racefuzz)]
        announce_natively(kind, &self.decoy);
        let most_others = if weight == WRITER { 0 } else { WRITER - 2 };
        let join = |others| (others <= most_others).then(|| others + weight);
        while self.borrows.try_update(BEGIN, Relaxed, join).is_err() {
            match rt::current() {
                Some(run) => run.yield_now(Location::caller()),
                None => std::thread::yield_now(),
            }
        }
        (access, scopeguard::guard((), move |()| _ = self.borrows.fetch_sub(weight, END)))
    }
}

#[cfg(racefuzz)]
#[inline(always)]
fn announce_natively(kind: OpKind, byte: &u8) {
    // SAFETY: the command's runtime defines both so. They note an address, and never access it.
    unsafe extern "C" {
        safe fn __tsan_read1(address: *const u8);
        safe fn __tsan_write1(address: *const u8);
    }
    if kind.only_reads() { __tsan_read1(byte) } else { __tsan_write1(byte) }
}

// `Debug` leaves the value out, since reading it could be a race.
opaque_debug!([T: ?Sized] Shared<T>);
