//! The runtime's one global.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::run::{End, Panic, Run};
use racefuzz_core::symbols::Statement;

use crate::fiber::{Context, Fiber};
use crate::heap::Heap;
use crate::kernel::{Isolated, Process};
use crate::sites::Sites;
use crate::slot::Slots;

/// Who is running.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Mode {
    /// The program was not started by the command. Hooks only do what they stand for, and may be
    /// called from many threads.
    Passive,
    /// No fiber: constructors before `main`, the scheduler, or a child made by `fork`. Hooks are
    /// passive, but the heap is the arena.
    Outside,
    /// libtest's main thread.
    Harness,
    /// One of the program's threads.
    Program,
}

static MODE: AtomicU8 = AtomicU8::new(Mode::Passive as u8);

impl Mode {
    #[inline(always)]
    pub fn now() -> Self {
        match MODE.load(Relaxed) {
            0 => Self::Passive,
            1 => Self::Outside,
            2 => Self::Harness,
            _ => Self::Program,
        }
    }

    /// Makes this the mode. [`install`] must have been called.
    pub fn enter(self) {
        MODE.store(self as u8, Relaxed);
    }

    /// Whether a fiber is running.
    #[inline(always)]
    pub fn in_fiber() -> bool {
        matches!(Self::now(), Self::Harness | Self::Program)
    }
}

/// A thread that the program has asked for.
#[derive(Clone, Copy)]
pub struct ThreadRequest {
    pub start: unsafe extern "C" fn(usize) -> usize,
    pub argument: usize,
    pub stack_size: usize,
}

/// Why a fiber has stopped other than for a step.
pub enum Interruption {
    /// The program has reached the point from which each run starts, with the fiber's stack in use
    /// down to this address. libtest is about to start the given thread.
    Snapshot(usize, Option<ThreadRequest>),
    /// The run goes on in another process.
    Isolated(Isolated),
    /// The run is over.
    End(End),
}

/// All that a run changes, apart from the program's memory.
pub struct RunState {
    pub run: Run,
    /// Indexed by thread id.
    pub fibers: Vec<Fiber>,
    /// Likewise. The running fiber's is with the scheduler.
    pub contexts: Vec<Option<Context>>,
    /// The thread that last had each slot.
    pub tenants: Vec<ActorId>,
    /// The destructor of each pthread key.
    pub keys: Vec<Option<unsafe extern "C" fn(usize)>>,
    pub panics: Vec<Panic>,
    /// The first call of `exit`.
    pub exit: Option<(i32, Step)>,
    /// How often a thread has been parked in a loop that calls no hook.
    pub blind_spins: u32,
    /// The thread that the engine has picked, while the one before it is still stopping.
    pub successor: Option<ActorId>,
    pub interruption: Option<Box<Interruption>>,
}

impl RunState {
    pub fn new(run: Run) -> Self {
        Self {
            run,
            fibers: Vec::with_capacity(8),
            contexts: Vec::with_capacity(8),
            tenants: Vec::with_capacity(8),
            keys: Vec::new(),
            panics: Vec::new(),
            exit: None,
            blind_spins: 0,
            successor: None,
            interruption: None,
        }
    }

    /// Has the scheduler return once the running fiber stops.
    pub fn interrupt(&mut self, interruption: Interruption) {
        if let Interruption::End(End::Freed { access, .. }) = interruption {
            self.run.note_fault(access);
        }
        self.interruption = Some(Box::new(interruption));
    }
}

/// Everything that hooks and the scheduler share.
pub struct Runtime {
    /// The running thread, or the one that ran last.
    pub current: ActorId,
    /// Whether the next thread that is asked for is libtest's for the test.
    pub awaits_test: bool,
    pub now: RunState,
    pub sites: Sites,
    /// The writable segments of the program and its libraries.
    pub statics: Vec<Range<usize>>,
    pub heap: Heap,
    pub slots: Slots,
    pub process: Process,
}

impl Runtime {
    /// Gives the engine's newest thread its fiber.
    pub fn add_fiber(&mut self, (fiber, context): (Fiber, Context)) {
        let now = &mut self.now;
        let (id, slot) = (ActorId(now.fibers.len() as u32), fiber.lease.index);
        fiber.lease.set_thread_id(self.process.threads.id_of(id));
        now.tenants.resize(now.tenants.len().max(slot + 1), id);
        now.tenants[slot] = id;
        now.fibers.push(fiber);
        now.contexts.push(Some(context));
    }

    /// The running fiber.
    #[inline(always)]
    pub fn fiber(&mut self) -> &mut Fiber {
        &mut self.now.fibers[self.current.index()]
    }

    /// The running thread at `statement`, where what it does there has no operation of its own.
    /// A logged run notes the moment.
    pub fn act(&mut self, statement: Statement) -> Step {
        let act = (self.current, Op::bare(OpKind::External, statement));
        self.now.run.note_fault(act);
        act
    }
}

struct Global(UnsafeCell<MaybeUninit<Runtime>>);

// SAFETY: it is used only outside `Mode::Passive`, when one kernel thread runs all code.
unsafe impl Sync for Global {}

static RUNTIME: Global = Global(UnsafeCell::new(MaybeUninit::uninit()));

/// Puts the runtime in control. Called once, before the program has any thread.
pub fn install(runtime: Runtime) {
    // SAFETY: in `Mode::Passive` nothing refers to the global.
    unsafe { (*RUNTIME.0.get()).write(runtime) };
    Mode::Outside.enter();
}

/// Lends the runtime to `action`.
///
/// Every use in this crate keeps two rules, on which the `unsafe` below rests. The mode is not
/// [`Mode::Passive`]. And `action` neither calls `with`, nor switches fibers, nor runs or touches
/// anything of the program's that could call a hook or fault.
#[inline(always)]
pub fn with<T>(action: impl FnOnce(&mut Runtime) -> T) -> T {
    // SAFETY: by the first rule it is initialised, and by the second no other reference is live.
    action(unsafe { (*RUNTIME.0.get()).assume_init_mut() })
}
