//! One run, step by step, in the terms of its source.
//!
//! A run may have a million steps, so threads, objects, places and locations are stored once and
//! referred to by index. Users see a step as its index plus one.

use std::ops::Range;

use racefuzz_core::plan::Plan;
use serde::{Deserialize, Serialize};

use super::Location;

/// An index into [`Timeline::threads`].
pub type ThreadIndex = u32;
/// An index into [`Timeline::steps`].
pub type StepIndex = u32;
/// An index into [`Timeline::objects`].
pub type ObjectIndex = u32;
/// An index into [`Timeline::places`].
pub type PlaceIndex = u32;
/// An index into [`Timeline::locations`].
pub type LocationIndex = u32;

/// The run that a finding's story tells, from its first spawn on.
///
/// It has every synchronising operation, and those plain accesses that touch memory which one
/// thread writes and another uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The threads' names or spawn paths, in order of creation.
    pub threads: Vec<String>,
    /// Names for memory and locks, which are those of the story: `A`, `B`, ….
    pub objects: Vec<String>,
    /// Places in the source.
    pub locations: Vec<Location>,
    /// Where steps are taken.
    pub places: Vec<Place>,
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// The stretches in which one thread runs, in order. Together they cover all steps, and there
    /// is a switch between any two.
    pub turns: Vec<Slice>,
    /// Who holds which lock when, in order of acquisition.
    pub holds: Vec<LockSpan>,
    /// The step at which the finding happens, and then the others that have a part in it: the
    /// colliding access, the free, the waits of a deadlock.
    pub decisive: Vec<StepIndex>,
    /// For a deadlock or a livelock, who waits for whom at the end.
    pub waits: Vec<Wait>,
    /// How many early operations of a very long run are missing.
    pub omitted: u64,
    /// How to make this run again.
    #[serde(skip)]
    pub rerun: Option<Rerun>,
}

/// A statement, at three depths of its call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Who does it.
    pub thread: ThreadIndex,
    /// What it is.
    pub action: Action,
    /// What it is done to.
    pub object: Option<Object>,
    /// Where.
    pub place: PlaceIndex,
    /// The value that it finds, if that is known.
    pub read: Option<Value>,
    /// The value that it leaves, if it writes and that is known.
    pub written: Option<Value>,
}

/// The kinds of step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// A plain or volatile read.
    Read,
    /// A plain or volatile write.
    Write,
    /// A free.
    Free,
    /// An atomic load.
    Load,
    /// An atomic store.
    Store,
    /// An atomic read-modify-write.
    Update,
    /// A compare-and-swap that fails.
    FailedUpdate,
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
    /// The thread begins to wait for another's end.
    AwaitThread,
    /// It has seen another's end.
    Join,
    /// It begins to wait for a wake-up or a file descriptor.
    Wait,
    /// Its wait ends at the deadline.
    TimeOut,
    /// It notifies whoever may wait on an object.
    Notify,
    /// Its notification wakes a thread.
    Wake,
    /// It begins to sleep.
    Sleep,
    /// It offers to let others run.
    Yield,
    /// It goes round a loop without synchronising.
    Spin,
    /// It calls the operating system.
    Call,
    /// It panics.
    Panic,
    /// It gets a fatal signal.
    Crash,
    /// It ends the program.
    Exit,
}

/// What a step is done to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Object {
    /// Memory, or a lock.
    Memory(ObjectIndex),
    /// Another thread.
    Thread(ThreadIndex),
}

/// The contents of at most eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Value {
    /// A number. Its type is not known, so eight bytes count as signed and fewer as unsigned.
    Number(i64),
    /// An address.
    Pointer(ObjectIndex),
}

/// A stretch in which one thread runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    /// That thread.
    pub thread: ThreadIndex,
    /// Its steps, of which there may be none.
    pub steps: Range<StepIndex>,
    /// Why it ends.
    pub end: SliceEnding,
}

