//! Futures, executors, and what each thread is in the middle of.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::{Index, IndexMut};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::terms::{Code, Key};
use crate::engine::{ActorId, Nanos, Op};
use crate::symbols::Site;

/// How deep executors lie within each other at most. One whose own task polls it would have no end.
const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FutureId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ExecutorId(usize);

/// An index into [`Tasks::hosts`], which holds until a thread ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HostId(pub usize);

/// Where a future is, as far as its executor knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Queueing {
    /// It is in no queue.
    Idle,
    /// Its executor will offer it.
    Queued,
    /// Its executor will wake it once the queue is empty.
    Deferred,
    /// Its executor has offered it, and the thread waits at the gate.
    Offered,
    /// Its executor has offered it, and takes it to have been polled.
    Held,
}

/// A task, or the future that a thread has given to a `block_on`.
pub(super) struct Future {
    pub key: Key,
    pub actor: ActorId,
    /// None for the future of a `block_on`, and for a task that cannot be held.
    pub executor: Option<ExecutorId>,
    /// Whether it is a task that must be polled when it is offered.
    pub is_blocking: bool,
    pub queueing: Queueing,
    /// The only thread that is sure to be offered it, if not all of its executor's are. A worker keeps
    /// what it has woken where others cannot steal it.
    pub bound_to: Option<ActorId>,
    /// Whether a seek has failed to find it, and it has not been offered since.
    pub is_lost: bool,
    /// The executors that its latest poll has driven, such as a `LocalSet` or a `FuturesUnordered`.
    pub inner: SmallVec<[ExecutorId; 1]>,

    /// Its next step, if it has been woken for its own sake and not just for an inner executor's.
    pub ready: Option<Op>,
    /// Whether the scheduler has heard of that step.
    pub has_arrived: bool,
    /// When it last became ready after being suspended, in a count of such events.
    pub ready_since: u64,
    /// The round in which it has yielded, if it has. It then goes after those that have been ready for
    /// longer, unless they have yielded in the same round.
    pub yielded_in: Option<u64>,
    /// Whether its actor is stopped for want of a poll, and not in an operation of its own.
    pub is_aside: bool,
    pub is_polled: bool,
    pub is_aborted: bool,
    pub has_ended: bool,

    /// Its latest await, or the place of its spawn.
    pub awaits: Op,
    /// The request for an async lock at which it is suspended.
    pub request: Option<Op>,
    /// The site of the latest await that was a scheduling point, or could have been.
    pub last_point: Option<Site>,
    /// Whether it has set a timer, and none of its awaits has been ready since. `timeout` promises that
    /// a future which is ready at once wins, however late it is.
    pub has_new_timer: bool,
    /// The choice that has suspended it, if one has.
    pub interruption: Option<Interruption>,
}

/// A choice that suspends a future at an await that is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interruption {
    /// Another task has been picked.
    Switch,
    /// [`Choice::Pending`](crate::choice::Choice::Pending).
    Pending,
    /// [`Choice::Delay`](crate::choice::Choice::Delay).
    Delay,
}

/// A queue of tasks, and the threads that poll them.
#[derive(Default)]
pub(super) struct Executor {
    /// Its tasks that are queued or deferred, in about the order in which it will offer them.
    pub queue: VecDeque<FutureId>,
    /// The latest future to have polled it, if it is a future itself.
    pub driver: Option<FutureId>,
}

/// One poll of a future.
#[derive(Clone, Copy)]
pub(super) struct Poll {
    pub future: FutureId,
    /// Whether the loop that makes it is among the frames below. An executor that is made by hand says
    /// nothing of its loop, and so cannot be left.
    pub is_linked: bool,
    /// Whether it is made for the sake of the task that is sought.
    pub is_on_the_way: bool,
    /// Whether all its further awaits return `Pending`, as they do once tokio's budget is spent.
    pub is_preempted: bool,
    /// The await at which it was suspended. To come back there is no new step.
    pub resumes_at: Option<Site>,
    /// The lock that it has asked for already.
    pub has_requested: Option<u64>,
    /// Whether it is polling an async lock, whose inner awaits belong to the request.
    pub is_in_lock: bool,
    /// Whether an await has returned `Pending` only because the scheduler wanted that.
    pub is_cut_short: bool,
    /// What has ended the poll before this one, if that was a choice.
    pub follows: Option<Interruption>,
}

