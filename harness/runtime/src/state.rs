//! The runtime's one global.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::run::{End, Panic, Run};
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Event;

use crate::arch::SignalContext;
use crate::arch::layout::same_slot;
use crate::fence_traps::FenceTraps;
use crate::fiber::{Context, Destructor, Fiber, ThreadName};
use crate::hot::HOT;
use crate::memory::heap::Heap;
use crate::memory::quarantine::Quarantine;
use crate::memory::slot::Slots;
use crate::mode::Mode;
use crate::os::isolated::Isolated;
use crate::os::model::process::Process;
use crate::os::model::threads::Thread;
use crate::os::sys;
use crate::per_thread::PerThread;
use crate::sites::Sites;

/// What a user can do about a test that cannot be controlled.
pub const LEAVE_OUT: &str = "leave the test out, with a filter or with `skip` in racefuzz.yaml";

/// A thread's start routine.
pub type Start = unsafe extern "C" fn(usize) -> usize;

/// A thread that the program has asked for.
#[derive(Clone, Copy)]
pub struct ThreadRequest {
    pub start: Start,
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
    pub fibers: PerThread<Fiber>,
    /// The running fiber's context is with `switch::drive`.
    pub contexts: PerThread<Option<Context>>,
    /// The thread that last had each slot.
    pub tenants: Vec<ActorId>,
    /// The destructor of each pthread key.
    pub keys: Vec<Option<Destructor>>,
    pub panics: Vec<Panic>,
    /// Present in a run that keeps freed blocks from the program's own allocator.
    pub quarantine: Option<Quarantine>,
    /// See [`racefuzz_core::run::Outcome::has_own_allocator`].
    pub has_own_allocator: bool,
    /// The first call of `exit`.
    pub exit: Option<(i32, Step)>,
    /// How often a thread has been parked in a loop that calls no hook.
    pub hookless_spins: u32,
    /// The thread that the engine has picked, while the one before it is still stopping.
    pub successor: Option<ActorId>,
    pub interruption: Option<Box<Interruption>>,
}

impl RunState {
    pub fn new(run: Run) -> Self {
        Self {
            run,
            fibers: PerThread::new(),
            contexts: PerThread::new(),
            tenants: Vec::with_capacity(8),
            keys: Vec::new(),
            panics: Vec::new(),
            quarantine: None,
            has_own_allocator: false,
            exit: None,
            hookless_spins: 0,
            successor: None,
            interruption: None,
        }
    }

    /// Has `switch::drive` return once the running fiber stops.
    pub fn interrupt(&mut self, interruption: Interruption) {
        if let Interruption::End(End::Freed { access, .. } | End::Dangling { access, .. }) =
            interruption
        {
            self.run.note_fault(access);
        }
        self.interruption = Some(Box::new(interruption));
    }
}

/// Everything that hooks and the server share.
pub struct Runtime {
    /// The running thread, or the one that ran last.
    pub current: ActorId,
    /// The actor whose code that thread runs: an async task that it polls, or else itself.
    pub actor: ActorId,
    /// Whether that is an executor's own code, whose accesses are no steps.
    pub is_in_executor: bool,
    /// Whether its atomic accesses, apart from those of locks, are no steps.
    pub passes_atomics: bool,
    /// Whether its atomic accesses are recorded. In an executor's code its plain ones never are.
    pub records_atomics: bool,
    /// Whether the next thread that is asked for is libtest's for the test.
    pub awaits_test: bool,
    /// Whether the executable's constructors have run, in this run or an earlier one.
    pub has_reached_main: bool,
    /// Whether this is a child that the program has forked, and so none of the server's business.
    pub is_forked: bool,
    pub now: RunState,
    pub sites: Sites,
    pub fence_traps: FenceTraps,
    /// The writable segments of the program and its libraries.
    pub statics: Vec<Range<usize>>,
    pub heap: Heap,
    pub slots: Slots,
    pub process: Process,
}

impl Runtime {
    /// Gives the engine's newest thread, `id`, its fiber.
    pub fn add_fiber(&mut self, id: ActorId, (fiber, context): (Fiber, Context)) {
        let now = &mut self.now;
        let slot = fiber.lease.index;
        fiber.lease.set_thread_id(self.process.threads.id_of(id));
        now.tenants.resize(now.tenants.len().max(slot + 1), id);
        now.tenants[slot] = id;
        now.fibers.add(id, fiber);
        now.contexts.add(id, Some(context));
    }

    /// Catches up with whose code the running thread is in, and with what must be recorded of that.
    #[inline(always)]
    pub fn follow_actor(&mut self) {
        let (run, is_harness) = (&self.now.run, self.now.fibers[self.current].is_harness);
        self.actor = run.engine.actor(self.current).guest;
        self.is_in_executor = run.engine.actor(self.actor).is_in_executor;
        self.passes_atomics = self.is_in_executor || !is_harness && run.switches_only_at_awaits();
        self.records_atomics = match self.is_in_executor {
            true => run.records_executors(),
            false => !is_harness && run.is_recording(),
        };
        HOT.recording.store(self.records_atomics && !self.is_in_executor, Relaxed);
    }

    /// The running fiber.
    #[inline(always)]
    pub fn fiber(&mut self) -> &mut Fiber {
        &mut self.now.fibers[self.current]
    }

    /// What the kernel would keep for the running thread.
    #[inline(always)]
    pub fn thread(&mut self) -> &mut Thread {
        &mut self.process.threads[self.current]
    }

    /// Gives `thread` as much of `name` as the kernel would keep.
    pub fn rename(&mut self, thread: ActorId, name: &[u8]) {
        let mut kept = ThreadName::default();
        let name = &name[..name.len().min(kept.len() - 1)];
        kept[..name.len()].copy_from_slice(name);
        self.now.fibers[thread].posix.name = Some(kept);
        self.now.run.engine.name(thread, String::from_utf8_lossy(name).into_owned());
    }

    pub fn name_of(&self, thread: ActorId) -> ThreadName {
        self.now.fibers[thread].posix.name.unwrap_or_else(sys::process_name)
    }

    /// Records an operation of the running thread that orders others, but is no step.
    #[inline]
    pub fn record_quietly(&mut self, op: Op) {
        self.now.run.record(Event::quiet(self.actor, op));
    }

    /// The step that a report shows for a fault of the running thread at `statement`, such as a
    /// panic or a crash. A logged run notes the moment.
    pub fn fault(&mut self, statement: Statement) -> Step {
        let step = (self.actor, Op::bare(OpKind::External, statement));
        self.now.run.note_fault(step);
        step
    }

    /// The statement at which a signal has stopped the running fiber.
    pub fn interrupted_at(&mut self, context: &SignalContext) -> Statement {
        let mut cursor = context.cursor();
        // After an overflow the stack pointer is below the stack.
        cursor.stack_pointer = cursor.stack_pointer.max(self.fiber().lease.stack.0.start);
        let is_on_fiber = same_slot(cursor.stack_pointer, self.fiber().lease.handle);
        if is_on_fiber { self.sites.walk(cursor) } else { Statement::default() }
    }

    /// Ends the run, and the running fiber with it, as soon as the signal handler returns.
    pub fn end_run_from_handler(&mut self, end: End, context: &mut SignalContext) {
        self.now.interrupt(Interruption::End(end));
        // SAFETY: the fiber is running, and its frames are abandoned as at the end of any run.
        context.enter(unsafe { self.fiber().trap.setup_trap_handler(|| ()) });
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
