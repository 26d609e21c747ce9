//! Taking plans from the command, and answering with outcomes.
//!
//! The server runs on the real main thread's stack, before libc starts the program. It runs the
//! program up to the point from which every run starts, and takes a snapshot there: before its
//! constructors, or for a test when libtest asks for the test's thread.

mod channel;
mod checkpoint;
pub mod debugger;
mod inspector;
mod scheduler;

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int};
use std::mem::discriminant;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::ActorId;
use racefuzz_core::plan::{Plan, Policy, RunConfig};
use racefuzz_core::run::{End, Outcome, Pace, Run};
use racefuzz_core::wire::{CONTROL_VARIABLE, Job, Reply, Setup};

use self::checkpoint::Checkpoint;
use self::scheduler::Scheduler;
use crate::fiber::{Fiber, suspend};
use crate::heap::Heap;
use crate::hooks::has_reached_main;
use crate::kernel::{self, Process};
use crate::sites::Sites;
use crate::slot::Slots;
use crate::snapshot::{self, Loaded};
use crate::state::{self, Interruption, Mode, RunState, Runtime, ThreadRequest, with};
use crate::{loader, sys};

/// The control socket's descriptor, in a process that is reset between runs.
pub const CONTROL: usize = 3;

/// The main thread's stack, as with the usual `ulimit -s`.
const MAIN_STACK: usize = 8 << 20;

/// Outcomes are sent at least this often, so that the command can stop in time. That decides only
/// how they are grouped, never what they are.
const TICKS_PER_REPLY: u64 = 3;

/// Whether this is a child that the program has forked, and so none of the server's business.
static FORKED: AtomicBool = AtomicBool::new(false);

fn first_run() -> RunState {
    let plan = Plan::undirected(0, Policy::RANDOM, RunConfig::default());
    RunState::new(Run::new(&plan, false, Pace::Steady))
}

/// Takes over the heap before the executable's constructors run, if the command is there.
#[ctor::ctor(unsafe)]
fn start_up() {
    // SAFETY: no other thread exists yet, and the name is a C string.
    unsafe {
        if libc::getenv(CONTROL_VARIABLE.as_ptr()).is_null() {
            return;
        }
        // A child that runs this executable again must not think that it is being controlled.
        libc::unsetenv(CONTROL_VARIABLE.as_ptr());
        libc::pthread_atfork(None, None, Some(leave_to_child));
    }
    std::panic::set_hook(Box::new(|panic| sys::die(&panic.to_string())));
    channel::open();
    let setup: Setup = channel::receive();
    let loaded = Loaded::find();
    debugger::start(loaded.own_code.clone());
    loader::set_code(loaded.loader_code);
    let temporary_dir = CString::new(setup.temporary_dir).unwrap_or_default();
    let process = Process::new(temporary_dir, setup.limits);
    state::install(Runtime {
        current: ActorId::ROOT,
        awaits_test: setup.libtest,
        now: first_run(),
        sites: Sites::new(loaded.image, &setup.sites, setup.markers),
        statics: Vec::new(),
        heap: Heap::new(),
        slots: Slots::new(loaded.thread_local_size),
        process,
    });
}

/// Tells the command that the program cannot be run, and why.
fn refuse(reason: String) -> ! {
    channel::send(&Reply::Refused(reason));
    sys::exit(0)
}

/// Gives up control, in a child that the program has forked.
pub extern "C" fn leave_to_child() {
    FORKED.store(true, Relaxed);
    Mode::Outside.enter();
    with(|runtime| runtime.process.leave_to_child());
}

/// Whether this is a child that the program has forked.
pub fn is_forked() -> bool {
    FORKED.load(Relaxed)
}

/// Called when a thread is asked for. Before libtest has begun, it would outlive the snapshot.
pub fn refuse_early_thread() {
    let is_early = match Mode::now() {
        Mode::Outside => !is_forked(),
        Mode::Harness => !has_reached_main(),
        Mode::Passive | Mode::Program => false,
    };
    if is_early {
        refuse("it starts a thread before `main`, from a constructor".into());
    }
}

/// Stops the main fiber for the snapshot. It returns once in each run.
pub fn reach_snapshot(test: Option<ThreadRequest>) {
    // Switching fibers pushes a few registers.
    let in_use = sys::stack_pointer() - 256;
    with(|runtime| runtime.now.interrupt(Interruption::Snapshot(in_use, test)));
    suspend();
}