/// What a [`Frame`] is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Only to say whose code runs.
    Plain,
    Poll(Poll),
    /// A call of a waker, or the requeueing of held tasks.
    Wake(Option<FutureId>),
    /// The loop of an executor. It is linked if to return `Pending` from it leads back to the frames
    /// below.
    Drive {
        executor: ExecutorId,
        is_linked: bool,
    },
    /// A `block_on`, with the executor that shares its thread, once that is known.
    BlockOn {
        future: FutureId,
        beside: Option<ExecutorId>,
    },
    /// A poll of the branches of a `select!` or a `join!`, and whether an await in it has been ready.
    Select {
        site: Site,
        has_progress: bool,
    },
    /// A poll whose result the program looks at, so that it must not be `Pending` without cause.
    Probe,
}

/// A stretch of a thread's call stack.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub purpose: Purpose,
    pub code: Code,
    /// The actor that runs in it, and that actor's innermost future.
    pub actor: ActorId,
    pub future: Option<FutureId>,
}

/// Why a thread has stopped, if it could go on with another task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// It has been offered this future.
    Gate(FutureId),
    /// The future that it polls has come to an await.
    Await,
}

/// A thread that has to do with an executor.
pub(super) struct Host {
    pub thread: ActorId,
    /// Never empty.
    pub frames: Vec<Frame>,
    pub stop: Option<Stop>,
    /// Whether it runs the program's code unscheduled, on its way to a task.
    pub is_passing: bool,
    /// The executor of the latest task that it was offered outside a known loop, and the count of
    /// [wake-ups](Tasks::wakes) by then.
    pub last_unlinked: Option<(ExecutorId, u64)>,
    /// How many more offers it turns down, so that its executor gets round to its timers.
    pub refusals: u32,
    /// How often it has been pre-empted in unscheduled code since it was last offered a task.
    pub preemptions: u32,
}

impl Host {
    pub fn top(&self) -> Frame {
        self.frames[self.frames.len() - 1]
    }

    /// The frames, innermost first, that the thread can leave by returning `Pending`, and then the
    /// first that it cannot.
    pub fn linked_frames(&self) -> impl Iterator<Item = &Frame> {
        let is_barrier = |frame: &Frame| match frame.purpose {
            Purpose::Drive { is_linked, .. } | Purpose::Poll(Poll { is_linked, .. }) => !is_linked,
            Purpose::BlockOn { .. } | Purpose::Probe | Purpose::Wake(_) => true,
            Purpose::Plain | Purpose::Select { .. } => false,
        };
        self.frames[self.frames.iter().rposition(is_barrier).unwrap_or(0)..].iter().rev()
    }

    /// The executors whose loops are among the [`Self::linked_frames`].
    pub fn executors(&self) -> impl Iterator<Item = ExecutorId> {
        self.linked_frames().filter_map(|frame| match frame.purpose {
            Purpose::Drive { executor, .. } => Some(executor),
            _ => None,
        })
    }

    /// The innermost poll among the [`Self::linked_frames`].
    pub fn poll(&mut self) -> Option<&mut Poll> {
        let depth = self.linked_frames().position(|it| matches!(it.purpose, Purpose::Poll(_)))?;
        match &mut self.frames.iter_mut().nth_back(depth)?.purpose {
            Purpose::Poll(poll) => Some(poll),
            _ => None,
        }
    }
}

/// A future that the scheduler has picked, and the thread that is on its way to it.
#[derive(Clone, Copy)]
pub(super) struct Seek {
    pub future: FutureId,
    pub thread: ActorId,
}

/// The timers of executors.
#[derive(Default)]
pub(in crate::run) struct Timers {
    /// The moments by which timers will have fired, unless they have been dropped.
    pub(super) deadlines: BinaryHeap<Reverse<Nanos>>,
    /// Whether any has been set so far.
    pub is_any_set: bool,
}

