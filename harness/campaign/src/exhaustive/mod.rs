//! The exhaustive search: dynamic partial-order reduction with source sets and sleep sets, and what
//! can be claimed at its end. Each run finds its own races; see [`racefuzz_core::scheduler::BacktrackSet`].

mod explorer;
mod shortcuts;
mod spurious;
mod sweep;
mod tree;
mod verdict;

pub(super) use self::explorer::Ticket;
pub(super) use self::shortcuts::{Origin, Shortcuts};
pub(super) use self::sweep::{Errand, Sweep};
pub(super) use self::verdict::{Circumstances, judge};

/// How far an exhaustive search goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How often a run may take the turn from a thread that could go on.
    pub preemptions: Option<u32>,
    /// How many laps of a loop that changes nothing are interleaved with other threads.
    pub loops: u16,
}

impl Bounds {
    /// The loop bound, unless the user sets another.
    pub const USUAL_LOOPS: u16 = 3;

    /// The bound on pre-emptions under which a test is verified, likewise.
    const USUAL_PREEMPTIONS: u32 = 3;

    /// The bounds that the user has set, and for the rest those that are usual in a search that
    /// `verifies` or does not.
    pub fn new(preemptions: Option<Option<u32>>, loops: u16, verifies: bool) -> Self {
        let usual = verifies.then_some(Self::USUAL_PREEMPTIONS);
        Self { preemptions: preemptions.unwrap_or(usual), loops }
    }
}
