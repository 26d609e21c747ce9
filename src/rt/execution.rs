//! The state of a run, which its executor and its virtual threads share, and who goes next.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use racefuzz_core::engine::{ActorId, Op, OpKind, Step};
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Machine, Next, Outcome, Pace, Run, Scope};
use racefuzz_core::symbols::{Site, Statement};
use racefuzz_core::wire::Job;

use super::Caller;
use super::context::{Context, Contexts};
use super::heartbeat::Heartbeat;
use super::ledger::Ledger;
use super::limits::{Limits, Usage};
use super::objects::{self, Objects};
use super::panic_log::{BodyResult, PanicLog};
use super::printing::{PrintFrames, Printing};
use super::sites::{self, Sites};

/// How many accesses a thread may make between two steps. It may be spinning on them.
pub const BUDGET: i32 = 1024;

/// What the root thread of each run does. It catches its own panics.
pub type Body = Arc<dyn Fn() -> BodyResult + Send + Sync>;

/// Puts a failed run into words, with its seed.
type Describe = Box<dyn Fn(&Plan, &Outcome) -> String + Send>;

/// What all runs of one test have in common.
pub struct Setup {
    /// The test.
    pub body: Body,
    /// The name of its root thread.
    pub name: String,
    /// The least size of a thread's stack.
    pub stack_size: usize,
    /// Present if the test is a model.
    pub limits: Option<Limits>,
    /// Whether a run may pass without freeing what it has made.
    pub allows_leaks: bool,
    /// How to tell that a thread is printing.
    pub print_frames: PrintFrames,
    /// The moment that virtual time counts from.
    pub epoch: Instant,
    /// Hears of every step.
    pub heartbeat: Arc<Heartbeat>,
    /// Reports a run when the process is about to abort.
    pub describe: Describe,
}

/// How far a run has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The scheduler picks threads.
    Running,
    /// The run's end is known, and the thread that learned of it is about to suspend.
    Ended,
    /// The run's outcome is taken, and its unfinished threads are being unwound.
    Teardown,
}

/// Whether a run pre-empts threads; see [`stop_exploring`](crate::stop_exploring).
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exploration {
    On,
    Off,
    /// Off for the rest of the run.
    Skipped,
}

/// What the [`Thread`](crate::thread::Thread)s of one virtual thread share.
pub type Handle = Arc<dyn Any + Send + Sync>;

/// What the executor keeps for a virtual thread.
#[derive(Default)]
pub struct VirtualThread {
    /// None while the thread runs, and once it has finished or been given up.
    pub context: Option<Box<Context>>,
    /// What a spawned thread is to do, until it starts.
    pub main: Option<Box<dyn FnOnce()>>,
    /// The name of a spawned thread. The root has the test's.
    pub name: Option<String>,
    pub handle: Option<Handle>,
    pub is_finished: bool,
    /// The message and place of the panic that is to blame if the thread aborts.
    pub crash: Option<Box<(String, Step)>>,
    /// The thread's values of the shims' thread-locals, oldest first.
    pub locals: Vec<Local>,
    /// Whether its latest step was a load or a yield, which release nothing.
    pub has_just_polled: bool,
}

/// One thread's value of one of the shims' thread-locals.
pub struct Local {
    pub key: usize,
    /// None once it is destroyed.
    pub value: Option<Rc<dyn Any>>,
    /// As in `std`, a value without a destructor stays usable to the thread's very end.
    pub has_destructor: bool,
}

/// The state of the current run. Each later run of the test reuses its tables and contexts.
pub struct Execution {
    pub setup: Rc<Setup>,
    pub run: Run,
    pub plan: Plan,
    /// Tells this run from every other in the process.
    pub serial: u64,
    pub phase: Phase,
    /// Why the run cannot go on, unless its root thread has simply ended.
    pub stuck: Option<End>,
    /// How the root thread has ended, once it has.
    pub result: Option<BodyResult>,
    pub running: ActorId,
    /// What is left of the running thread's [`BUDGET`].
    pub budget: i32,
    pub steps: StepCount,
    pub exploration: Exploration,
    /// Present if the test is a model.
    pub usage: Option<Usage>,
    pub threads: Vec<VirtualThread>,
    pub contexts: Contexts,
    pub objects: Objects,
    pub ledger: Ledger,
    pub panics: PanicLog,
    pub sites: Sites,
    /// Present in a run that takes stacks.
    #[cfg(feature = "backtrace")]
    pub stacks: Option<Box<super::stacks::Stacks>>,
    printing: Printing,
    /// See [`Current::once_per_campaign`](super::Current::once_per_campaign).
    pub campaign_value: Option<u64>,
}

