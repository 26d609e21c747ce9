//! What a run on a [course](crate::plan::Course) tells the search.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::engine::Threads;
use crate::plan::{Detour, Footprint};
use crate::run::Act;
use crate::symbols::Site;

/// The choices of a run, and those of them at which another would have made a difference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chart {
    /// Every choice that was not the usual one. They make the run again without its sleepers.
    pub detours: Vec<Detour>,
    /// The choices from the plan's last detour on, for as long as the run was new to the search.
    pub choices: Vec<Choice>,
    /// For each of the plan's sleepers, the first choice at which it was awake.
    pub awakenings: Vec<u32>,
    /// What the races among its new steps call for.
    pub reversals: Vec<Reversal>,
    /// Accesses that race although they are no steps. The search must begin again with these
    /// among its stops.
    pub stops: Vec<Site>,
    /// What a claim about it must mention, each once.
    pub caveats: SmallVec<[Caveat; 4]>,
    /// The operations of loops that passed the bound, but soon ended by themselves, each with its laps. The
    /// search must begin again with these among its short loops.
    pub short_loops: Vec<(Site, u16)>,
    /// Whether a thread that was taken to wait left its loop unaided. The search must begin again
    /// with more patience.
    pub misjudged_a_loop: bool,
    /// The waits and weak exchanges that could have ended spuriously, each with its number. A
    /// thread's later ones at the same statement are left out.
    pub may_be_spurious: Vec<(u32, Act)>,
    /// Whether the one that its plan had end so was tried again and again.
    pub has_retried: bool,
    /// Whether it was cut short for having [`Chart::MAX_CHOICES`].
    pub is_full: bool,
}

impl Chart {
    /// The most choices in a run.
    pub const MAX_CHOICES: u32 = 1 << 16;
}

/// Something in a run of which the search does not try every form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Caveat {
    /// A thread went round a loop beyond the bound.
    FoldedLoop,
    /// Threads made requests to the operating system.
    System,
    /// A thread could have gone on when the run ended.
    Survivor,
    /// A thread could not be switched from, since it was printing or had stopped exploration.
    Uninterrupted,
    /// A signal was sent or timed, or a thread was cancelled. Either may strike in mid-step.
    Interruption,
}

/// A moment at which a run could have gone another way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// A hash of the schedule up to here, by which a run that does not repeat is noticed.
    pub schedule: u32,
    /// What there was to choose from.
    pub options: Options,
}

/// What there is to choose from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Options {
    /// So many waiters or values, in the middle of a step.
    Values(u64),
    /// Who takes the next step.
    Threads(Crossing),
}

/// A choice among threads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    /// Those that could go, the one that did first.
    pub threads: Threads,
    /// Whether the running thread could have gone on, so that to take another pre-empts it.
    pub is_mid_turn: bool,
    /// What the step that followed touched.
    pub footprint: Footprint,
    /// Addresses from this one on may stand for other objects in a run that goes another way here.
    pub first_unnamed: Option<u64>,
}

/// A choice at which another thread must be tried, so that a race goes the other way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reversal {
    /// Its number.
    pub choice: u32,
    /// Any one of these will do. If there are none, every thread must be tried.
    pub initials: Threads,
}