/// Serves the command. `start` runs the executable's constructors and its `main`, and then exits.
pub fn serve(start: impl FnOnce() -> c_int + 'static) -> ! {
    let loaded = Loaded::find();
    let mut scheduler = Scheduler::new();
    with(|runtime| runtime.statics.clone_from(&loaded.statics));
    boot(&loaded, start).unwrap_or_else(|reason| refuse(reason));
    let checkpoint = match scheduler.drive() {
        Interruption::Snapshot(in_use, test) => {
            with(|runtime| Checkpoint::take(runtime, in_use, test))
        }
        Interruption::Isolated(_) => sys::die("a run has moved before any has begun"),
        Interruption::End(end) => Err(with(|runtime| {
            let said = String::from_utf8_lossy(runtime.process.verdict.kept()).into_owned();
            format!("it ended before its test began: {end:?}\n{}", said.trim())
        })),
    };
    let checkpoint = checkpoint.unwrap_or_else(|reason| refuse(reason));
    channel::send(&Reply::Ready);
    loop {
        let jobs: Vec<Job> = channel::receive();
        let (mut outcomes, mut replied) = (Vec::with_capacity(jobs.len()), kernel::ticks());
        for (index, job) in jobs.iter().enumerate() {
            outcomes.push(execute(&checkpoint, &mut scheduler, job));
            if index + 1 == jobs.len() || kernel::ticks() - replied >= TICKS_PER_REPLY {
                channel::send(&Reply::Outcomes(std::mem::take(&mut outcomes)));
                replied = kernel::ticks();
            }
        }
    }
}

/// Makes the fiber that runs the program.
fn boot(loaded: &Loaded, start: impl FnOnce() -> c_int + 'static) -> Result<(), String> {
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    // SAFETY: `environ` is such a list, and no other thread exists.
    unsafe { environ = snapshot::copy_to_heap(environ) };
    kernel::take_over(loaded.own_code.clone())?;
    with(|runtime| {
        let is_harness = runtime.awaits_test;
        let lease = runtime.slots.lend(MAIN_STACK).ok_or("cannot start a thread")?;
        let (mut fiber, context) = Fiber::new(lease, move || {
            if !is_harness {
                reach_snapshot(None);
            }
            start();
        });
        fiber.is_harness = is_harness;
        runtime.add_fiber((fiber, context));
        Ok(())
    })
}

fn execute(checkpoint: &Checkpoint, scheduler: &mut Scheduler, job: &Job) -> Outcome {
    let mut run_at = |pace, with_context| run(checkpoint, scheduler, job, pace, with_context);
    // A debugger sees one run only, and that is of a finding.
    if debugger::is_present() {
        return run_at(Pace::Steady, true);
    }
    let Ok(outcome) =
        Pace::settle(&job.plan, |pace| Ok::<_, Infallible>(run_at(pace, job.observe)));
    let is_reported = match &outcome.end {
        End::Passed | End::Uncontrolled { .. } | End::Remote { .. } => false,
        End::CutShort(spinners) => !spinners.is_empty(),
        _ => true,
    };
    if job.observe || !is_reported {
        return outcome;
    }
    // A report needs calling context, so the rare run that goes wrong is made again with it.
    let again = run_at(Pace::Steady, true);
    let repeats = again.schedule_hash == outcome.schedule_hash
        && discriminant(&again.end) == discriminant(&outcome.end);
    if repeats { again } else { outcome }
}

fn run(
    checkpoint: &Checkpoint,
    scheduler: &mut Scheduler,
    job: &Job,
    pace: Pace,
    with_context: bool,
) -> Outcome {
    if with(|runtime| runtime.process.needs_fork())
        && let Some(child) = kernel::fork_run()
    {
        return child.outcome();
    }
    with(|runtime| {
        checkpoint.restore(runtime, Run::new(&job.plan, job.observe, pace));
        if job.plan.logged {
            runtime.now.run.inspect_with(inspector::new());
        }
        runtime.sites.set_watched(&job.plan, true);
        runtime.sites.needs_context = with_context;
        runtime.sites.hear_markers(with_context || runtime.now.run.is_exhaustive());
    });
    let interruption = scheduler.drive();
    with(|runtime| runtime.sites.set_watched(&job.plan, false));
    match interruption {
        Interruption::End(end) => conclude(end),
        Interruption::Isolated(child) => {
            // A pipe ends only once every process has closed it.
            with(|runtime| runtime.process.hand_over());
            child.outcome()
        }
        Interruption::Snapshot(..) => sys::die("a second snapshot was asked for"),
    }
}

fn conclude(end: End) -> Outcome {
    let outcome = with(|runtime| {
        let mut outcome = runtime.now.run.conclude(end, runtime.process.output.kept());
        outcome.side_effects = runtime.process.side_effects;
        if let Some(trace) = &mut outcome.trace {
            trace.load_address = runtime.sites.base as u64;
        }
        // An idle worker must not hold a port or a lock that a replay needs.
        runtime.process.release();
        outcome
    });
    if kernel::is_isolated() { kernel::hand_back(&outcome) } else { outcome }
}