/// All that a run knows of async code.
#[derive(Default)]
pub(in crate::run) struct Tasks {
    futures: Vec<Future>,
    /// Those that have not ended.
    pub(super) by_key: FxHashMap<Key, FutureId>,
    executors: Vec<Executor>,
    executors_by_key: FxHashMap<Key, ExecutorId>,
    pub(super) hosts: Vec<Host>,
    /// The first thread to poll a future.
    pub(super) first_poller: Option<ActorId>,
    /// The actor whose step is under way.
    pub(super) turn: Option<ActorId>,
    pub(super) seek: Option<Seek>,
    /// The futures that are held, each with the function that requeues it.
    pub(super) held: VecDeque<(FutureId, u64)>,
    /// The futures that the scheduler may pick now, each with the thread that would poll it.
    pub(super) reachable: Vec<(FutureId, HostId)>,
    /// How often a future has become ready.
    pub(super) wakes: u64,
    /// The round of yields that is under way. tokio wakes all of one round together, in no promised order.
    pub(super) round: u64,
    /// How often the running task has been pre-empted since its last await.
    pub preemptions: u32,
    /// The async locks that have been taken.
    pub(super) locks: FxHashSet<u64>,
    /// How often each `select!` has drawn a branch.
    pub(super) draws: FxHashMap<Site, u32>,
    pub timers: Timers,
    /// See [`Outcome::reordered_tasks`](crate::run::Outcome::reordered_tasks).
    pub is_reordered: bool,
}

impl Tasks {
    /// Whether any thread has to do with an executor.
    #[inline(always)]
    pub fn are_active(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// Whether more than one has.
    pub fn has_several_hosts(&self) -> bool {
        self.hosts.len() > 1
    }

    /// Notes that `thread` has ended.
    #[inline]
    pub fn forget_host(&mut self, thread: ActorId) {
        self.hosts.retain(|host| host.thread != thread);
    }

    /// Adds a future that is not ready yet, and begins at `start`.
    pub(super) fn add(&mut self, actor: ActorId, start: Op) -> FutureId {
        self.futures.push(Future {
            key: 0,
            actor,
            executor: None,
            is_blocking: false,
            queueing: Queueing::Idle,
            bound_to: None,
            is_lost: false,
            inner: SmallVec::new(),
            ready: None,
            has_arrived: false,
            ready_since: 0,
            yielded_in: None,
            is_aside: false,
            is_polled: false,
            is_aborted: false,
            has_ended: false,
            awaits: start,
            request: None,
            last_point: None,
            has_new_timer: false,
            interruption: None,
        });
        FutureId(self.futures.len() - 1)
    }

    /// Has `future` go by `key` from now on.
    pub(super) fn set_key(&mut self, future: FutureId, key: Key) {
        if self[future].key != key {
            let former = std::mem::replace(&mut self[future].key, key);
            self.by_key.remove(&former);
            self.by_key.insert(key, future);
        }
    }

    pub(super) fn find(&self, key: Key) -> Option<FutureId> {
        self.by_key.get(&key).copied()
    }

    pub(super) fn executor(&mut self, key: Key) -> ExecutorId {
        *self.executors_by_key.entry(key).or_insert_with(|| {
            self.executors.push(Executor::default());
            ExecutorId(self.executors.len() - 1)
        })
    }

    /// Sets [`Future::queueing`], and keeps the executor's queue in line with that.
    pub(super) fn set_queueing(&mut self, future: FutureId, queueing: Queueing) {
        let is_in_queue = |it| matches!(it, Queueing::Queued | Queueing::Deferred);
        let before = std::mem::replace(&mut self[future].queueing, queueing);
        let Some(executor) = self[future].executor else { return };
        let queue = &mut self[executor].queue;
        match (is_in_queue(before), is_in_queue(queueing)) {
            (false, true) => queue.push_back(future),
            (true, false) => {
                _ = queue.iter().position(|&it| it == future).map(|at| queue.remove(at))
            }
            _ => {}
        }
    }

    /// Whether the thread of `host` is in the loop or the `block_on` that `future` belongs to.
    pub(super) fn is_driven_by(&self, future: FutureId, host: HostId) -> bool {
        let Future { executor, is_blocking, .. } = self[future];
        !is_blocking && executor.is_none_or(|own| self[host].executors().any(|it| it == own))
    }

    /// Whether a poll of `outer` can lead to one of `future`, through inner executors.
    pub(super) fn leads_to(&self, outer: FutureId, future: FutureId) -> bool {
        let around = |future: FutureId| self[future].executor;
        let executors = std::iter::successors(around(future), |&inner| around(self[inner].driver?));
        executors.take(MAX_NESTING).any(|executor| self[outer].inner.contains(&executor))
    }
}

macro_rules! index_by {
    ($($id:ty => $table:ident: $item:ty,)*) => {$(
        impl Index<$id> for Tasks {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for Tasks {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}

index_by! {
    FutureId => futures: Future,
    ExecutorId => executors: Executor,
    HostId => hosts: Host,
}
