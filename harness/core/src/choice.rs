//! The choices of a run other than who takes the next step.
//!
//! Wherever a program could go more than one way, the run asks its
//! [scheduler](crate::scheduler::Scheduler::choose) and [logs](crate::log::Log::answers) the answer.
//! The options of a choice are numbered, and 0 is the plain one: what an idle machine would do.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::engine::{ActorKey, LazyRng, Reason, Rng, Step, Stream};
use crate::footprint::Access;
use crate::symbols::Site;

/// Something that could go more than one way.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    /// Which of several [waiters](crate::engine::Engine::waiters) a wake-up reaches.
    Waiter {
        /// What they wait for.
        reason: Reason,
        /// How many there are.
        count: usize,
    },
    /// Whether the sleep or wait that has just begun may reach its deadline while other actors could
    /// still run, which delays those. If it may, which is option 1, its actor stays enabled and gets
    /// there by being picked.
    Timeout(Allowance),
    /// Whether a wait ends or a weak exchange fails for no reason, which is option 1.
    Spurious {
        /// The wait or exchange. Its address names its object.
        step: Step,
        /// How seldom chance should have that happen. With `None`, only a plan can.
        one_in: Option<usize>,
    },
    /// The value of an input.
    Value {
        /// A hash of the input's name.
        name: u32,
        /// Its options.
        domain: Domain,
    },
    /// Which branch a `select!` polls first.
    Branch {
        /// How many there are.
        count: u32,
        /// The `select!`, for as long as one branch may go first every time. A longer streak is too
        /// unlikely to blame a program for.
        site: Option<Site>,
        /// Whether one of its branches has been interrupted, and would be dropped if another won now.
        is_resumed: bool,
    },
    /// Whether an await returns `Pending` although no other task is to run,
    /// which is option 1.
    Pending {
        /// How seldom chance should have that happen.
        one_in: usize,
    },
    /// Whether the thread of a task is held up until the next timer is due, which is option 1.
    Delay,
    /// Whether a thread is held up just before it reads the clock, for as long as
    /// [`max_delay`](crate::plan::RunConfig::max_delay) still allows. That is option 1.
    Stall,
    /// Which store an atomic access reads, or goes right after, among those that the
    /// [memory model](crate::memory) allows. The options go from the latest to the oldest.
    Store {
        /// How many there are.
        count: usize,
        /// The access. It counts as a write only if it is one under every option.
        access: Access,
        /// Whether the atomic's latest write, and every read since, took the plain option.
        is_in_order: bool,
    },
}

/// How a delay compares with what the user allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// It fits what is left of [`max_delay`](crate::plan::RunConfig::max_delay).
    Within,
    /// It does not.
    Beyond,
    /// Any delay is allowed: see [`early_timeouts`](crate::plan::RunConfig::early_timeouts).
    Unlimited,
}

/// The variants of [`Choice`], without their data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`Choice` describes them")]
pub enum ChoiceKind {
    Waiter,
    Timeout,
    Spurious,
    Value,
    Branch,
    Pending,
    Delay,
    Store,
    /// A [`Choice::Spurious`] that chance never takes. These are counted apart, so that stored files
    /// which number the others do not depend on them.
    ForcedSpurious,
    Stall,
}

impl Choice {
    /// Which variant it is.
    pub fn kind(&self) -> ChoiceKind {
        match self {
            Self::Waiter { .. } => ChoiceKind::Waiter,
            Self::Timeout(_) => ChoiceKind::Timeout,
            Self::Spurious { one_in: Some(_), .. } => ChoiceKind::Spurious,
            Self::Spurious { one_in: None, .. } => ChoiceKind::ForcedSpurious,
            Self::Value { .. } => ChoiceKind::Value,
            Self::Branch { .. } => ChoiceKind::Branch,
            Self::Pending { .. } => ChoiceKind::Pending,
            Self::Delay => ChoiceKind::Delay,
            Self::Stall => ChoiceKind::Stall,
            Self::Store { .. } => ChoiceKind::Store,
        }
    }

    /// The option that stands for `number`, which may come from a run that had other options.
    pub fn fit(&self, number: u64) -> u64 {
        match *self {
            Self::Waiter { count, .. } => number % count as u64,
            Self::Store { count, .. } => number.min(count as u64 - 1),
            Self::Branch { count, .. } => number % u64::from(count),
            Self::Timeout(_)
            | Self::Spurious { .. }
            | Self::Pending { .. }
            | Self::Delay
            | Self::Stall => number.min(1),
            Self::Value { domain, .. } => domain.fit(number),
        }
    }
}

