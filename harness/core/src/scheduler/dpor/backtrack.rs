//! What a run of DPOR tells the search.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::prefix::Deviation;
use crate::choice::ChoiceId;
use crate::engine::{Actors, Step};
use crate::footprint::Footprint;
use crate::scheduler::observation::Caveat;
use crate::symbols::Site;

/// The choices of a run, and those of them at which another would have made a difference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BacktrackSet {
    /// Every choice that was not the plain one. They make the run again without its sleep set.
    pub deviations: Vec<Deviation>,
    /// The choices from the plan's last deviation on, for as long as the run was new to the search.
    pub choices: Vec<ChoicePoint>,
    /// For each entry of the plan's sleep set, the first choice at which it was awake.
    pub awakenings: Vec<u32>,
    /// What the races among its new steps call for.
    pub points: Vec<BacktrackPoint>,
    /// Accesses that race although they are no scheduling points. The search must begin again with
    /// these among its extra scheduling points.
    pub extra_points: Vec<Site>,
    /// What a claim about it must mention, each once.
    pub caveats: SmallVec<[Caveat; 4]>,
    /// The operations of loops that passed the bound, but soon ended by themselves, each with its
    /// iterations. The search must begin again with these among its short loops.
    pub short_loops: Vec<(Site, u16)>,
    /// Whether an actor that was taken to wait left its loop unaided. The search must begin again
    /// with a higher spin limit.
    pub misjudged_a_loop: bool,
    /// The waits and weak exchanges that could have ended spuriously, but were no choice. An
    /// actor's later ones at the same statement are left out.
    pub may_be_spurious: Vec<(ChoiceId, Step)>,
    /// Whether the actor answered the plan's spurious event by trying the same operation again and
    /// again.
    pub has_retried: bool,
    /// Whether it was cut short for having [`BacktrackSet::MAX_CHOICES`].
    pub is_full: bool,
}

impl BacktrackSet {
    /// The most choices in a run.
    pub const MAX_CHOICES: u32 = 1 << 16;
}

/// A moment at which a run could have gone another way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChoicePoint {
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
    Actors(ActorOptions),
}

/// A choice among actors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActorOptions {
    /// Those that could go, the one that did first.
    pub actors: Actors,
    /// Whether the running actor could have gone on, so that to take another pre-empts it.
    pub is_mid_slice: bool,
    /// What the step that followed accessed.
    pub footprint: Footprint,
    /// Addresses from this one on may stand for other objects in a run that goes another way here.
    pub first_unnamed: Option<u64>,
}

/// A choice at which another actor must be tried, so that a race goes the other way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BacktrackPoint {
    /// Its number.
    pub choice: u32,
    /// Any one of these will do. If there are none, every actor must be tried.
    pub initials: Actors,
}
