//! Schedulers: they pick the next actor and answer every other choice of a run. Nothing else does.
//!
//! | File | Scheduler |
//! |---|---|
//! | `race_fuzzer.rs` | RaceFuzzer's Algorithm 1, which postpones actors until a candidate is hit |
//! | `planned.rs` | Forces stale reads and spurious events, above any of the others |
//! | `replay.rs` | Follows a [schedule](crate::schedule), as a run's log gives it |
//! | `dpor.rs` | Dynamic partial-order reduction: one run of an exhaustive search |
//! | One for each line of `samplers!` below | A [`Sampler`], which needs only a random number |

mod actor_sample;
mod dpor;
mod hint;
mod hits;
mod matcher;
mod needs;
mod observation;
mod planned;
mod race_fuzzer;
mod replay;
mod strategy;
#[cfg(test)]
mod tests;

pub(crate) use self::dpor::Dpor;
pub use self::dpor::{
    ActorOptions, BacktrackPoint, BacktrackSet, ChoicePoint, Deviation, LONG_LOOP,
    MAX_PENDING_AWAITS, MAX_SPURIOUS_EVENTS, Options, SchedulePrefix, SleepEntry,
};
pub use self::hint::{Hint, Offer, Preference};
pub use self::hits::{Hit, Progress};
pub use self::needs::{Needs, SiteFilter};
pub use self::observation::{Caveat, Observation};
pub(crate) use self::planned::Planned;
pub(crate) use self::race_fuzzer::RaceFuzzer;
pub(crate) use self::replay::Replay;
use crate::choice::{Chance, Choice, ChoiceId};
use crate::engine::{ActorId, Engine, Rng, Step};

// The one list of samplers. A line declares the module, and makes its name a strategy that users can
// choose. Seeds hold a sampler's position in the list, so a new one goes last.
strategy::samplers! {
    random::Random: "Picks threads uniformly at random.",
    pos::Pos: "Partial-order sampling.",
    pct::Pct: "Probabilistic concurrency testing.",
    urw::Urw: "A uniform random walk.",
}

/// Makes the choices of one run. Only [`Self::next_actor`] is required.
pub trait Scheduler {
    /// Picks the enabled actor that takes the next step, while all are stopped. With `None`, time
    /// passes, or else the run is stuck.
    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId>;

    /// Gives the number of the option to take at `choice`, which the running actor has come to.
    fn choose(&mut self, _: &Engine, _: ChoiceId, choice: Choice, chance: &mut Chance) -> u64 {
        chance.answer(choice)
    }

    /// What the run must do for this scheduler. It is asked once, so that the run can leave out the
    /// calls below where they are not needed.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Hears that the running actor is about to take a step at one of the [`Needs::sites`]. True
    /// makes that a scheduling point even if it is a plain access.
    fn arrive(&mut self, _: &mut Engine, _: Step) -> bool {
        false
    }

    /// Hears what the running actor has done, if this scheduler [is
    /// exhaustive](Needs::is_exhaustive).
    fn observe(&mut self, _: &mut Engine, _: Observation<'_>) {}

    /// Says what it has learned, now that the run is over.
    fn finish(&mut self, _: &Engine) -> Feedback {
        Feedback::default()
    }
}

/// A scheduler that needs no more of a plan than its random number, if that. Users can choose it by
/// name, and a search can give it to any run, on its own or beneath RaceFuzzer.
pub trait Sampler: Scheduler + Sized {
    /// How many of the estimated lengths [`Self::new`] needs. They lengthen every seed.
    const LENGTHS: usize = 0;

    /// A sampler for one run. `lengths` has, for each actor in order of creation, the steps that it
    /// and its descendants took in an earlier run. The first is thus that of the whole run.
    fn new(rng: Rng, lengths: &[u32]) -> Self;
}

/// What a scheduler tells the search about a run.
#[derive(Debug, Default)]
pub struct Feedback {
    /// How far the run got with each of the plan's candidates.
    pub progress: Vec<Progress>,
    /// The candidates that happened, the latest last.
    pub hits: Vec<Hit>,
    /// Whether a postponement has timed out.
    pub has_expired: bool,
    /// Where an exhaustive search must go on.
    pub backtrack: Option<Box<BacktrackSet>>,
}
