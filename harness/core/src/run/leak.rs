//! What a run has made and not freed. Only the shims keep track of that.

use serde::{Deserialize, Serialize};

use crate::engine::Step;

/// Something that is still there when a run has passed and its threads are gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leak {
    /// What it is.
    pub resource: Resource,
    /// Where it was made.
    pub made_at: Step,
    /// What may rightly have kept it, so that it need be no leak.
    pub possible_keeper: Option<Keeper>,
}

/// The things that can leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resource {
    /// The value of an `Arc`.
    Arc,
    /// Memory from `racefuzz::alloc`.
    Allocation,
    /// An `alloc::Track`.
    Track,
    /// The messages in a channel.
    Messages,
}

/// The owners that a run does not see to their end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeper {
    /// The value of a static `OnceLock` or `LazyLock`, which is never dropped.
    Static,
    /// A thread that outlived the test, and was unwound.
    Thread,
}
