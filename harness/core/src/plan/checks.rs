//! What a run looks out for, beyond what every run does. A campaign sets this from its earlier runs.

use serde::{Deserialize, Serialize};

use crate::engine::Nanos;

/// The checks of one run. The default suits a test of which nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// The length of the test's runs that have ended. A run that far outlasts it is a hang.
    pub usual: Option<Length>,
    /// How often the number of operations that an observed run watches for data races is doubled.
    pub doublings: u8,
    /// Whether the blocks that the program frees are kept from its own allocator, so that a use shows.
    pub quarantines: bool,
}

/// An upper bound on the length of runs. Both parts are powers of two, to keep seeds short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Length {
    work_log2: u8,
    time_log2: u8,
}

impl Length {
    /// The least bound on a run of so much [work](crate::run::Outcome::work) and virtual time.
    pub fn of(work: u64, time: Nanos) -> Self {
        let log2 = |value: u64| (u64::BITS - value.saturating_sub(1).leading_zeros()) as u8;
        Self { work_log2: log2(work), time_log2: log2(time) }
    }

    /// The least bound on the runs of both.
    pub fn join(self, other: Self) -> Self {
        Self {
            work_log2: self.work_log2.max(other.work_log2),
            time_log2: self.time_log2.max(other.time_log2),
        }
    }

    /// The bound on work.
    pub fn work(self) -> u64 {
        2u64.saturating_pow(self.work_log2.into())
    }

    /// The bound on virtual time.
    pub fn time(self) -> Nanos {
        2u64.saturating_pow(self.time_log2.into())
    }
}
