//! The events of one run.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::choice::ChoiceId;
use crate::engine::{ActorId, Op, OpKind, Step};

/// What an atomic access did to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// It wrote nothing: a load, or a compare-and-swap that failed.
    None,
    /// It wrote the value that was there already.
    Same,
    /// It wrote another value. Every other kind of operation counts as this, too.
    Changed,
}

/// An operation that an actor has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// Who did it.
    pub actor: ActorId,
    /// What. A compare-and-swap that failed has the ordering given for failure.
    pub op: Op,
    /// What came of it. A system call that changes nothing has no effect either.
    pub effect: Effect,
    /// Whether it is part of another step, or bookkeeping. It orders other events, but no actor
    /// can be postponed at it, and it does not count as an occurrence of its statement.
    pub quiet: bool,
    /// Whether a library makes this access for its own ends: it is a plain one below a call whose
    /// role is bookkeeping, or an atomic one on the inside of a pthread object.
    pub bookkeeping: bool,
    /// Whether the actor's future could be suspended here, so that its thread polls another.
    pub is_await: bool,
    /// For an atomic access, how many stores it has [missed](crate::memory).
    pub missed: u8,
}

impl Event {
    /// An operation that can be a scheduling point.
    pub fn new(actor: ActorId, op: Op) -> Self {
        Self {
            actor,
            op,
            effect: Effect::Changed,
            quiet: false,
            bookkeeping: false,
            is_await: false,
            missed: 0,
        }
    }

    /// An operation that cannot be a scheduling point.
    pub fn quiet(actor: ActorId, op: Op) -> Self {
        Self { quiet: true, ..Self::new(actor, op) }
    }

    /// The operation as it turned out: a compare-and-swap that failed is a load.
    pub fn as_done(&self) -> Op {
        match (self.op.kind, self.effect) {
            (OpKind::Update(order), Effect::None) => Op { kind: OpKind::Load(order), ..self.op },
            _ => self.op,
        }
    }
}

/// A stale read or a spurious event that a run could have had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alternative {
    /// The choice that would bring it about.
    pub choice: ChoiceId,
    /// The operation.
    pub step: Step,
    /// How many events came before the choice.
    pub position: u32,
    /// For each stale option, from 1 on, the index of the event of the first store that it misses.
    pub missed: SmallVec<[u32; 4]>,
}

/// The events of a run from its first spawn on, in the order in which they happened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// All of the first [`Trace::MAX_EVENTS`]. Of later ones there are only each actor's first few at
    /// each statement, which are enough to predict from.
    pub events: Vec<Event>,
    /// The data races that the [detector](crate::races) has found, if the run was long enough to have one.
    pub races: Vec<[Step; 2]>,
    /// In order, and at most [`Trace::MAX_ALTERNATIVES`].
    pub alternatives: Vec<Alternative>,
    /// Where the executable was loaded, if the front end knows. Its statics are found from there.
    pub load_address: u64,
}

impl Trace {
    /// Where gaps begin.
    pub const MAX_EVENTS: usize = 1 << 20;

    /// Where the listing of alternatives stops.
    pub const MAX_ALTERNATIVES: usize = 1 << 16;

    /// Whether later events may be missing.
    pub fn is_full(&self) -> bool {
        self.events.len() >= Self::MAX_EVENTS
    }
}
