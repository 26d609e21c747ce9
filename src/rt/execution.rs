//! The state of a run, which its executor and its virtual threads share.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use racefuzz_core::engine::{ActorId, Step};
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Machine, Next, Pace, Run, Scope};
use racefuzz_core::wire::Job;

use super::context::{Context, Contexts};
use super::leaks::Ledger;
use super::limits::Limits;
use super::objects::{self, Objects};
use super::panics::Panics;
use super::printing::Printing;
use super::runner::{Describe, Pulse, Runner, Verdict};
use super::sites::Sites;
use super::threads;

/// How many accesses a thread may make between two steps. It may be spinning on them.
pub const BUDGET: i32 = 1024;

type Home = RefCell<Option<Box<Execution>>>;

/// Empties the home when its OS thread ends. The two words of the home itself are leaked.
struct Tenant(&'static Home);

impl Drop for Tenant {
    fn drop(&mut self) {
        // Only a panic of the executor leaves threads behind, and their stacks may be borrowed from.
        std::mem::forget(self.0.take().filter(|execution| !execution.threads.is_empty()));
    }
}

thread_local! {
    static TENANT: Tenant = Tenant(Box::leak(Box::default()));
    /// The tenant's home again. A plain reference without a destructor is reached in one load, and
    /// each step comes here several times.
    static HOME: Cell<Option<&'static Home>> = const { Cell::new(None) };
}

/// The way to an executor's state, for one of its hosts.
pub struct StateRef(&'static Home);

// SAFETY: an executor and its hosts run one at a time, and pass the turn under a lock. What the
// state holds for a virtual thread is used and dropped only by that thread, unless it is `Send`.
unsafe impl Send for StateRef {}

impl StateRef {
    /// To the caller's state.
    pub fn new() -> Self {
        Self(HOME.get().expect("a run has begun"))
    }

    /// Gives it to the calling host.
    pub fn install(self) {
        HOME.set(Some(self.0));
    }

    /// A positive number that no other executor has.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }
}

/// Lends the state to `f`, which must neither switch threads nor run the program's code.
#[inline(always)]
pub fn with<R>(f: impl FnOnce(&mut Execution) -> R) -> R {
    let mut home = HOME.get().expect("a run has begun").borrow_mut();
    f(home.as_mut().expect("a run has begun"))
}

/// The same for the panic hook, which may interrupt a loan.
pub fn try_with<R>(f: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    Some(f(HOME.get()?.try_borrow_mut().ok()?.as_mut()?))
}

/// Sets the stage for `job`. The tables and contexts of this OS thread's last run are used again.
pub fn begin(runner: &Runner, job: &Job, pace: Pace) {
    let (mut run, plan) = (Run::new(&job.plan, job.observe, pace), job.plan.clone());
    run.note_names_by_first_use();
    let home = TENANT.with(|tenant| tenant.0);
    HOME.set(Some(home));
    match &mut *home.borrow_mut() {
        Some(execution) => execution.reset(run, plan),
        empty => *empty = Some(Box::new(Execution::new(runner, run, plan))),
    }
}

/// How far a run has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The strategy picks threads.
    Running,
    /// Its end is known, and the thread that learned of it is on its way out.
    Ended,
    /// Its outcome is taken, and unfinished threads are being unwound.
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

/// The shims' own record of a thread.
pub type Handle = Arc<dyn Any + Send + Sync>;

/// What the executor keeps for a virtual thread.
#[derive(Default)]
pub struct VirtualThread {
    /// None while it runs, and once it has finished or been given up.
    pub context: Option<Box<Context>>,
    /// What it is to do, until it starts.
    pub main: Option<Box<dyn FnOnce()>>,
    pub name: Option<String>,
    pub handle: Option<Handle>,
    pub is_finished: bool,
    /// Its share of [`Execution::branches`] since it last yielded.
    pub branches_in_lap: usize,
    /// The message and place of the panic that is to blame if it aborts.
    pub crash: Option<(String, Step)>,
    /// Its values of the shims' thread-locals, oldest first.
    pub locals: Vec<Local>,
    /// Whether its latest step was a load or a yield, which release nothing.
    pub has_just_looked: bool,
}

/// One thread's value of one of the shims' thread-locals.
pub struct Local {
    pub key: usize,
    /// None once it is destroyed.
    pub value: Option<Rc<dyn Any>>,
    /// As in `std`, a value without one stays usable to the thread's very end.
    pub has_destructor: bool,
}

pub struct Execution {
    pub run: Run,
    pub plan: Plan,
    /// Tells this run from every other in the process.
    pub serial: u64,
    pub phase: Phase,
    /// Why the run cannot go on, unless its root thread has simply ended.
    pub stuck: Option<End>,
    /// What the root thread came to.
    pub verdict: Option<Verdict>,
    pub running: ActorId,
    /// What is left of the running thread's [`BUDGET`].
    pub budget: i32,
    pub threads: Vec<VirtualThread>,
    pub objects: Objects,
    pub panics: Panics,
    pub sites: Sites,
    pub printing: Printing,
    pub contexts: Contexts,
    /// See [`Current::once_per_campaign`](super::Current::once_per_campaign).
    pub campaign_value: Option<u64>,
    /// The moment that virtual time counts from.
    pub epoch: Instant,
    pub pulse: Arc<Pulse>,
    pub describe: Describe,
    pub ledger: Ledger,
    pub exploration: Exploration,
    pub limits: Option<Limits>,
    /// What counts against [`Limits::branches`].
    pub branches: usize,
    pub turns: Turns,
}

impl Execution {
    fn new(runner: &Runner, run: Run, plan: Plan) -> Self {
        Self {
            run,
            plan,
            serial: objects::unique(),
            phase: Phase::Running,
            stuck: None,
            verdict: None,
            running: ActorId::ROOT,
            budget: BUDGET,
            threads: Vec::new(),
            objects: Objects::default(),
            panics: Panics::default(),
            sites: Sites::default(),
            printing: Printing::new(runner.print_frames),
            contexts: Contexts::new(runner.stack_size, threads::live),
            campaign_value: None,
            epoch: runner.epoch,
            pulse: Arc::clone(&runner.pulse),
            describe: Arc::clone(&runner.describe),
            ledger: Ledger::default(),
            exploration: Exploration::On,
            limits: runner.limits,
            branches: 0,
            turns: Turns(0),
        }
    }

    fn reset(&mut self, run: Run, plan: Plan) {
        self.run = run;
        self.plan = plan;
        self.serial = objects::unique();
        self.phase = Phase::Running;
        self.verdict = None;
        self.panics = Panics::default();
        self.contexts.release();
        self.ledger.clear();
        self.exploration = Exploration::On;
        self.branches = 0;
    }

    /// The running thread.
    pub fn thread(&mut self) -> &mut VirtualThread {
        &mut self.threads[self.running.index()]
    }

    /// Picks the thread that runs next, or ends the run. True if the running thread must suspend.
    #[inline(never)]
    pub fn pass_turn(&mut self) -> bool {
        self.budget = BUDGET;
        self.turns.0 += 1;
        match self.run.next(&mut self.turns) {
            Next::Run(next) => {
                let site = self.run.engine.actor(next).pending.statement.site;
                self.pulse.beat(self.turns.0, site);
                return std::mem::replace(&mut self.running, next) != next;
            }
            Next::Exited => self.phase = Phase::Ended,
            Next::Stuck(end) => self.end(end),
        }
        true
    }

    /// Ends the run before its root thread has.
    pub fn end(&mut self, end: End) {
        (self.phase, self.stuck) = (Phase::Ended, Some(end));
    }
}

/// A count in place of the program's state. The heap cannot be seen from here, so no state is ever
/// known to repeat.
pub struct Turns(pub u64);

impl Machine for Turns {
    fn fingerprint(&mut self, _scope: Scope) -> u64 {
        self.0 += 1;
        self.0
    }
}
