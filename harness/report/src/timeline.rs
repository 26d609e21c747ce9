//! One run, step by step, in the terms of its source.
//!
//! A run may have a million steps, so threads, objects, places and locations are stored once and
//! referred to by index. Users see a step as its index plus one.

use std::ops::Range;

use racefuzz_core::plan::Plan;

use crate::location::Location;

/// An index into [`Timeline::threads`].
pub type ThreadIndex = u32;
/// An index into [`Timeline::steps`].
pub type StepIndex = u32;
/// An index into [`Timeline::objects`].
pub type ObjectIndex = u32;
/// An index into [`Timeline::callees`].
pub type CalleeIndex = u32;
/// An index into [`Timeline::places`].
pub type PlaceIndex = u32;
/// An index into [`Timeline::locations`].
pub type LocationIndex = u32;

/// The run of a finding's counterexample, from its first spawn on.
///
/// It has every synchronising operation, and those plain accesses that touch memory which one
/// thread writes and another uses. An async task counts as a thread here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// The threads' names or spawn paths, in order of creation.
    pub threads: Vec<String>,
    /// Memory and locks as the counterexample names them: as the source does, in backticks, or else
    /// by a letter.
    pub objects: Vec<String>,
    /// The functions and futures of dependencies that tasks call and await: `Notify::notified`.
    pub callees: Vec<String>,
    /// Places in the source.
    pub locations: Vec<Location>,
    /// Where steps are taken.
    pub places: Vec<Place>,
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// The time slices, in order. Together they cover all steps, and there
    /// is a switch between any two.
    pub slices: Vec<Slice>,
    /// Who holds which lock when, in order of acquisition.
    pub lock_spans: Vec<LockSpan>,
    /// The step at which the finding happens, and then the others that have a part in it: the
    /// colliding access, the free, the waits of a deadlock.
    pub decisive: Vec<StepIndex>,
    /// For a deadlock or a livelock, who waits for whom at the end.
    pub waits: Vec<Wait>,
    /// How many operations of a very long run are missing. None of the latest are.
    pub omitted: u64,
    /// How to make this run again.
    pub rerun: Option<Rerun>,
}

/// A statement, at three depths of its call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The innermost frame outside `std`, or the innermost of all if there is none.
    pub location: LocationIndex,
    /// The nearest frame in the user's workspace, into which the step folds. It is `location` in
    /// the user's own code, and none if no such code is on the stack.
    pub user: Option<LocationIndex>,
    /// The outermost frame within `std`, such as `Mutex::lock`, if the step is taken there.
    pub within: Option<LocationIndex>,
}

/// One operation of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The thread that takes the step.
    pub thread: ThreadIndex,
    /// What the thread does.
    pub action: Action,
    /// What the action is done to.
    pub object: Option<Object>,
    /// Where the step is taken.
    pub place: PlaceIndex,
    /// The value that it finds, if that is known.
    pub read: Option<Value>,
    /// The value that it leaves, if it writes and that is known.
    pub written: Option<Value>,
    /// Whether it is an atomic access that misses a store which has been made already.
    pub is_stale: bool,
    /// The value of that store, if it is known.
    pub missed: Option<Value>,
    /// Whether it is inside an executor or an async primitive. Other steps then say what came of the
    /// call, and this one is shown only on request.
    pub is_internal: bool,
}

