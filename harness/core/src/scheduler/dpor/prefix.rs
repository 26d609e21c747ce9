//! The schedules of an exhaustive search.

use serde::{Deserialize, Serialize};

use crate::engine::ActorId;
use crate::footprint::Footprint;
use crate::symbols::{Site, StatementKey};

/// A schedule, given by the places at which it deviates from the plain one.
///
/// A run's choices are numbered in order: who takes the next step, which waiter wakes, and which
/// value an input has. The plain choice is the first waiter, the first value, and the running
/// actor. Where that actor blocks or yields, it is the actor that has waited longest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SchedulePrefix {
    /// The other choices, in order. What follows the last is new to the search.
    pub deviations: Vec<Deviation>,
    /// The actors that need not run after the last deviation, until something affects them.
    pub sleep_set: Vec<SleepEntry>,
    /// The plain accesses that are scheduling points although they do not synchronise.
    pub extra_points: Vec<Site>,
    /// How often an actor may be switched from at an operation that it repeats to no effect.
    pub loop_bound: u16,
    /// The operations that have a higher bound, since their loops are known to end by themselves.
    pub short_loops: Vec<(Site, u16)>,
    /// Past its loop bound an actor goes on alone. It is taken to wait after this many steps of that.
    pub spin_limit: u32,
    /// Whether the search counts pre-emptions, so that it matters where an actor has to wait.
    pub is_bounded: bool,
    /// The waits and weak exchanges at which a spurious ending is a choice, since their actors do not
    /// simply try them again.
    pub not_retried: Vec<StatementKey>,
}

/// A choice that is not the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deviation {
    /// Its number.
    pub choice: u32,
    /// The actor's id, or the index of the waiter or value.
    pub option: u64,
}

/// An actor whose next step has been explored already.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SleepEntry {
    /// That actor.
    pub actor: ActorId,
    /// What that step accesses.
    pub footprint: Footprint,
}
