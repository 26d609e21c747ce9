//! What a run did with symbolic integers: how each was computed, and what was decided by them.
//!
//! Every value is also computed for real, so keeping this record changes nothing about the run.

mod term;

use std::ops::RangeInclusive;

pub use self::term::{Form, Operator, Term, TermId, bits, number};
use crate::engine::ActorId;
use crate::symbols::Statement;

/// The symbolic side of one run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The inputs that it asked for, each with the bits that it got.
    pub inputs: Vec<(Variable, u64)>,
    /// Its terms, indexed by [`TermId`].
    pub terms: Vec<Term>,
    /// What its actors did with them, in order.
    pub notes: Vec<Note>,
    /// Why the record is not the whole truth.
    pub loss: Option<Loss>,
}

/// A symbolic input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// What the program calls it.
    pub name: String,
    /// What plans call it.
    pub key: u32,
    /// In bits.
    pub width: u8,
    /// The numbers that it may be.
    pub range: RangeInclusive<i128>,
}

impl Variable {
    /// The number in its range that is nearest to zero.
    pub fn plainest(&self) -> i128 {
        0.clamp(*self.range.start(), *self.range.end())
    }
}

/// How values can slip out of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// It has reached [`Record::CAPACITY`].
    Overflow,
    /// A symbolic value has come from outside the run, or has been used outside it.
    Stray,
    /// The input of this name has been asked for with another type or range.
    Unsteady(String),
}

/// One thing that an actor did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    /// That actor.
    pub actor: ActorId,
    /// How many events of the trace came before it. None if events were not being traced.
    pub position: Option<u32>,
    /// What it did.
    pub event: SymbolicEvent,
}

/// The things that are noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolicEvent {
    /// It learned something of a symbolic value.
    Branch(Branch),
    /// It accessed a cell, which is the next event of the trace.
    Access(Values),
    /// It entered an atomic region.
    Enter,
    /// It left its innermost one.
    Leave,
}

/// A comparison whose result the program has seen. Nothing else leads from a symbolic value to what
/// a program does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Where. Formatting has no place.
    pub at: Statement,
    /// The comparison.
    pub condition: TermId,
    /// Its result.
    pub held: bool,
    /// Whether the program took the value itself, so that this compares it with what it was.
    pub reveals: bool,
}

/// The values of an access to a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Values {
    /// What the cell held.
    pub before: TermId,
    /// The [`Form::Read`] that the actor got, if it read.
    pub read: Option<TermId>,
    /// What it wrote, if it did.
    pub written: Option<TermId>,
}

impl Record {
    /// The most terms, and the most notes.
    pub const CAPACITY: usize = 1 << 17;

    /// Notes that it is not the whole truth. It takes no more notes then.
    pub fn lose(&mut self, loss: Loss) {
        // An overflow does no harm to a run without inputs, so it must hide no other loss.
        if matches!(self.loss, None | Some(Loss::Overflow)) {
            self.loss = Some(loss);
        }
    }

    /// Its branches, each with its actor.
    pub fn branches(&self) -> impl Iterator<Item = (ActorId, Branch)> {
        self.notes.iter().filter_map(|note| match note.event {
            SymbolicEvent::Branch(branch) => Some((note.actor, branch)),
            _ => None,
        })
    }
}
