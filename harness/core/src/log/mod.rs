//! The log of a [logged](crate::plan::Plan::logged) run: every choice that its scheduler made.

mod logger;

use serde::{Deserialize, Serialize};

pub(crate) use self::logger::Logger;
use crate::choice::{Answer, ChoiceKind};
use crate::engine::{ActorId, Nanos, Op, Step};
use crate::schedule::TimeSlice;
use crate::trace::Effect;

/// The choices of a run and, if it was observed, its operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    /// Who ran when. As a [schedule](crate::schedule::Schedule), these make the run again.
    pub slices: Vec<LoggedSlice>,
    /// The other choices whose answer was not the plain one, in order.
    pub answers: Vec<Answer>,
    /// The first delays of threads, in order.
    pub delays: Vec<Delay>,
    /// The operations, in order. Unlike a trace, a long run's log has its gaps early on, and none at its end.
    pub entries: Vec<Entry>,
    /// How many entries it has lost.
    pub omitted: u64,
    /// The serial number from which on it has lost only plain accesses.
    pub whole_since: u64,
    /// The first heap blocks that it allocated, if the front end sees those and the run was observed.
    pub allocations: Vec<Op>,
    /// How many time slices and operations had begun when the schedule last turned fair, to prove
    /// a livelock or to judge a hang.
    pub fair_since: Option<(usize, u64)>,
}

impl Log {
    /// The answers that a replay must be given. The time slices imply whom a wake-up reaches, even after
    /// they have been edited, and a plan pins inputs by their names.
    pub fn essential_answers(&self) -> impl Iterator<Item = Answer> {
        use ChoiceKind::{Value, Waiter};
        self.answers.iter().copied().filter(|it| !matches!(it.choice.kind, Waiter | Value))
    }
}

/// A stretch of time that passed while actors could have run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    /// A few of those actors, each with what it was about to do. The last to have run is first.
    pub delayed: Vec<Step>,
    /// The sleep or wait that ended meanwhile. There is none for a [stall](crate::choice::Choice::Stall).
    pub overtaker: Option<Step>,
    /// How long it was.
    pub length: Nanos,
}

/// A time slice that an actor has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedSlice {
    /// That actor.
    pub actor: ActorId,
    /// The time slice as a schedule would ask for it.
    pub slice: TimeSlice,
    /// Why it ended.
    pub end: SliceEnd,
    /// What the actor was about to do then.
    pub pending: Op,
    /// How many operations came before it.
    pub start: u64,
    /// Whether no other actor could have had it, and it went as far as it could.
    pub is_forced: bool,
}

/// Why a time slice ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SliceEnd {
    /// Its actor could have gone on.
    Preempted,
    /// It had to wait.
    Blocked,
    /// It yielded or spun.
    GaveWay,
    /// It ended.
    Finished,
    /// The run ended.
    Over,
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// How many came before it.
    pub serial: u64,
    /// Whose it is.
    pub actor: ActorId,
    /// What it is.
    pub op: Op,
    /// What became of it.
    pub kind: EntryKind,
    /// The value that it found, if that is known.
    pub read: Option<u64>,
    /// The value that it left, if it wrote and that is known.
    pub written: Option<u64>,
    /// For an atomic access, how many stores it has [missed](crate::memory).
    pub missed: u8,
}

/// What became of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    /// It was done.
    Done(Effect),
    /// Its actor began to wait in it.
    Blocks,
    /// That wait ended at its deadline.
    TimesOut,
    /// It is a panic, a crash, an exit or a use of freed memory.
    Fault,
    /// It is an await, a `select!`, a wait or a weak exchange at which its actor took this option of a
    /// choice. Every draw of a `select!` is logged, since a streak of plain answers is chance too.
    Chooses(ChoiceKind, u32),
    /// It aborts the task whose id is its address.
    Aborts,
}

/// What a front end can add to an observed, logged run. Neither function may use the run.
#[derive(Clone, Copy)]
pub struct Inspector {
    /// Reads the number of so many bytes at an address, if it can.
    pub peek: fn(u64, u32) -> Option<u64>,
    /// Hears how the run gets on, as a debugger must.
    pub attend: fn(Moment),
}

impl Default for Inspector {
    fn default() -> Self {
        Self { peek: |_, _| None, attend: |_| {} }
    }
}

/// A moment in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// This actor is running, and may be about to stop.
    Arrives(ActorId),
    /// This actor is running, and its operation has got this serial number.
    Logs(ActorId, u64),
    /// No actor need be running, and an operation has got this serial number.
    LogsAside(u64),
    /// This actor has ended.
    Finished(ActorId),
    /// The run has ended, and its actors stand where they stopped.
    Over,
}