/// The kinds of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// A plain or volatile read.
    Read,
    /// A plain or volatile write.
    Write,
    /// A free.
    Free,
    /// A function returns, which ends its local variables.
    Return,
    /// An atomic load.
    Load,
    /// An atomic store.
    Store,
    /// An atomic read-modify-write.
    Update,
    /// A compare-and-swap that fails.
    FailedUpdate,
    /// A weak compare-and-swap fails, although it finds the value that it expects.
    FailSpuriously,
    /// A lock is taken.
    Lock,
    /// A lock is taken for reading.
    LockShared,
    /// A lock is tried. A [`Self::Lock`] follows if that succeeds.
    TryLock,
    /// The thread begins to wait for a lock.
    AwaitLock,
    /// A lock is released.
    Unlock,
    /// A thread is started.
    Spawn,
    /// A task is spawned.
    SpawnTask,
    /// A task is polled for the first time.
    Begin,
    /// A task is aborted.
    Abort,
    /// The thread begins to wait for another's end.
    AwaitThread,
    /// The thread has seen another's end.
    Join,
    /// The thread begins to wait for a wake-up or a file descriptor.
    Wait,
    /// Its wait ends for no reason.
    WakeSpuriously,
    /// Its wait ends at the deadline.
    TimeOut,
    /// The thread notifies whoever may wait on an object.
    Notify,
    /// Its notification wakes a thread.
    Wake,
    /// The thread begins to sleep.
    Sleep,
    /// The thread offers to let others run.
    Yield,
    /// The thread goes round a loop without synchronising.
    Spin,
    /// The thread calls the operating system, or an async primitive.
    Call,
    /// The thread drops an async primitive.
    Drop,
    /// The task polls a future.
    Await,
    /// That future is not ready, so the task is suspended until it is woken.
    Suspend,
    /// The task is ready, but no thread gets round to polling it.
    AwaitPoll,
    /// An await returns `Pending` although it could be ready.
    Pending,
    /// A `select!` begins with this branch, from 0.
    Select(u32),
    /// The task is held up until a timer has fired.
    Delay,
    /// The future of an aborted task is dropped.
    Cancel,
    /// The thread panics.
    Panic,
    /// The thread gets a fatal signal.
    Crash,
    /// The thread ends the program.
    Exit,
}

/// What a step is done to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// Memory, or a lock.
    Memory(ObjectIndex),
    /// Another thread.
    Thread(ThreadIndex),
    /// A function or a future of a dependency.
    Callee(CalleeIndex),
}

/// The contents of at most eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A number. Its type is not known, so it is negative only if it has eight bytes, or if it has
    /// four and is then [small](Self::SMALL).
    Number(i64),
    /// An address.
    Pointer(ObjectIndex),
}

impl Value {
    /// The numbers that are taken for counts. Larger ones are more often bits.
    pub const SMALL: std::ops::RangeInclusive<i64> = -1_000_000..=1_000_000;
}

/// A time slice: a stretch in which one thread runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The thread that runs.
    pub thread: ThreadIndex,
    /// Its steps, of which there may be none.
    pub steps: Range<StepIndex>,
    /// Why the time slice ends.
    pub end: SliceEnding,
    /// The await at which it leaves a task, which then has no stack frames.
    pub suspended_at: Option<PlaceIndex>,
}

/// Why a time slice ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SliceEnding {
    /// The thread could have gone on. This is a pre-emption.
    Preempted {
        /// Where it stands.
        place: PlaceIndex,
        /// What it is about to do, unless it is in the middle of other work.
        before: Option<Action>,
        /// What that action is done to.
        object: Option<Object>,
        /// Whether it stands at an await, so that its thread goes on with another task.
        is_at_await: bool,
    },
    /// The thread has to wait.
    Blocked,
    /// The thread yields or spins.
    GaveWay,
    /// The thread has ended.
    Finished,
    /// The run is over.
    Over,
}

/// The steps during which one thread holds one lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LockSpan {
    /// The lock.
    pub lock: ObjectIndex,
    /// The step that takes it, which tells by whom and how.
    pub from: StepIndex,
    /// The step that releases it, if any does.
    pub until: Option<StepIndex>,
}

/// A thread that makes no progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// The thread that waits.
    pub thread: ThreadIndex,
    /// Where it is.
    pub place: PlaceIndex,
    /// Why, in words that follow its name: "waits for lock `queue`".
    pub label: String,
    /// The lock that it wants, if it wants one.
    pub lock: Option<ObjectIndex>,
    /// The holders of that lock, or the thread that it joins. Empty if anyone could wake it.
    pub on: Vec<ThreadIndex>,
}

/// What it takes to make a timeline's run again, and to stop it at a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rerun {
    /// The run's plan.
    pub plan: Plan,
    /// For each step, its serial number among all that the run logs.
    pub serials: Vec<u64>,
}

impl Timeline {
    /// The innermost frame of `place` outside `std`.
    pub fn location(&self, place: PlaceIndex) -> &Location {
        &self.locations[self.places[place as usize].location as usize]
    }

    /// The nearest frame of `place` in the user's workspace.
    pub fn user_location(&self, place: PlaceIndex) -> Option<&Location> {
        self.places[place as usize].user.map(|user| &self.locations[user as usize])
    }
}
