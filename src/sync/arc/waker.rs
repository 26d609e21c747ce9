//! Wakers made of an `Arc`. `std`'s would clone and drop it unseen, and a run would then miss that
//! the last drop comes after every use.

use std::mem::ManuallyDrop;
use std::task::{RawWaker, RawWakerVTable, Wake, Waker};

use super::Arc;
use crate::rt;

impl<W: Wake + Send + Sync + 'static> From<Arc<W>> for Waker {
    fn from(arc: Arc<W>) -> Self {
        // SAFETY: both kinds of raw waker keep the contract, for a `W` that any thread may use.
        unsafe { Self::from_raw(arc.into()) }
    }
}

impl<W: Wake + Send + Sync + 'static> From<Arc<W>> for RawWaker {
    fn from(arc: Arc<W>) -> Self {
        if rt::current().is_some() { raw_waker(arc) } else { Arc::into_std(arc).into() }
    }
}

/// Never inlined, so that clones have one table, which is how `Waker::will_wake` knows them.
#[inline(never)]
fn raw_waker<W: Wake>(arc: Arc<W>) -> RawWaker {
    let table =
        &const { RawWakerVTable::new(clone::<W>, wake::<W>, wake_by_ref::<W>, release::<W>) };
    RawWaker::new(Arc::into_raw(arc).cast(), table)
}

/// # Safety
/// Here and below, `data` must be that of a live waker from `raw_waker::<W>`.
unsafe fn borrow<W>(data: *const ()) -> ManuallyDrop<Arc<W>> {
    // SAFETY: the waker owns a count.
    ManuallyDrop::new(unsafe { Arc::from_raw(data.cast()) })
}

unsafe fn clone<W: Wake>(data: *const ()) -> RawWaker {
    // SAFETY: by the caller's promise.
    raw_waker(Arc::clone(&*unsafe { borrow::<W>(data) }))
}

unsafe fn wake<W: Wake>(data: *const ()) {
    // SAFETY: by the caller's promise, and waking uses the waker up.
    let arc = ManuallyDrop::into_inner(unsafe { borrow::<W>(data) });
    W::wake(arc.0.clone());
}

unsafe fn wake_by_ref<W: Wake>(data: *const ()) {
    // SAFETY: by the caller's promise.
    W::wake_by_ref(&unsafe { borrow::<W>(data) }.0);
}

unsafe fn release<W>(data: *const ()) {
    // SAFETY: by the caller's promise, and this is the waker's end.
    drop(ManuallyDrop::into_inner(unsafe { borrow::<W>(data) }));
}
