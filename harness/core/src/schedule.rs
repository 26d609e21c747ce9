//! Schedules: who runs when, in terms that keep their meaning when a schedule is edited.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::engine::{ActorId, ActorKey, OpKind, Step};
use crate::symbols::StatementKey;

/// A sequence of time slices.
///
/// Any schedule can be followed. A time slice is skipped if its actor cannot run, or has already
/// got as far as the time slice asks. After the last time slice no actor is pre-empted: each runs
/// until it gives way, and then the one that has waited longest goes on.
///
/// Nothing is left to chance. A wake-up goes to the waiter whose time slice comes first, and with
/// early timeouts, an actor that gets a time slice while it waits times out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Schedule {
    /// The time slices, in order.
    pub slices: Vec<TimeSlice>,
    /// Plain accesses that are scheduling points even where no time slice ends. If there are any, two
    /// actors that are at racing accesses are reported as a [hit](crate::scheduler::Hit).
    pub extra_points: Vec<StatementKey>,
    /// Whether time stands still until the last time slice, unless no actor can run. That mirrors
    /// a directed run, in which time stands still while an actor is postponed.
    pub stops_time: bool,
}

/// A stretch in which one actor runs. It ends in any case when that actor blocks or finishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TimeSlice {
    /// That actor.
    pub actor: ActorKey,
    /// How far it gets.
    pub until: Until,
}

/// How far an actor gets in a [`TimeSlice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Until {
    /// It yields or spins while another actor could run.
    GivesWay,
    /// It blocks or finishes, or has given way so often that it must be waiting.
    Stuck,
    /// It is about to do this operation, which may be a plain access, or else is [`Self::Stuck`].
    /// Unlike a count of steps, this keeps its meaning when other time slices are changed.
    Reaches {
        /// Where.
        statement: StatementKey,
        /// How often the actor has been there before, since it started.
        occurrence: u32,
    },
    /// It has taken this many steps in the time slice.
    Steps(u32),
}

impl Schedule {
    /// Every statement that it names.
    pub fn statements(&self) -> impl Iterator<Item = &StatementKey> {
        let ends = self.slices.iter().filter_map(|slice| match &slice.until {
            Until::Reaches { statement, .. } => Some(statement),
            _ => None,
        });
        ends.chain(&self.extra_points)
    }
}

/// How often each actor has arrived at each statement, which is what [`Until::Reaches`] counts.
#[derive(Default)]
pub(crate) struct Arrivals(FxHashMap<(ActorId, StatementKey), u32>);

impl Arrivals {
    /// Counts an arrival, and gives its statement. A pre-emption does not count, since where it
    /// falls depends on which other operations are steps.
    pub fn count(&mut self, (actor, op): Step) -> Option<StatementKey> {
        let statement = (op.kind != OpKind::Preempt).then(|| op.statement.key())?;
        *self.0.entry((actor, statement)).or_default() += 1;
        Some(statement)
    }

    /// The end of a time slice at the latest arrival of an actor, which is at this step.
    pub fn latest(&self, (actor, op): Step) -> Option<Until> {
        let statement = (op.kind != OpKind::Preempt).then(|| op.statement.key())?;
        Some(Until::Reaches { statement, occurrence: self.0.get(&(actor, statement))? - 1 })
    }

    /// Whether `actor` has got as far as `until` names, if that names a statement.
    pub fn have_reached(&self, actor: ActorId, until: Until) -> bool {
        matches!(until, Until::Reaches { statement, occurrence }
            if self.0.get(&(actor, statement)).is_some_and(|&count| count > occurrence))
    }
}
