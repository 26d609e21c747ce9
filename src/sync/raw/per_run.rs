//! A value of which each run has its own.
#![allow(unsafe_code)]

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::rt::{self, Current, Object};

/// How many values have been [settled](PerRun::settle) outside runs.
static SETTLED: Mutex<u64> = Mutex::new(0);

/// One `T` for use outside runs, and a fresh one for each run that asks.
///
/// References to a run's copy can outlive the run, so the copies are dropped only with the whole.
pub(crate) struct PerRun<T> {
    outside: T,
    /// The value of [`SETTLED`] that settling `outside` gave; the maximum until then.
    settled_at: AtomicU64,
    /// The `Arc`s are never cloned. Unlike boxes, they can move while pointers to them are in use.
    copies: Mutex<Vec<Arc<T>>>,
    /// Its state in a run is a pointer to that run's copy.
    object: Object,
}

// SAFETY: the copies have no other owner, so they are sent like boxes.
unsafe impl<T: Send> Send for PerRun<T> {}

impl<T: UnwindSafe> UnwindSafe for PerRun<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for PerRun<T> {}

impl<T: Default> PerRun<T> {
    pub const fn new(outside: T) -> Self {
        Self {
            outside,
            settled_at: AtomicU64::new(u64::MAX),
            copies: Mutex::new(Vec::new()),
            object: Object::new(),
        }
    }

    pub fn get(&self) -> &T {
        // SAFETY: a copy lives for as long as `self`, and is changed only through `&mut self`.
        self.own_copy().map_or(&self.outside, |copy| unsafe { copy.as_ref() })
    }

    pub fn get_mut(&mut self) -> &mut T {
        // SAFETY: a copy lives for as long as `self`, and references to it borrow `self`.
        self.own_copy().map_or(&mut self.outside, |mut copy| unsafe { copy.as_mut() })
    }

    /// Takes the value, and leaves a fresh one.
    pub fn take(&mut self) -> T {
        if let Some(mut copy) = self.own_copy() {
            // SAFETY: as in `get_mut`.
            return std::mem::take(unsafe { copy.as_mut() });
        }
        *self.settled_at.get_mut() = u64::MAX;
        std::mem::take(&mut self.outside)
    }

    /// Outside a run, declares the value final. Later campaigns then use it in place of a copy, as
    /// a test that sets things up first expects. One that is under way goes on as it began, so
    /// that other tests cannot disturb it.
    pub fn settle(&self) {
        if rt::current().is_none() {
            let mut settled = SETTLED.lock();
            *settled += 1;
            self.settled_at.store(*settled, Relaxed);
        }
    }

    fn own_copy(&self) -> Option<NonNull<T>> {
        let run = rt::current()?;
        let inherited = run.once_per_campaign(|| *SETTLED.lock()) >= self.settled_at.load(Relaxed);
        (!inherited).then(|| self.copy_for(run))
    }

    fn copy_for(&self, run: Current) -> NonNull<T> {
        if let Some(copy) = run.state(&self.object, |copy: &mut Option<NonNull<()>>| *copy) {
            return copy.cast();
        }
        let owner = Arc::<T>::default();
        let copy = NonNull::new(Arc::as_ptr(&owner).cast_mut()).expect("it is allocated");
        self.copies.lock().push(owner);
        run.state(&self.object, |state| *state = Some(copy.cast::<()>()));
        copy
    }
}
