//! Candidates: sequences of statements that could be a bug if they happened in that order.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::engine::ActorKey;
use crate::symbols::{Site, StatementKey};

/// One step of a [`Candidate`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CandidateStep {
    /// The statements that count as this step. A source line may have been compiled to several.
    pub statements: SmallVec<[StatementKey; 1]>,
    /// Steps with the same party are taken by one actor, and others by different actors.
    pub party: u8,
    /// The actor that must take it, if it matters.
    pub actor: Option<ActorKey>,
    /// How often that actor has passed these statements before, if it matters.
    pub occurrence: Option<u32>,
    /// Whether its actor must be here at the same moment as that of the step before.
    pub adjacent: bool,
    /// How its object must relate to an earlier step.
    pub link: Link,
}

impl CandidateStep {
    /// A step that any actor may take, at any time that it reaches `statement`.
    pub fn at(statement: StatementKey, party: u8) -> Self {
        Self {
            statements: smallvec![statement],
            party,
            actor: None,
            occurrence: None,
            adjacent: false,
            link: Link::None,
        }
    }
}

/// How a step's object must relate to an earlier step, which is given by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Link {
    /// In no way.
    None,
    /// It touches the same memory.
    SameObject(u8),
    /// It touches the same memory, and one of the two does more than read.
    Conflicts(u8),
    /// It and the steps from that one on are a ring, in any order: each asks for a lock that the
    /// next one's actor holds.
    ClosesRing(u8),
    /// It and that step each touch the same memory as some step between them.
    Encloses(u8),
}

/// Who goes first when the actors of adjacent steps are all there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resolution {
    /// They run as listed.
    InOrder,
    /// A coin decides between that and the reverse.
    Random,
}

/// Steps that should happen in a given order. A racing pair is two adjacent steps, a lock cycle is
/// one adjacent step for each closing acquisition, and an atomicity violation has another actor's
/// steps between two of one actor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Candidate {
    /// At most [`Candidate::MAX_STEPS`], with links that point backwards.
    pub steps: Vec<CandidateStep>,
    /// Who goes first among adjacent steps.
    pub resolution: Resolution,
    /// Whether the user has declared that this must never happen, so that it is a finding itself.
    pub forbidden: bool,
}

impl Candidate {
    /// The longest sequence that can be forced.
    pub const MAX_STEPS: usize = 128;

    /// The steps, to be run as listed.
    pub fn new(steps: Vec<CandidateStep>) -> Self {
        Self { steps, resolution: Resolution::InOrder, forbidden: false }
    }

    /// Two conflicting accesses that should be adjacent, with `first` going first.
    pub fn pair(first: CandidateStep, second: CandidateStep) -> Self {
        Self::new(vec![
            CandidateStep { party: 0, adjacent: false, link: Link::None, ..first },
            CandidateStep { party: 1, adjacent: true, link: Link::Conflicts(0), ..second },
        ])
    }

    /// The same statements, by any actor and at every occurrence, as in the RaceFuzzer paper.
    pub fn generalised(&self) -> Self {
        let any =
            |step: &CandidateStep| CandidateStep { actor: None, occurrence: None, ..step.clone() };
        Self { steps: self.steps.iter().map(any).collect(), ..*self }
    }

    /// The sites of all its statements.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.steps.iter().flat_map(|step| &step.statements).map(|statement| statement.site)
    }

    /// Whether it keeps the limits given on [`Self::steps`].
    pub fn is_well_formed(&self) -> bool {
        let points_back = |(index, step): (usize, &CandidateStep)| match step.link {
            Link::None => true,
            Link::SameObject(to)
            | Link::Conflicts(to)
            | Link::ClosesRing(to)
            | Link::Encloses(to) => usize::from(to) < index,
        };
        (1..=Self::MAX_STEPS).contains(&self.steps.len())
            && self.steps.iter().enumerate().all(points_back)
    }
}

/// What a candidate's steps mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CandidateKind {
    /// Two conflicting accesses.
    Race,
    /// The acquisition with which each thread closes a lock cycle.
    Deadlock,
    /// One thread's access, the accesses of others, and the first thread's second access.
    Atomicity,
}

impl CandidateKind {
    /// How many steps a candidate of this kind can have.
    pub fn step_counts(self) -> RangeInclusive<usize> {
        match self {
            Self::Race => 2..=2,
            Self::Deadlock => 2..=64,
            Self::Atomicity => 3..=64,
        }
    }
}

impl fmt::Display for CandidateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
