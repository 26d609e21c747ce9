//! What the kernel would keep for each of the program's threads.

use std::ffi::c_int;

use libc::pid_t;
use racefuzz_core::engine::{ActorId, Nanos};

use crate::os::proxy::Proxy;
use crate::os::signals::{Info, Set};
use crate::os::sys;
use crate::per_thread::PerThread;

/// The id of the first thread that is not the main one. Real ids are below 2^22
/// (`PID_MAX_LIMIT`), so such an id names no process even where it reaches the kernel untranslated.
const FIRST_ID: pid_t = 5_000_000;

/// A signal in a thread's queue.
#[derive(Clone, Copy)]
pub struct Pending {
    pub info: Info,
    /// False if the thread only runs the handler for another one, and its own call is not affected.
    pub interrupts: bool,
}

#[derive(Clone, Default)]
pub struct Thread {
    pub parent: Option<ActorId>,
    pub has_ended: bool,
    /// The signals that the thread blocks, and those that are queued for it alone.
    pub blocked: Set,
    pub pending: Vec<Pending>,
    /// Whether the thread is in a wait that a signal can end.
    pub is_listening: bool,
    /// What the thread has told `sigaltstack`: the address, the flags and the size.
    pub signal_stack: Option<(usize, c_int, usize)>,
    /// The mask of the cores that the thread may run on; empty if it may run on all.
    pub affinity: Vec<u8>,
    /// The time that the thread has spent reading clocks.
    pub time_in_clocks: Nanos,
    pub proxy: Option<Proxy>,
}

/// The threads of a run, indexed by id.
pub struct Threads {
    all: PerThread<Thread>,
    /// The thread that `main` runs on, whose id is the process's.
    pub main: ActorId,
    /// The worker's id, which a run keeps when it moves to a process of its own.
    pub process_id: pid_t,
    main_at_snapshot: Thread,
}

impl Threads {
    pub fn new(process_id: pid_t) -> Self {
        let mut all = PerThread::new();
        all.add(ActorId::ROOT, Thread::default());
        Self { all, main: ActorId::ROOT, process_id, main_at_snapshot: Thread::default() }
    }

    pub fn take_snapshot(&mut self) {
        self.main_at_snapshot = self[self.main].clone();
    }

    /// Leaves only the main thread. If libtest has a thread for the test, that comes before it.
    pub fn reset(&mut self, has_test_thread: bool) {
        self.all.clear();
        self.main = ActorId(has_test_thread.into());
        if has_test_thread {
            self.all.add(ActorId::ROOT, self.main_at_snapshot.child(self.main));
        }
        self.all.add(self.main, self.main_at_snapshot.clone());
    }

    /// Adds the engine's newest `thread`, which `parent` has started.
    pub fn start(&mut self, thread: ActorId, parent: ActorId) {
        self.all.add(thread, self[parent].child(parent));
    }

    /// Notes that `thread` has ended.
    pub fn end(&mut self, thread: ActorId) {
        self[thread].has_ended = true;
    }

    /// What `gettid` tells `thread`.
    pub fn id_of(&self, thread: ActorId) -> pid_t {
        if thread == self.main { self.process_id } else { FIRST_ID + thread.0 as pid_t }
    }

    /// The thread that has this `id`. The main thread keeps its id until the process ends.
    fn with_id(&self, id: pid_t) -> Option<ActorId> {
        if id == self.process_id {
            return Some(self.main);
        }
        let thread = ActorId(id.checked_sub(FIRST_ID)?.try_into().ok()?);
        let is_live = self.all.get(thread).is_some_and(|it| !it.has_ended);
        (is_live && thread != self.main).then_some(thread)
    }

    /// The id of the proxy of `thread`, if it has one.
    pub fn real_id(&self, thread: ActorId) -> Option<pid_t> {
        if thread == self.main {
            Some(sys::process_id())
        } else {
            self[thread].proxy.map(|it| it.id)
        }
    }

    /// The thread whose proxy has this `id`.
    pub fn with_real_id(&self, id: pid_t) -> Option<ActorId> {
        self.ids().find(|&thread| self.real_id(thread) == Some(id))
    }

    /// The thread that has this `id`, or whose proxy has.
    pub fn with_either_id(&self, id: pid_t) -> Option<ActorId> {
        self.with_id(id).or_else(|| self.with_real_id(id))
    }

    /// Every thread that has been started, the main one first and then the oldest.
    pub fn ids(&self) -> impl Iterator<Item = ActorId> {
        let others = self.all.iter().map(|(id, _)| id).filter(|&id| id != self.main);
        std::iter::once(self.main).chain(others)
    }

    /// What is kept for every thread that has been started.
    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.all.iter_mut().map(|(_, thread)| thread)
    }

    /// The threads that have not ended, in the order of [`Self::ids`].
    pub fn live(&self) -> impl Iterator<Item = ActorId> {
        self.ids().filter(|&id| !self[id].has_ended)
    }
}

impl Thread {
    fn child(&self, own_id: ActorId) -> Self {
        let (blocked, affinity) = (self.blocked, self.affinity.clone());
        Self { parent: Some(own_id), blocked, affinity, ..Self::default() }
    }
}

impl std::ops::Index<ActorId> for Threads {
    type Output = Thread;

    fn index(&self, thread: ActorId) -> &Thread {
        &self.all[thread]
    }
}

impl std::ops::IndexMut<ActorId> for Threads {
    fn index_mut(&mut self, thread: ActorId) -> &mut Thread {
        &mut self.all[thread]
    }
}
