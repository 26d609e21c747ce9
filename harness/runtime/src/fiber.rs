//! One of the program's threads, as a coroutine in a slot.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::null;

use corosensei::trap::CoroutineTrapHandler;
use corosensei::{Coroutine, Yielder};
use racefuzz_core::engine::Op;
use racefuzz_core::symbols::Role;

use crate::hooks::PosixState;
use crate::kernel::BlindSpin;
use crate::slot::{FiberStack, Lease};
use crate::state::{Runtime, with};

/// A fiber's execution. It is never dropped, which would unwind the program's frames: a run
/// simply abandons them.
pub struct Context(ManuallyDrop<Coroutine<(), (), (), FiberStack>>);

impl Context {
    /// Runs the fiber until it stops or ends.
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

/// A destructor and its argument.
pub type Destructor = (unsafe extern "C" fn(usize), usize);

/// What this library knows of a thread, apart from its [`Context`].
#[derive(Clone)]
pub struct Fiber {
    pub lease: Lease,
    /// Whether it is libtest's main thread, which is not part of the test. It runs only once the
    /// test is over, and is never switched away from unless it blocks.
    pub is_harness: bool,
    /// The way back to the scheduler, once it has started.
    yielder: Cell<*const Yielder<(), ()>>,
    /// The way back from a signal handler.
    pub trap: CoroutineTrapHandler<()>,
    /// Where its state begins while it is stopped; see [`crate::stub::Frame::state`].
    pub state: usize,
    /// The role of its latest atomic access, bookkeeping aside.
    pub role: Role,
    /// Whether that access was a load that opens a lock operation, so the next one belongs to it.
    pub mid_operation: bool,
    /// The lock that it asked for in its latest step, and whether it has got it.
    pub request: Option<(Op, bool)>,
    pub blind_spin: BlindSpin,
    /// The address of the first async task that it has polled, or 0 for one on a stack.
    pub first_task: Option<usize>,
    /// Whether it has begun to iterate over a table with random keys.
    pub has_random_iterator: bool,
    /// To be run when it ends, the last first.
    pub destructors: Vec<Destructor>,
    /// What its start routine returned.
    pub result: usize,
    pub detached: bool,
    pub posix: PosixState,
}

impl Fiber {
    /// A fiber that will run `body` in the slot of `lease`.
    pub fn new(lease: Lease, body: impl FnOnce() + 'static) -> (Self, Context) {
        let coroutine = Coroutine::with_stack(lease.stack.clone(), |yielder, ()| {
            with(|runtime| runtime.fiber().yielder.set(yielder));
            body();
        });
        let fiber = Self {
            is_harness: false,
            yielder: Cell::new(null()),
            trap: coroutine.trap_handler(),
            state: lease.stack.0.end,
            role: Role::Ordinary,
            mid_operation: false,
            request: None,
            blind_spin: BlindSpin::default(),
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

    /// The live part of its stack, while it is stopped.
    pub fn stack(&self) -> Range<usize> {
        self.state..self.lease.stack.0.end
    }
}

/// Stops the running fiber until it is its turn again, which may be at once.
#[inline(always)]
pub fn suspend() {
    if with(Runtime::continues) {
        return;
    }
    let yielder = with(|runtime| runtime.fiber().yielder.get());
    // SAFETY: the running fiber has set its yielder, which lives on its own stack.
    unsafe { &*yielder }.suspend(());
}
