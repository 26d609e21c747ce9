//! What came of one run.

use serde::{Deserialize, Serialize};

use super::{Annotated, Chart, Log, Unsearched};
use crate::engine::{Lineage, Op, ThreadId};
use crate::strategy::{Meeting, Progress};
use crate::symbols::Statement;
use crate::trace::Trace;

/// How [`End::Crash`] says that a stack has overflowed.
pub const STACK_OVERFLOW: &str = "stack overflow";

/// A thread at an operation.
pub type Act = (ThreadId, Op);

/// What came of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// How it ended.
    pub end: End,
    /// How many steps it took.
    pub steps: u64,
    /// The same, with long stretches between steps counted by their length.
    pub work: u64,
    /// A hash of its sequence of threads and operations.
    pub schedule: u64,
    /// Whether it spawned a thread.
    pub concurrent: bool,
    /// Whether it read random bytes, so that another run might spawn one.
    pub read_random: bool,
    /// The kinds of chance that had a say in it and that no search varies, each with the first
    /// statement at which it did.
    pub unsearched: Vec<(Unsearched, Statement)>,
    /// Whether it changed something that other processes see, such as a file or a fixed port, so
    /// that two runs at once could collide. Only the way in can tell.
    pub side_effects: bool,
    /// How far it got with each of the plan's candidates.
    pub progress: Vec<Progress>,
    /// The candidates that happened, the latest last. Left out for a run that was not observed
    /// and in which nothing went wrong.
    pub meetings: Vec<Meeting>,
    /// Its threads, indexed by id. Left out likewise.
    pub threads: Vec<ThreadInfo>,
    /// What it printed. Left out likewise.
    pub output: Vec<u8>,
    /// Its events, if it was observed.
    pub trace: Option<Trace>,
    /// Its log, if its plan asks for one.
    pub log: Option<Box<Log>>,
    /// What it tells an exhaustive search, if it followed a course.
    pub chart: Option<Box<Chart>>,
    /// What came of its annotations.
    pub annotated: Annotated,
}

/// What is known of a thread after its run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadInfo {
    /// Where it came from.
    pub lineage: Lineage,
    /// The name that the program gave it.
    pub name: Option<String>,
    /// How many steps it took.
    pub steps: u32,
}

/// The ways in which a run ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// The test passed, or the program exited with status 0.
    Passed,
    /// It did not.
    Failed {
        /// The exit status.
        status: i32,
        /// The call of `exit`, if the program made it rather than its test harness.
        exit: Option<Act>,
        /// Every panic, in order.
        panics: Vec<Panic>,
        /// What the test harness printed about it.
        verdict: String,
    },
    /// These threads wait, and no other can run.
    Deadlock(Vec<Waiter>),
    /// These threads spin or wait, and the program's state repeats.
    Livelock(Vec<Waiter>),
    /// A thread touched freed memory, or freed it again.
    Freed {
        /// The access, or the second free.
        access: Act,
        /// The free.
        free: Act,
        /// The allocation.
        allocation: Act,
    },
    /// A thread got a fatal signal.
    Crash {
        /// What kind, such as "segmentation fault at address 0x0".
        what: String,
        /// Where.
        at: Act,
    },
    /// It hit the step budget. If its threads only spun by then, or kept timing out after a panic,
    /// here they are.
    CutShort(Vec<Waiter>),
    /// A thread was about to reach another machine, which the user has not allowed.
    Remote {
        /// Which.
        address: String,
        /// Where.
        at: Act,
    },
    /// A thread did something that cannot be controlled.
    Uncontrolled {
        /// What, as words that follow the thread's name.
        what: String,
        /// Where.
        at: Act,
    },
}

/// One panic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Panic {
    /// Where it began.
    pub at: Act,
    /// How much output there was by then. Its message, if one was printed, ends there.
    pub output_end: usize,
    /// Whether `resume_unwind` began it, which passes an earlier panic on and calls no hook.
    pub is_resumed: bool,
    /// Whether the program caught it, and not its test harness or the start of its thread.
    pub is_caught: bool,
}

impl Panic {
    /// A panic that calls the hook, and that nothing has caught so far.
    pub fn new(at: Act, output_end: usize) -> Self {
        Self { at, output_end, is_resumed: false, is_caught: false }
    }
}

/// A thread that gets nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiter {
    /// Where it is.
    pub at: Act,
    /// Why.
    pub waits_for: WaitsFor,
}

impl Waiter {
    /// The acquisitions that hold the lock which it wants, if it wants one.
    pub fn holders(&self) -> &[Act] {
        if let WaitsFor::Lock(holders) = &self.waits_for { holders } else { &[] }
    }
}

/// Why a thread gets nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WaitsFor {
    /// It wants the lock of its operation, which these acquisitions hold.
    Lock(Vec<Act>),
    /// It joins this thread.
    Thread(ThreadId),
    /// It waits to be notified or unparked.
    WakeUp,
    /// It waits for a file descriptor.
    Io,
    /// It can run, but only goes round a loop.
    Spinning,
}
