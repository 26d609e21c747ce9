//! What came of one run.

mod annotated;
mod settled;

use serde::{Deserialize, Serialize};

pub use self::annotated::{Annotated, Condition, Input, Intrusion};
pub use self::settled::Settled;
use crate::coverage::Feature;
use crate::engine::{Actor, ActorId, ActorKind, Lineage, Nanos, Step};
use crate::log::Log;
use crate::memory::StaleAccess;
use crate::plan::Length;
use crate::scheduler::{BacktrackSet, Hit, Progress};
use crate::symbols::Statement;
use crate::trace::Trace;

/// How [`End::Crash`] says that a stack has overflowed.
pub const STACK_OVERFLOW: &str = "stack overflow";

/// What came of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// How it ended.
    pub end: End,
    /// How many steps it took.
    pub steps: u64,
    /// The same, with long stretches between steps counted by their length.
    pub work: u64,
    /// How much virtual time it took.
    pub time: Nanos,
    /// Its length, as a yardstick for other runs.
    pub length: Length,
    /// Its plan's [usual length](crate::plan::Checks::usual), if it outlasted that by enough to matter.
    pub judged_by: Option<Length>,
    /// A hash of its sequence of actors and operations.
    pub schedule_hash: u64,
    /// Whether it spawned an actor.
    pub concurrent: bool,
    /// Whether random bytes or a spurious event could have a say in it, so that another run might
    /// spawn one.
    pub read_random: bool,
    /// The kinds of chance that had a say in it and that no search varies, each with the first
    /// statement at which it did.
    pub unsearched: Vec<(Unsearched, Statement)>,
    /// Whether it changed something that other processes see, such as a file or a fixed port, so
    /// that two runs at once could collide. Only the front end can tell.
    pub side_effects: bool,
    /// Whether it freed a block that `malloc` had not given it. Only the front end can tell.
    pub has_own_allocator: bool,
    /// Whether a task was polled out of its executor's own order, or suspended at an await that
    /// was ready.
    pub reordered_tasks: bool,
    /// For how long its threads and tasks were held up while timers fired.
    pub delay: Nanos,
    /// Its accesses that missed a store, in order.
    pub stale_accesses: Vec<StaleAccess>,
    /// The panics that ended threads or tasks before the test did, and that nobody looked at.
    pub unseen_panics: Vec<Panic>,
    /// The actors of which it shows that they have no other such panic.
    pub settled: Settled,
    /// How far it got with each of the plan's candidates.
    pub progress: Vec<Progress>,
    /// Whether a postponed actor was released only because the others had run for too long.
    pub has_expired: bool,
    /// What it has covered, if its plan asks for that.
    pub coverage: Vec<Feature>,
    /// The candidates that happened, the latest last. Left out for a run that was not observed
    /// and in which nothing went wrong.
    pub hits: Vec<Hit>,
    /// Its actors, indexed by id. Left out likewise.
    pub actors: Vec<ActorInfo>,
    /// What it printed. Left out likewise.
    pub output: Vec<u8>,
    /// Its events, if it was observed.
    pub trace: Option<Trace>,
    /// Its log, if its plan asks for one.
    pub log: Option<Box<Log>>,
    /// What it tells an exhaustive search, if DPOR scheduled it.
    pub backtrack: Option<Box<BacktrackSet>>,
    /// What came of its annotations.
    pub annotated: Annotated,
}

impl Outcome {
    /// Whether the run was observed, but went on after the last operation that was watched.
    pub fn has_unwatched_end(&self) -> bool {
        self.unsearched.iter().any(|(gap, _)| *gap == Unsearched::LateAccesses)
    }
}

/// What is known of an actor after its run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActorInfo {
    /// Where it came from.
    pub lineage: Lineage,
    /// What sort of actor it is.
    pub kind: ActorKind,
    /// The statement that has spawned it.
    pub spawned_at: Statement,
    /// The name that the program gave it.
    pub name: Option<String>,
    /// How many steps it took.
    pub steps: u32,
}

impl ActorInfo {
    pub(super) fn of(actor: &Actor) -> Self {
        Self {
            lineage: actor.lineage,
            kind: actor.kind,
            spawned_at: actor.spawned_at,
            name: actor.name.clone(),
            steps: actor.steps,
        }
    }
}