/// Names a choice across runs. It counts only its own actor's choices, so it keeps its meaning when
/// other actors are scheduled differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChoiceId {
    /// The actor that came to the choice.
    pub actor: ActorKey,
    /// What kind of choice it is.
    pub kind: ChoiceKind,
    /// How many of that kind the actor had come to before.
    pub occurrence: u32,
}

/// The option that was taken at one choice, or is to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Answer {
    /// The choice.
    pub choice: ChoiceId,
    /// The number of the option.
    pub option: u64,
}

/// The values that an input can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Domain {
    /// The indices of a set of so many values, at least one. An exhaustive search tries each.
    Finite(u64),
    /// The integers of so many bits, from 1 to 64. Only a solver can cover them.
    Bits(u8),
}

impl Domain {
    /// The member of the domain that stands for `value`.
    pub(crate) fn fit(self, value: u64) -> u64 {
        match self {
            Self::Finite(count) => value % count.max(1),
            Self::Bits(width) => value & u64::MAX >> (64 - width.clamp(1, 64)),
        }
    }
}

/// Answers choices at random, for a scheduler that has no wish of its own.
pub struct Chance {
    seed: u32,
    rng: LazyRng,
    /// The branch that each `select!` favours in this run, if it favours one.
    favourites: FxHashMap<Site, Option<u64>>,
}

impl Chance {
    /// The chance of the run whose plan has this random number.
    pub(crate) fn new(seed: u32) -> Self {
        Self {
            seed,
            rng: LazyRng::new(seed.into(), Stream::Choices),
            favourites: FxHashMap::default(),
        }
    }

    /// A random option of `choice`.
    pub fn answer(&mut self, choice: Choice) -> u64 {
        match choice {
            Choice::Waiter { count, .. } => self.rng.get().below(count) as u64,
            // Only every other wait may, or an actor with a periodic timer would never stay asleep.
            Choice::Timeout(Allowance::Unlimited) => self.rng.get().one_in(2).into(),
            Choice::Timeout(Allowance::Within) if self.quarter() == 0 => {
                self.rng.get().one_in(2).into()
            }
            Choice::Stall if self.quarter() == 1 => self.now_and_then(),
            Choice::Timeout(_) | Choice::Stall => 0,
            // A search forces these where a trace suggests it, so that other runs need not raise them.
            Choice::Store { .. } | Choice::Spurious { one_in: None, .. } => 0,
            Choice::Spurious { one_in: Some(one_in), .. } | Choice::Pending { one_in } => {
                self.rng.get().one_in(one_in).into()
            }
            Choice::Branch { count, site, is_resumed } => {
                self.branch(count as usize, site.filter(|_| !is_resumed))
            }
            Choice::Delay => self.now_and_then(),
            // Each input has a generator of its own, so that its value depends neither on the
            // schedule nor on which other inputs there are.
            Choice::Value { name, domain } => {
                let (seed, mut bytes) = (u64::from(name) << 32 | u64::from(self.seed), [0; 8]);
                Rng::new(seed, Stream::Inputs).fill(&mut bytes);
                domain.fit(u64::from_le_bytes(bytes))
            }
        }
    }

    /// Which quarter of all runs this one is in. Chance makes each kind of delay in only one, since most bugs
    /// need no delay, and some are hidden by one.
    fn quarter(&self) -> u32 {
        (self.seed >> 8) % 4
    }

    /// Option 1, at odds that differ from run to run, so that a late chance is taken as well as an early one.
    fn now_and_then(&mut self) -> u64 {
        self.rng.get().one_in([2, 3, 8, 32][self.seed as usize % 4]).into()
    }

    /// In half of all runs a `select!` favours one branch, as in swarm testing (Groce and others,
    /// ISSTA 2012). Uniform draws would need 2ⁿ runs to starve another branch `n` times.
    fn branch(&mut self, count: usize, streak: Option<Site>) -> u64 {
        let rng = self.rng.get();
        let favour = || rng.one_in(2).then(|| rng.below(count) as u64);
        match streak.and_then(|site| *self.favourites.entry(site).or_insert_with(favour)) {
            Some(favourite) => favourite % count as u64,
            None => rng.below(count) as u64,
        }
    }
}
