//! Plans. A run is a pure function of the build and its plan.

mod checks;
mod hash;
mod input;
mod seed;

use serde::{Deserialize, Serialize};

pub use self::checks::{Checks, Length};
pub use self::input::Pinned;
pub use self::seed::{Seed, SeedError, Subject, SubjectKind};
use crate::candidate::Candidate;
use crate::choice::Answer;
use crate::engine::{LazyRng, Nanos, Ordering, Rng, Stream};
use crate::schedule::Schedule;
use crate::scheduler::{Dpor, Planned, RaceFuzzer, Replay, SamplerKind, SchedulePrefix, Scheduler};
use crate::symbols::Site;

/// The least work for which an actor may stay postponed.
const SHORTEST_POSTPONEMENT: u64 = 256;

/// The most that a seed has room for.
const LONGEST_POSTPONEMENT_LOG2: u32 = 31;

/// Everything that decides one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// Seeds every random choice.
    pub random: u32,
    /// Which scheduler makes the choices.
    pub policy: Policy,
    /// What RaceFuzzer is to force, above a sampler. Where two disagree, the later one has its way.
    pub candidates: Vec<Candidate>,
    /// An actor stays postponed for at most 2 to this power units of [work](crate::run::Outcome::work).
    pub postponement_timeout: u8,
    /// The inputs whose values are not left to the scheduler.
    pub inputs: Vec<Pinned>,
    /// The answers that the scheduler is to give in place of its own. A replay has no spurious
    /// events but those that are listed here; without a list, it leaves them to chance.
    pub answers: Option<Vec<Answer>>,
    /// The user's settings, which are the same for a whole campaign.
    pub config: RunConfig,
    /// What the run looks out for.
    pub checks: Checks,
    /// Whether a hang is cut off soon after it has begun. That is enough to show one, and is in no seed.
    pub abridges_hangs: bool,
    /// The work at which the run is cut short, so that it can be made again with a
    /// [usual length](Checks::usual). Unlike a lower budget, this changes nothing before then. No seed has it.
    pub breaks_off_at: Option<u64>,
    /// Whether the run keeps a [log](crate::log::Log). That changes nothing else, and is in no seed.
    pub logged: bool,
    /// Whether the run measures its [coverage](crate::coverage). That too changes nothing else.
    pub measures_coverage: bool,
    /// Orderings that the run takes to be stronger than they are, to try a fix. They are in no seed.
    pub strengthened: Vec<Strengthening>,
}

/// A stronger ordering for the atomic access or fence at one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strengthening {
    /// The site.
    pub site: Site,
    /// Its [`Statement::via`](crate::symbols::Statement::via). Without inlining, one site in the standard
    /// library serves many lines of the program.
    pub via: Site,
    /// Whether this is the ordering of a compare-and-swap that fails.
    pub on_failure: bool,
    /// The ordering that the site has at least.
    pub to: Ordering,
}

impl Plan {
    /// A run that forces nothing.
    pub fn undirected(random: u32, policy: Policy, config: RunConfig) -> Self {
        Self {
            random,
            policy,
            candidates: Vec::new(),
            postponement_timeout: 0,
            inputs: Vec::new(),
            answers: None,
            config,
            checks: Checks::default(),
            abridges_hangs: false,
            breaks_off_at: None,
            logged: false,
            measures_coverage: false,
            strengthened: Vec::new(),
        }
    }

    /// The same run, but with `candidate` forced too. `work` is that of an undirected run.
    pub fn forcing(mut self, candidate: Candidate, work: u64) -> Self {
        if self.candidates.is_empty() {
            // An actor may have to wait for nearly all the work of all the others.
            let timeout = (2 * work).max(SHORTEST_POSTPONEMENT).next_power_of_two();
            self.postponement_timeout = timeout.ilog2().min(LONGEST_POSTPONEMENT_LOG2) as u8;
        }
        self.candidates.push(candidate);
        self
    }

