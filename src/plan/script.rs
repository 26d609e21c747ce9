//! Explicit schedules.

use serde::{Deserialize, Serialize};

use crate::engine::ThreadKey;
use crate::symbols::StatementKey;

/// Who runs when, turn by turn.
///
/// Any script can be followed. A turn is skipped if its thread cannot run, or has already got as
/// far as the turn asks. After the last turn no thread is pre-empted: each runs until it gives way,
/// and then the one that has waited longest goes on.
///
/// Nothing is left to chance. A wake-up goes to the waiter whose turn comes first, and with early
/// timeouts, a thread that gets a turn while it waits times out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Script {
    /// The turns, in order.
    pub turns: Vec<Turn>,
    /// Accesses that are steps even where no turn ends. If there are any, two threads that stand at
    /// racing accesses are reported as a [meeting](crate::strategy::Meeting).
    pub stops: Vec<StatementKey>,
    /// Whether time stands still until the last turn, unless no thread can run. So it does in a
    /// directed run while a thread is postponed.
    pub timeless: bool,
}

/// A stretch in which one thread runs. It ends in any case when that thread blocks or finishes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Turn {
    /// That thread.
    pub thread: ThreadKey,
    /// How far it gets.
    pub until: Until,
}

/// How far a thread gets in a [`Turn`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Until {
    /// It yields or spins while another thread could run.
    GivesWay,
    /// It blocks or finishes, or has given way so often that it must be waiting.
    Stuck,
    /// It is about to do this operation, which may be a plain access, or else is [`Self::Stuck`].
    /// Unlike a count of steps, this keeps its meaning when other turns are changed.
    Reaches {
        /// Where.
        statement: StatementKey,
        /// How often the thread has been there before, since it started.
        occurrence: u32,
    },
    /// It has taken this many steps in the turn.
    Steps(u32),
}

impl Script {
    /// Every statement that it names.
    pub fn statements(&self) -> impl Iterator<Item = &StatementKey> {
        let ends = self.turns.iter().filter_map(|turn| match &turn.until {
            Until::Reaches { statement, .. } => Some(statement),
            _ => None,
        });
        ends.chain(&self.stops)
    }
}
