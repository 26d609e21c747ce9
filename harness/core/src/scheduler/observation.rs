//! What an exhaustive scheduler hears of its run.

use serde::{Deserialize, Serialize};

use crate::engine::{ActorId, Reason};
use crate::footprint::Access;
use crate::trace::Event;

/// Something that the running actor has done.
#[derive(Clone, Copy, Debug)]
pub enum Observation<'a> {
    /// An operation.
    Event {
        /// The operation, as a trace would have it.
        event: Event,
        /// Whether the actor is in a region that is meant to be atomic.
        is_in_region: bool,
    },
    /// An access that no event stands for, such as a reading of the clock.
    Access(Access),
    /// A wake-up.
    Wake {
        /// What it ends the wait for.
        reason: Reason,
        /// The actors that it has reached.
        woken: &'a [ActorId],
    },
    /// Something that a claim about the run must mention.
    Caveat(Caveat),
    /// The front end numbers objects as they are first used, so an address may stand for another
    /// object under another schedule.
    NamesByFirstUse,
}

/// Something in a run of which the search does not try every form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Caveat {
    /// An actor went round a loop beyond the bound.
    FoldedLoop,
    /// Actors made requests to the operating system.
    System,
    /// An actor could have gone on when the run ended.
    Survivor,
    /// An actor could not be switched from, since it was printing or had stopped exploration.
    Uninterrupted,
    /// A signal was sent or timed, or an actor was cancelled. Either may strike in mid-step.
    Interruption,
    /// An access could have been stale but for [`MAX_STORES`](crate::memory::MAX_STORES) or
    /// [`MAX_MISSES`](crate::memory::MAX_MISSES).
    LimitedStaleness,
    /// The run went on without the memory model; see [`MAX_EVENTS`](crate::memory::MAX_EVENTS).
    OutgrewMemoryModel,
    /// An actor read the clock, or waited for it.
    Clock,
}