impl Execution {
    /// The state for a test's first run, which has no threads yet.
    pub fn new(setup: Rc<Setup>, contexts: Contexts, job: &Job, pace: Pace) -> Self {
        Self {
            run: new_run(job, pace),
            plan: job.plan.clone(),
            serial: objects::unique(),
            phase: Phase::Running,
            stuck: None,
            result: None,
            running: ActorId::ROOT,
            budget: BUDGET,
            steps: StepCount(0),
            exploration: Exploration::On,
            usage: setup.limits.map(Usage::new),
            threads: Vec::new(),
            contexts,
            objects: Objects::default(),
            ledger: Ledger::default(),
            panics: PanicLog::default(),
            sites: Sites::default(),
            #[cfg(feature = "backtrace")]
            stacks: None,
            printing: Printing::new(setup.print_frames),
            campaign_value: None,
            setup,
        }
    }

    /// Makes this the state for a later run.
    pub fn reset(&mut self, job: &Job, pace: Pace) {
        self.run = new_run(job, pace);
        self.plan = job.plan.clone();
        self.serial = objects::unique();
        self.phase = Phase::Running;
        self.result = None;
        self.exploration = Exploration::On;
        self.usage = self.setup.limits.map(Usage::new);
        self.contexts.release();
        self.ledger.clear();
        self.panics = PanicLog::default();
    }

    /// The running thread.
    #[inline]
    pub fn thread(&mut self) -> &mut VirtualThread {
        &mut self.threads[self.running.index()]
    }

    /// The running thread's name.
    pub fn thread_name(&mut self) -> Option<String> {
        match self.running {
            ActorId::ROOT => Some(self.setup.name.clone()),
            _ => self.thread().name.clone(),
        }
    }

    /// The statement that the running thread is at, given where it called a shim.
    #[inline(always)]
    pub fn statement(&mut self, at: Caller) -> Statement {
        let site = self.sites.of(at);
        self.statement_at(site)
    }

    /// The statement that the running thread is at, given its site.
    #[inline(always)]
    pub fn statement_at(&mut self, site: Site) -> Statement {
        #[cfg(feature = "backtrace")]
        if let Some(stacks) = &mut self.stacks {
            return Statement { caller: stacks.take(site), ..sites::statement(site) };
        }
        sites::statement(site)
    }

    /// Whether the running thread should do `op` without letting another go first.
    #[inline(always)]
    pub fn is_uninterruptible(&mut self, op: Op) -> bool {
        self.exploration != Exploration::On && !matches!(op.kind, OpKind::Yield | OpKind::Preempt)
            || self.printing.is_under_way(op.statement.site)
    }

    /// Picks the thread that runs next, or ends the run. True if the running thread must suspend.
    #[inline(never)]
    pub fn schedule(&mut self) -> bool {
        self.budget = BUDGET;
        self.steps.0 += 1;
        match self.run.next(&mut self.steps) {
            Next::Run(next) => {
                let site = self.run.engine.actor(next).pending.statement.site;
                self.setup.heartbeat.beat(self.steps.0, site);
                return std::mem::replace(&mut self.running, next) != next;
            }
            Next::Exited => self.phase = Phase::Ended,
            Next::Stuck(end) => self.end(end),
        }
        true
    }

    /// Ends the run before its root thread has ended.
    pub fn end(&mut self, end: End) {
        (self.phase, self.stuck) = (Phase::Ended, Some(end));
    }

    /// The outcome of the run, which has ended.
    #[inline]
    pub fn conclude(&mut self) -> Outcome {
        let result = self.result.take().unwrap_or(BodyResult::Passed);
        let end = self.stuck.take().unwrap_or_else(|| self.panics.end(result));
        self.run.conclude(end, &self.panics.output)
    }
}

fn new_run(job: &Job, pace: Pace) -> Run {
    let mut run = Run::new(&job.plan, job.observe, pace);
    // The search would go on after a failure that a long delay excuses, and nothing here resets the
    // statics which that has left poisoned or half changed.
    run.engine.allows_long_delays = false;
    run
}

/// How many steps the test's runs have taken. It also stands in for the program's state: the heap
/// cannot be seen from here, so no state is ever known to repeat.
pub struct StepCount(pub u64);

impl Machine for StepCount {
    fn fingerprint(&mut self, _scope: Scope) -> u64 {
        self.0 += 1;
        self.0
    }
}
