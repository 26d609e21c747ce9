//! How far a campaign goes.

use std::time::{Duration, Instant};

/// When a campaign ends if it finds nothing: at whichever limit comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Runs of the search.
    pub runs: Option<u64>,
    /// Wall time. The first run is always made.
    pub time: Option<Duration>,
}

impl Budget {
    /// The time that a test gets if the user sets no limit.
    pub const DEFAULT_TIME: Duration = Duration::from_secs(3);

    /// The same for a test that is to be verified.
    pub const VERIFYING_TIME: Duration = Duration::from_secs(60);

    /// The given limits, or the default if there are none.
    pub fn new(runs: Option<u64>, time: Option<Duration>, verifies: bool) -> Self {
        let usual = if verifies { Self::VERIFYING_TIME } else { Self::DEFAULT_TIME };
        Self { runs, time: time.or(runs.is_none().then_some(usual)) }
    }

    /// When its time is up, counted from now.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.time?)
    }
}

/// How far an exhaustive search goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How often a run may switch away from a thread that could go on.
    pub preemptions: Option<u32>,
    /// How many iterations of a loop that changes nothing are interleaved with other threads.
    pub loops: u16,
}

impl Bounds {
    /// The loop bound, unless the user sets another.
    pub const USUAL_LOOPS: u16 = 3;

    /// The bound on pre-emptions under which a test is verified, unless the user sets another.
    const USUAL_PREEMPTIONS: u32 = 3;

    /// The bounds that the user has set. If `preemptions` is not set, only a campaign that
    /// `verifies` has a bound on them.
    pub fn new(preemptions: Option<Option<u32>>, loops: u16, verifies: bool) -> Self {
        let usual = verifies.then_some(Self::USUAL_PREEMPTIONS);
        Self { preemptions: preemptions.unwrap_or(usual), loops }
    }
}

/// The deadline for optional work that begins now, such as shrinking: `deadline`, but at most 20 s
/// away. Limits on runs and steps normally end such work first, with the same result on any machine.
pub fn backstop(deadline: Option<Instant>) -> Instant {
    let latest = Instant::now() + Duration::from_secs(20);
    deadline.map_or(latest, |deadline| deadline.min(latest))
}
