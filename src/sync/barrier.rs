//! `Barrier`.

use std::panic::Location;

use super::raw::{Deadline, Monitor};
use crate::debug::opaque_debug;

/// Stands in for [`std::sync::Barrier`].
pub struct Barrier {
    parties: usize,
    gathering: Monitor<Gathering>,
}

struct Gathering {
    round: u64,
    arrived: usize,
}

/// Stands in for [`std::sync::BarrierWaitResult`].
#[derive(Debug)]
pub struct BarrierWaitResult {
    is_leader: bool,
}

impl BarrierWaitResult {
    /// True for one thread of each round.
    #[must_use]
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}

impl Barrier {
    /// A barrier that lets threads through `n` at a time.
    #[must_use]
    pub const fn new(n: usize) -> Self {
        Self { parties: n, gathering: Monitor::new(Gathering { round: 0, arrived: 0 }) }
    }

    /// Waits until all threads of this round have arrived.
    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        let mut gathering = self.gathering.enter(Location::caller());
        let round = gathering.round;
        let is_leader = gathering.arrived + 1 >= self.parties;
        if is_leader {
            *gathering = Gathering { round: round + 1, arrived: 0 };
        } else {
            gathering.unannounced().arrived += 1;
            gathering.wait_until(Deadline::Never, |now| now.round != round);
        }
        BarrierWaitResult { is_leader }
    }
}

opaque_debug!(Barrier);
