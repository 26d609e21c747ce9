//! What a [logged](crate::plan::Plan::logged) run tells of itself.

use serde::{Deserialize, Serialize};

use crate::engine::{Op, ThreadId};
use crate::plan::Turn;
use crate::trace::Effect;

/// The turns of a run and, if it was observed, its operations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    /// Every turn, in order. As a script, they make the run again.
    pub turns: Vec<Taken>,
    /// The operations, in order. Unlike a trace, a long run's log loses its start and not its end.
    pub entries: Vec<Entry>,
    /// How many entries it has lost.
    pub omitted: u64,
    /// How many turns and operations had begun at the latest attempt to prove a livelock.
    pub last_probe: Option<(usize, u64)>,
}

/// A turn that a thread has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taken {
    /// That thread.
    pub thread: ThreadId,
    /// The turn as a script would ask for it.
    pub turn: Turn,
    /// Why it ended.
    pub cause: Cause,
    /// What the thread was about to do then.
    pub pending: Op,
    /// How many operations came before it.
    pub start: u64,
}

/// Why a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Its thread could have gone on.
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
    pub thread: ThreadId,
    /// What it is.
    pub op: Op,
    /// What became of it.
    pub happening: Happening,
    /// The value that it found, if that is known.
    pub read: Option<u64>,
    /// The value that it left, if it wrote and that is known.
    pub written: Option<u64>,
}

/// What became of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happening {
    /// It was done.
    Done(Effect),
    /// Its thread began to wait in it.
    Blocks,
    /// That wait ended at its deadline.
    TimesOut,
    /// It is a panic, a crash, an exit or a use of freed memory.
    Mishap,
}

/// What a way in can add to an observed, logged run. Neither function may use the run.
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
    /// This thread is running, and may be about to stop.
    Arrives(ThreadId),
    /// This thread is running, and its operation has got this serial number.
    Logs(ThreadId, u64),
    /// No thread need be running, and an operation has got this serial number.
    LogsAside(u64),
    /// This thread has ended.
    Finished(ThreadId),
    /// The run has ended, and its threads stand where they stopped.
    Over,
}
