//! One of the program's threads, as a coroutine in a slot.

use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::null;

use corosensei::trap::CoroutineTrapHandler;
use corosensei::{Coroutine, Yielder};
use racefuzz_core::engine::Op;
use racefuzz_core::symbols::{Role, Statement};

use crate::memory::slot::{FiberStack, Lease};

/// A fiber's execution. It is never dropped, which would unwind the program's frames: a run
/// simply abandons them.
pub struct Context(ManuallyDrop<Coroutine<(), (), (), FiberStack>>);

impl Context {
    /// Runs the fiber until the fiber stops or ends.
    pub fn resume(&mut self) {
        self.0.resume(());
    }

    /// # Safety
    /// The copy may be resumed only with the fiber's stack as it is now.
    pub unsafe fn duplicate(&self) -> Self {
        // SAFETY: a stopped coroutine is a stack pointer into a stack that it does not own.
        unsafe { std::ptr::read(self) }
    }
}

/// What this library knows of a thread, apart from its [`Context`].
#[derive(Clone)]
pub struct Fiber {
    pub lease: Lease,
    /// Whether this is libtest's main thread, which is not part of the test. It runs only once the
    /// test is over, and is never switched away from unless it blocks.
    pub is_harness: bool,
    /// The way back to the server, once the fiber has started.
    pub yielder: *const Yielder<(), ()>,
    /// The way back from a signal handler.
    pub trap: CoroutineTrapHandler<()>,
    /// Where the thread's state begins while it is stopped; see [`crate::arch::Frame::state`].
    pub state: usize,
    /// The addresses in the thread's live frames that other threads are recorded to have used.
    pub shared: BTreeSet<usize>,
    /// The role of the thread's latest atomic access, bookkeeping aside.
    pub role: Role,
    /// Whether that access was a load that opens a lock operation, so the next one belongs to it.
    pub mid_operation: bool,
    /// The lock that the thread asked for in its latest step, and whether the thread holds it yet.
    pub request: Option<(Op, bool)>,
    /// Whether the thread's latest recorded atomic access was a `SeqCst` read-modify-write, with no
    /// fence after it yet.
    pub follows_seq_cst_update: bool,
    /// The count of steps and the budget at the thread's latest trap on a fence. One of them changes
    /// with each hook.
    pub trapped_at: Option<(u64, i64)>,
    pub hookless_spin: HooklessSpin,
    /// The address of the first async task that the thread has polled, or 0 for a task on a stack.
    pub first_task: Option<usize>,
    /// Whether the thread has begun to iterate over a table with random keys.
    pub has_random_iterator: bool,
    /// To be called when the thread ends, the last first, each with its argument.
    pub destructors: Vec<(Destructor, usize)>,
    /// What the thread's start routine returned.
    pub result: usize,
    pub detached: bool,
    pub posix: PosixState,
}

impl Fiber {
    /// A fiber that will run `body` in the slot of `lease`. `body` must set the fiber's `yielder`.
    pub fn new(lease: Lease, body: impl FnOnce(&Yielder<(), ()>) + 'static) -> (Self, Context) {
        let coroutine = Coroutine::with_stack(lease.stack.clone(), |yielder, ()| body(yielder));
        let fiber = Self {
            is_harness: false,
            yielder: null(),
            trap: coroutine.trap_handler(),
            state: lease.stack.0.end,
            shared: BTreeSet::new(),
            role: Role::Ordinary,
            mid_operation: false,
            request: None,
            follows_seq_cst_update: false,
            trapped_at: None,
            hookless_spin: HooklessSpin::default(),
            first_task: None,
            has_random_iterator: false,
            destructors: Vec::new(),
            result: 0,
            detached: false,
            posix: PosixState::default(),
            lease,
        };
        (fiber, Context(ManuallyDrop::new(coroutine)))
    }

    /// The live part of a stopped thread's stack.
    pub fn stack(&self) -> Range<usize> {
        self.state..self.lease.stack.0.end
    }
}

/// Where a thread stops.
#[derive(Clone, Copy)]
pub struct Place {
    pub statement: Statement,
    /// See [`crate::arch::Frame::state`].
    pub state: usize,
}

/// A function that the program wants called, with one argument, when a thread ends.
pub type Destructor = unsafe extern "C" fn(usize);

/// A thread's name as the kernel keeps it, with its zero.
pub type ThreadName = [u8; 16];

/// What the replacements of POSIX's functions keep for each thread.
#[derive(Clone, Default)]
pub struct PosixState {
    /// The thread's name, unless that is the process's.
    pub name: Option<ThreadName>,
    pub cancellation: Cancellation,
    /// The thread's cleanup handlers, the innermost last.
    pub cleanups: Vec<Cleanup>,
    /// The `pthread_once` controls whose routines the thread is in, the innermost last.
    pub initialising: Vec<usize>,
    /// Whether another thread waits for this one to leave a condition variable, in order to destroy
    /// the variable.
    pub holds_up_destruction: bool,
    /// The robust mutexes that the thread holds.
    pub robust: Vec<usize>,
    /// The streams that the thread has locked, with one entry for each time.
    pub streams: Vec<usize>,
}

/// A thread's state of cancellation.
#[derive(Clone, Copy, Default)]
pub struct Cancellation {
    /// If cancellation has been requested, the function that unwinds the thread. The request brings
    /// it along, because waits notice a request and lie below the code that ends a thread.
    pub request: Option<fn(Place) -> !>,
    pub is_disabled: bool,
    /// Whether the thread is ending already, so that no request has any effect.
    pub is_exiting: bool,
    pub is_asynchronous: bool,
    /// Whether the thread waits at a cancellation point. A request that ends the wait clears this.
    pub is_waiting: bool,
}

impl Cancellation {
    pub fn is_due(&self) -> bool {
        self.request.is_some() && !self.is_disabled && !self.is_exiting
    }
}

/// A handler of `pthread_cleanup_push`.
#[derive(Clone, Copy)]
pub struct Cleanup {
    pub jump_buffer: usize,
    /// The stack pointer of the function that has pushed the handler.
    pub stack_pointer: usize,
    /// Whether the push made cancellation deferred, which the pop must undo.
    pub was_asynchronous: bool,
}

/// A thread's state in a loop that calls no hook.
#[derive(Clone, Copy, Default)]
pub struct HooklessSpin {
    pub is_parked: bool,
    /// The fingerprint of memory at the thread's last try.
    tried_under: Option<u64>,
}

impl HooklessSpin {
    /// Whether the thread should try again, now that memory has this `fingerprint`.
    pub fn tries_under(&mut self, fingerprint: u64) -> bool {
        self.is_parked && self.tried_under.replace(fingerprint) != Some(fingerprint)
    }
}