    /// The scheduler for one run of this plan.
    pub(crate) fn scheduler(&self) -> Box<dyn Scheduler> {
        let (seed, answers) = (self.random.into(), self.answers.as_deref());
        match &self.policy {
            Policy::Sample { sampler, lengths } => {
                let mut scheduler = sampler.start(Rng::new(seed, Stream::Sampler), lengths);
                if !self.candidates.is_empty() {
                    let timeout = 1 << self.postponement_timeout;
                    let coin = LazyRng::new(seed, Stream::Races);
                    scheduler =
                        Box::new(RaceFuzzer::new(scheduler, &self.candidates, timeout, coin));
                }
                match answers {
                    Some(answers) => {
                        Box::new(Planned { answers: answers.into(), otherwise: scheduler })
                    }
                    None => scheduler,
                }
            }
            Policy::Replay(schedule) => Box::new(Replay::new((**schedule).clone(), answers)),
            Policy::Dpor(prefix) => {
                let has_delays = self.config.early_timeouts || self.config.max_delay > 0;
                Box::new(Dpor::new(prefix, answers, has_delays))
            }
        }
    }

    /// Every site that it names. A front end must offer the plain accesses there as scheduling
    /// points.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let (schedule, extra_points) = match &self.policy {
            Policy::Sample { .. } => (None, &[][..]),
            Policy::Replay(schedule) => (Some(schedule), &[][..]),
            Policy::Dpor(prefix) => (None, &prefix.extra_points[..]),
        };
        let scheduled = schedule.into_iter().flat_map(|schedule| schedule.statements());
        (self.candidates.iter().flat_map(Candidate::sites))
            .chain(scheduled.map(|statement| statement.site))
            .chain(extra_points.iter().copied())
            .chain(self.strengthened.iter().map(|it| it.site))
    }

    /// Whether time may stand still in its run while actors could move.
    pub fn stops_time(&self) -> bool {
        match &self.policy {
            Policy::Sample { .. } => !self.candidates.is_empty(),
            Policy::Replay(schedule) => schedule.stops_time,
            Policy::Dpor(_) => true,
        }
    }
}

/// A scheduler, with what it needs to know of the program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    /// A random schedule.
    Sample {
        /// What draws it.
        sampler: SamplerKind,
        /// See [`Sampler::new`](crate::scheduler::Sampler::new).
        lengths: Vec<u32>,
    },
    /// A given schedule.
    Replay(Box<Schedule>),
    /// One schedule of an exhaustive search.
    Dpor(Box<SchedulePrefix>),
}

impl Policy {
    /// Uniformly at random.
    pub const RANDOM: Self = Self::Sample { sampler: SamplerKind::Random, lengths: Vec::new() };

    /// Partial-order sampling, the best of the samplers that need to know nothing.
    pub const POS: Self = Self::Sample { sampler: SamplerKind::Pos, lengths: Vec::new() };

    /// `sampler` with as many of `lengths` as it needs. `None` if it needs some, and there are none.
    pub fn sample(sampler: SamplerKind, lengths: &[u32]) -> Option<Self> {
        let lengths: Vec<_> = lengths.iter().copied().take(sampler.lengths()).collect();
        (sampler.lengths() == 0 || !lengths.is_empty()).then_some(Self::Sample { sampler, lengths })
    }
}

/// The machine and the limits that the program runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunConfig {
    /// How many cores the program sees.
    pub cpus: u16,
    /// Whether any deadline may pass while other actors could still run, however far off it is.
    pub early_timeouts: bool,
    /// Whether locks are single steps. If not, they still work, as atomics and futexes.
    pub recognise_locks: bool,
    /// The steps after which a run is cut short.
    pub max_steps: u64,
    /// Who decides the order of async tasks.
    pub task_order: TaskOrder,
    /// For how long in all a run may hold threads and tasks up while timers fire.
    pub max_delay: Nanos,
    /// Which stores an atomic load may read.
    pub memory_model: MemoryModel,
    /// Whether a wait may end, or a weak exchange fail, for no reason.
    pub spurious: bool,
}

impl Default for RunConfig {
    fn default() -> Self {
        Self {
            cpus: 4,
            early_timeouts: false,
            recognise_locks: true,
            max_steps: 100_000_000,
            task_order: TaskOrder::Any,
            max_delay: 10_000_000,
            memory_model: MemoryModel::Cpp20,
            spurious: true,
        }
    }
}

/// Which stores an atomic load may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryModel {
    /// Any that the model of C++20, which is also Rust's, allows.
    Cpp20,
    /// Only the latest: sequential consistency.
    Sc,
}

/// Who decides the order in which async tasks are polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskOrder {
    /// The scheduler, among all orders that the executor allows.
    Any,
    /// The executor. Its own code is then fuzzed like any other, and its tasks are not actors.
    Runtime,
}
