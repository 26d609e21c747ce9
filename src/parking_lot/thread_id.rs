//! Telling threads apart, real and virtual ones alike.
#![allow(unsafe_code)]

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::ActorId;
use rustc_hash::FxHashMap;

use super::lock_api::GetThreadId;
use crate::rt::{self, Object};

/// Its state in a run is the ids given to the run's threads.
static IDS: Object = Object::new();

/// How a [`ReentrantMutex`](super::ReentrantMutex) knows its holder.
pub struct RawThreadId;

// SAFETY: no id is given twice.
unsafe impl GetThreadId for RawThreadId {
    const INIT: Self = Self;

    fn nonzero_thread_id(&self) -> NonZeroUsize {
        std::thread_local!(static OWN: NonZeroUsize = fresh_id());
        let Some(run) = rt::current() else { return OWN.with(|id| *id) };
        let actor = run.actor();
        run.state(&IDS, |ids: &mut FxHashMap<ActorId, _>| {
            *ids.entry(actor).or_insert_with(fresh_id)
        })
    }
}

fn fresh_id() -> NonZeroUsize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    let id = NEXT.try_update(Relaxed, Relaxed, |id| id.checked_add(1));
    id.ok().and_then(NonZeroUsize::new).expect("there are more threads than ids")
}
