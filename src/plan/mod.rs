//! Plans. A run is a pure function of the build and its plan.

mod candidate;
mod course;
mod input;
mod script;
#[cfg(feature = "campaign")]
mod seed;

use serde::{Deserialize, Serialize};

pub use self::candidate::{Candidate, Link, Resolution, Step};
pub use self::course::{Course, Detour, Footprint, Sleeper, Touch};
pub use self::input::Pinned;
pub use self::script::{Script, Turn, Until};
#[cfg(feature = "campaign")]
pub use self::seed::{Seed, SeedError, Subject, SubjectKind};
use crate::symbols::Site;

/// Everything that decides one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// Seeds every random choice.
    pub random: u32,
    /// Picks among the threads that are not postponed.
    pub policy: Policy,
    /// What to force. Where two disagree, the later one has its way.
    pub candidates: Vec<Candidate>,
    /// A thread stays postponed for at most 2 to this power steps.
    pub patience: u8,
    /// The inputs whose values are not left to the random number or the policy.
    pub inputs: Vec<Pinned>,
    /// The user's choices, which are the same for a whole campaign.
    pub world: World,
    /// Whether the run keeps a [log](crate::run::Log). That changes nothing else, and is in no seed.
    pub logged: bool,
    /// In a [`Course`], the number of the wait or weak exchange that ends spuriously. Such a run
    /// gives no finding, so this is in no seed either.
    pub spurious: Option<u32>,
}

impl Plan {
    /// A run that forces nothing.
    pub fn undirected(random: u32, policy: Policy, world: World) -> Self {
        let (candidates, inputs) = (Vec::new(), Vec::new());
        Self {
            random,
            policy,
            candidates,
            patience: 0,
            inputs,
            world,
            logged: false,
            spurious: None,
        }
    }

    /// Every site at which a thread may be held.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let (script, stops) = match &self.policy {
            Policy::Script(script) => (Some(script), &[][..]),
            Policy::Course(course) => (None, &course.stops[..]),
            _ => (None, &[][..]),
        };
        self.candidates
            .iter()
            .flat_map(|candidate| &candidate.steps)
            .flat_map(|step| &step.statements)
            .chain(script.into_iter().flat_map(|script| script.statements()))
            .map(|statement| statement.site)
            .chain(stops.iter().copied())
    }

    /// Whether time may stand still in its run while threads could move.
    pub fn stops_time(&self) -> bool {
        match &self.policy {
            Policy::Script(script) => script.timeless,
            Policy::Course(_) => true,
            _ => !self.candidates.is_empty(),
        }
    }
}

/// FNV-1a, with the high half folded into the low, which mixes worst.
fn fnv(bytes: &[u8]) -> u32 {
    let step = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = bytes.iter().fold(0x811c_9dc5, step);
    hash ^ hash >> 16
}

/// A strategy, with what it needs to know of the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    /// Uniformly at random.
    Random,
    /// Partial-order sampling.
    Pos,
    /// Probabilistic concurrency testing.
    Pct {
        /// How often priorities change: the depth of the bugs sought, less one.
        changes: u8,
        /// The expected number of steps.
        length: u32,
    },
    /// A uniform random walk.
    Urw {
        /// The expected steps of each thread and its descendants, in order of creation.
        lengths: Vec<u32>,
    },
    /// An explicit schedule. The plan must have no candidates.
    Script(Box<Script>),
    /// One schedule of an exhaustive search. The plan must have no candidates.
    Course(Box<Course>),
}

/// The machine and the limits that the program runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct World {
    /// How many cores the program sees.
    pub cpus: u16,
    /// Whether a deadline may pass while other threads could still run.
    pub early_timeouts: bool,
    /// Whether locks are single steps. If not, they still work, as atomics and futexes.
    pub recognise_locks: bool,
    /// The steps after which a run is cut short.
    pub max_steps: u64,
}

impl Default for World {
    fn default() -> Self {
        Self { cpus: 4, early_timeouts: false, recognise_locks: true, max_steps: 100_000_000 }
    }
}
