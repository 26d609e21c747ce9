//! Candidates: sequences of statements whose meeting could be a bug.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use crate::engine::ThreadKey;
use crate::symbols::StatementKey;

/// One step of a [`Candidate`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    /// The statements that count as this step. A source line may have been compiled to several.
    pub statements: SmallVec<[StatementKey; 1]>,
    /// Steps with the same party are taken by one thread, and others by different threads.
    pub party: u8,
    /// The thread that must take it, if it matters.
    pub thread: Option<ThreadKey>,
    /// How often that thread has passed these statements before, if it matters.
    pub occurrence: Option<u32>,
    /// Whether its thread must stand here at the same moment as that of the step before.
    pub adjacent: bool,
    /// How its object must relate to an earlier step.
    pub link: Link,
}

impl Step {
    /// A step that any thread may take, at any time that it reaches `statement`.
    pub fn at(statement: StatementKey, party: u8) -> Self {
        Self {
            statements: smallvec![statement],
            party,
            thread: None,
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
    /// next one's thread holds.
    ClosesRing(u8),
    /// It and that step each touch the same memory as some step between them.
    Encloses(u8),
}

/// Who goes first when adjacent steps meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resolution {
    /// They run as listed.
    InOrder,
    /// A coin decides between that and the reverse.
    Random,
}

/// Steps that should happen in a given order. A racing pair is two adjacent steps, a lock cycle is
/// one adjacent step for each closing acquisition, and an atomicity violation has another thread's
/// steps between two of one thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Candidate {
    /// At most [`Candidate::MAX_STEPS`], with links that point backwards.
    pub steps: Vec<Step>,
    /// Who goes first at a meeting.
    pub resolution: Resolution,
    /// Whether the user has declared that this must never happen, so that it is a finding itself.
    pub forbidden: bool,
}

impl Candidate {
    /// The longest sequence that can be forced.
    pub const MAX_STEPS: usize = 128;

    /// The steps, to be run as listed.
    pub fn new(steps: Vec<Step>) -> Self {
        Self { steps, resolution: Resolution::InOrder, forbidden: false }
    }

    /// Two conflicting accesses that should meet, with `first` going first.
    pub fn pair(first: Step, second: Step) -> Self {
        Self::new(vec![
            Step { party: 0, adjacent: false, link: Link::None, ..first },
            Step { party: 1, adjacent: true, link: Link::Conflicts(0), ..second },
        ])
    }

    /// The same statements, by any thread and at every occurrence, as in the RaceFuzzer paper.
    pub fn generalised(&self) -> Self {
        let any = |step: &Step| Step { thread: None, occurrence: None, ..step.clone() };
        Self { steps: self.steps.iter().map(any).collect(), ..*self }
    }

    /// Whether it keeps the limits given on [`Self::steps`].
    pub fn is_well_formed(&self) -> bool {
        let points_back = |(index, step): (usize, &Step)| match step.link {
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