/// Why a turn ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SliceEnding {
    /// The thread could have gone on. This is a pre-emption.
    Preempted {
        /// Where it stands.
        place: PlaceIndex,
        /// What it is about to do, unless it is in the middle of other work.
        before: Option<Action>,
        /// To what.
        object: Option<Object>,
    },
    /// It has to wait.
    Blocked,
    /// It yields or spins.
    GaveWay,
    /// It has ended.
    Finished,
    /// The run is over.
    Over,
}

/// One thread's hold on one lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockSpan {
    /// The lock.
    pub lock: ObjectIndex,
    /// The step that takes it, which tells by whom and how.
    pub from: StepIndex,
    /// The step that releases it, if any does.
    pub until: Option<StepIndex>,
}

/// A thread that gets nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    /// That thread.
    pub thread: ThreadIndex,
    /// Where it is.
    pub place: PlaceIndex,
    /// Why, in words that follow its name: "waits for lock A".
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

    /// What `step` does, in words that follow its thread's name: "updates A from 1 to 0".
    pub fn label(&self, step: &Step) -> String {
        let phrase = self.phrase(step.action, step.object);
        let [read, written] = [step.read, step.written].map(|value| Some(self.value(value?)));
        match (step.action, read, written) {
            (Action::Update, Some(old), Some(new)) if old != new => {
                format!("{phrase} from {old} to {new}")
            }
            (Action::Update, Some(old), Some(_)) => format!("{phrase}, which stays {old}"),
            (Action::Update, None, Some(new)) => format!("{phrase} to {new}"),
            (Action::FailedUpdate, Some(old), _) => format!("{phrase}, which is {old}"),
            (_, _, Some(value)) | (_, Some(value), None) => format!("{phrase} = {value}"),
            (_, None, None) => phrase,
        }
    }

    /// The same without values: "updates A".
    pub fn phrase(&self, action: Action, object: Option<Object>) -> String {
        let it = match object {
            Some(Object::Memory(object)) => self.objects[object as usize].clone(),
            Some(Object::Thread(thread)) => {
                super::text::thread_name(&self.threads[thread as usize])
            }
            None => "memory".into(),
        };
        match action {
            Action::Read => format!("reads {it}"),
            Action::Write => format!("writes {it}"),
            Action::Free => format!("frees {it}"),
            Action::Load => format!("loads {it}"),
            Action::Store => format!("stores {it}"),
            Action::Update => format!("updates {it}"),
            Action::FailedUpdate => format!("fails to update {it}"),
            Action::Lock => format!("locks {it}"),
            Action::LockShared => format!("locks {it} for reading"),
            Action::TryLock => format!("tries to lock {it}"),
            Action::AwaitLock => format!("waits for lock {it}"),
            Action::Unlock => format!("unlocks {it}"),
            Action::Spawn => format!("starts {it}"),
            Action::AwaitThread => format!("waits for {it} to end"),
            Action::Join => format!("joins {it}"),
            Action::Wait if object.is_some() => format!("waits on {it}"),
            Action::Wait => "waits".into(),
            Action::TimeOut => "times out".into(),
            Action::Notify => format!("notifies {it}"),
            Action::Wake => format!("wakes {it}"),
            Action::Sleep => "sleeps".into(),
            Action::Yield => "yields".into(),
            Action::Spin => "spins".into(),
            Action::Call => "calls the system".into(),
            Action::Panic => "panics".into(),
            Action::Crash => "crashes".into(),
            Action::Exit => "exits".into(),
        }
    }

    /// A [pre-emption](TurnEnd::Preempted), in words that follow its thread's name.
    pub fn preemption(&self, before: Option<Action>, object: Option<Object>) -> String {
        match before {
            Some(action) => format!("is pre-empted before it {}", self.phrase(action, object)),
            None => "is pre-empted".into(),
        }
    }

    /// `value` as text. Large numbers are more often bits than counts.
    pub fn value(&self, value: Value) -> String {
        match value {
            Value::Number(small @ -1_000_000..=1_000_000) => small.to_string(),
            Value::Number(large) => format!("{large:#x}"),
            Value::Pointer(object) => format!("&{}", self.objects[object as usize]),
        }
    }
}