/// The kinds of chance that can decide what a program does, and that no search varies; and the parts of a
/// run that a limit keeps from being checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Unsearched {
    /// The order in which an executor polls its async tasks.
    Tasks,
    /// Random bytes, or a generator that is seeded differently each time that the program starts.
    Random,
    /// The random keys of a hasher, as its hashes or the order of a map's entries show them.
    HashKeys,
    /// Whether a weak exchange fails for no reason, where it has only the hook of a strong one.
    Spurious,
    /// What busy actors would have done in the time that a run has skipped; see [`crate::run::Pace`].
    SkippedTime,
    /// The operations after the last that an observed run watched for data races.
    LateAccesses,
    /// The accesses that the race detector had to forget, to stay within its memory.
    ForgottenAccesses,
    /// The stale reads after the last that an observed run could list.
    LateStaleReads,
    /// The uses of freed blocks that had to be given out again.
    ReusedMemory,
    /// Which scenario is played.
    Scenarios,
    /// What the test does once its scenario has been checked.
    AfterScenario,
}

impl Unsearched {
    /// Whether each sampled run draws it anew, so that only an exhaustive search leaves it out.
    pub fn is_sampled(self) -> bool {
        matches!(self, Self::Random | Self::HashKeys | Self::Spurious | Self::Scenarios)
    }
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
        exit: Option<Step>,
        /// Every panic, in order.
        panics: Vec<Panic>,
        /// What the test harness printed about it.
        verdict: String,
    },
    /// These actors wait, and no other can run.
    Deadlock(Vec<Waiter>),
    /// These actors spin or wait, and the program's state repeats.
    Livelock(Vec<Waiter>),
    /// These actors spin or wait, and the run has far outlasted the test's others.
    Hang(Vec<Waiter>),
    /// An actor touched a part of another thread's stack or thread-locals that is gone.
    Dangling {
        /// The access.
        access: Step,
        /// That thread.
        owner: ActorId,
        /// What has become of the memory.
        memory: DeadStack,
    },
    /// It went wrong in a way that is no fault of the program's under these circumstances, such as a
    /// timeout after a long delay.
    Excused,
    /// An actor touched freed memory, or freed it again.
    Freed {
        /// The access, or the second free.
        access: Step,
        /// The free.
        free: Step,
        /// The allocation.
        allocation: Step,
    },
    /// An actor got a fatal signal.
    Crash {
        /// What kind, such as "segmentation fault at address 0x0".
        what: String,
        /// Where.
        at: Step,
    },
    /// It hit the step budget. If its actors only spun by then, or kept timing out after a panic,
    /// here they are.
    CutShort(Vec<Waiter>),
    /// An actor was about to reach another machine, which the user has not allowed.
    Remote {
        /// Which.
        address: String,
        /// Where.
        at: Step,
    },
    /// An actor did something that cannot be controlled.
    Uncontrolled {
        /// What, as words that follow the actor's name.
        what: String,
        /// Where.
        at: Step,
    },
}

/// Memory that a thread has had, and has no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeadStack {
    /// The frame of a function that has returned.
    Frame,
    /// The stack of a thread that has ended.
    Stack,
    /// The thread-locals of such a thread.
    ThreadLocals,
}

/// One panic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Panic {
    /// Where it began.
    pub at: Step,
    /// How much output there was by then. Its message, if one was printed, ends there.
    pub output_end: usize,
    /// Whether `resume_unwind` began it, which passes an earlier panic on and calls no hook.
    pub is_resumed: bool,
    /// Whether the program caught it, and not its test harness or the start of its actor.
    pub is_caught: bool,
    /// Whether it is an unseen panic that came after the test's last wait. It may then only follow from the
    /// test's end, as when a thread sends to a receiver that has been dropped.
    pub is_late: bool,
}

impl Panic {
    /// A panic that calls the hook, and that nothing has caught so far.
    pub fn new(at: Step, output_end: usize) -> Self {
        Self { at, output_end, is_resumed: false, is_caught: false, is_late: false }
    }
}

/// An actor that gets nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiter {
    /// Where it is.
    pub at: Step,
    /// Why.
    pub waits_for: WaitsFor,
}

impl Waiter {
    /// The acquisitions that hold the lock which it wants, if it wants one.
    pub fn holders(&self) -> &[Step] {
        if let WaitsFor::Lock(holders) = &self.waits_for { holders } else { &[] }
    }
}

/// Why an actor gets nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WaitsFor {
    /// It wants the lock of its operation, which these acquisitions hold.
    Lock(Vec<Step>),
    /// It joins this actor.
    Actor(ActorId),
    /// It waits to be notified or unparked.
    WakeUp,
    /// It waits for a file descriptor.
    Io,
    /// Its future is suspended at an await, and nobody calls its waker.
    Waker,
    /// Its future is ready, but no thread gets round to polling it.
    Executor,
    /// It can run, but only goes round a loop.
    Spinning,
}
