//! The workers of one test, and the rule that keeps them from each other.
//!
//! Runs that act outside their process could collide there, over a file or a port, and fail for
//! that alone. So once a run has had side effects, its test has one worker at a time.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::slice;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use racefuzz_campaign::{Executor, ExecutorError};
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::wire::{self, Job, Reply, Setup};

use super::Limits;
use super::process::{Fault, Worker};
use crate::subjects::{Image, Subject};

type Outcomes = Result<Vec<Outcome>, ExecutorError>;

/// The workers of one test or program. Any number of threads can use it, each through an executor.
pub struct Pool<'a> {
    subject: &'a Subject<'a>,
    image: &'a Image,
    limits: Limits,
    /// The workers that are waiting for jobs.
    idle: Mutex<Vec<Worker>>,
    /// Runs that may overlap hold this lock shared, and all others hold it exclusively.
    exclusion: RwLock<()>,
    has_run: AtomicBool,
    has_side_effects: AtomicBool,
    /// How many jobs are yet to go one by one, since one of them may have ended a worker.
    suspects: AtomicUsize,
    /// How many workers have died, and why the latest did.
    deaths: Mutex<(u64, String)>,
}

impl<'a> Pool<'a> {
    /// A pool that has no worker yet.
    pub fn new(subject: &'a Subject<'a>, image: &'a Image, limits: Limits) -> Self {
        Self {
            subject,
            image,
            limits,
            idle: Mutex::default(),
            exclusion: RwLock::default(),
            has_run: false.into(),
            has_side_effects: false.into(),
            suspects: 0.into(),
            deaths: Mutex::default(),
        }
    }

    /// An executor that gives up a batch with a deadline at `cutoff`, even in the middle of a run.
    pub fn executor(&self, cutoff: Option<Instant>) -> impl Executor {
        PoolExecutor { pool: self, cutoff }
    }

    /// Whether a run has acted outside its process, so that runs must not overlap any more.
    pub fn has_side_effects(&self) -> bool {
        self.has_side_effects.load(SeqCst)
    }

    /// Ends the idle workers.
    pub fn dismiss(&self) {
        self.idle.lock().clear();
    }

    /// A sentence about the workers that have died, if any has.
    pub fn deaths(&self) -> Option<String> {
        let (count, cause) = &*self.deaths.lock();
        let workers = if *count == 1 { "a worker".into() } else { format!("{count} workers") };
        (*count > 0).then(|| format!("`{}` lost {workers}: {cause}", self.subject.name))
    }

    fn run(&self, jobs: &[Job], deadlines: Deadlines) -> Outcomes {
        {
            let _shared = self.exclusion.read();
            if self.has_run.load(SeqCst) && !self.has_side_effects() {
                let outcomes = self.run_some(jobs, deadlines);
                // If side effects have shown meanwhile, they may have disturbed these runs. Repeat
                // them.
                if !self.has_side_effects() {
                    return outcomes;
                }
            }
        }
        let _exclusive = self.exclusion.write();
        // Only one worker is used from here on, so the others would only take memory.
        self.idle.lock().truncate(1);
        self.run_some(jobs, deadlines)
    }

    fn run_afresh(&self, job: &Job) -> Result<Outcome, ExecutorError> {
        let _exclusive = self.exclusion.write();
        let outcome = self.with_retry(|| {
            let mut outcomes = Vec::new();
            collect(&mut self.start()?, slice::from_ref(job), Deadlines::default(), &mut outcomes)?;
            outcomes.pop().ok_or_else(unexpected_reply)
        })?;
        self.has_side_effects.fetch_or(outcome.side_effects, SeqCst);
        Ok(outcome)
    }

    /// Runs the first of `jobs`, and as many more as go well.
    fn run_some(&self, jobs: &[Job], deadlines: Deadlines) -> Outcomes {
        let is_suspect = self.suspects.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
        let jobs = if is_suspect.is_ok() { &jobs[..1] } else { jobs };
        let idle = self.idle.lock().pop();
        let mut worker = idle.map_or_else(|| self.with_retry(|| self.start()), Ok)?;
        let mut outcomes = Vec::with_capacity(jobs.len());
        let collected = collect(&mut worker, jobs, deadlines, &mut outcomes);
        self.has_side_effects.fetch_or(outcomes.iter().any(|run| run.side_effects), SeqCst);
        self.has_run.fetch_or(!outcomes.is_empty(), SeqCst);
        if let Ok(true) = collected {
            self.idle.lock().push(worker);
        } else {
            drop(worker);
        }
        match collected {
            Ok(_) => Ok(outcomes),
            Err(Fault::Late) => Err(ExecutorError::Late(outcomes)),
            Err(Fault::Died(cause)) => {
                self.record_death(&cause);
                if jobs.len() == 1 {
                    return Err(ExecutorError::Lost(cause));
                }
                // Outcomes come in groups, so any of the unanswered jobs may be to blame.
                self.suspects.fetch_add(jobs.len() - outcomes.len(), SeqCst);
                if outcomes.is_empty() {
                    self.run_some(&jobs[..1], deadlines)
                } else {
                    Ok(outcomes)
                }
            }
            Err(fault) => Err(fault.into()),
        }
    }

    /// Does `work`, which the search cannot go on without, and retries it once if a worker dies.
    fn with_retry<T>(&self, work: impl Fn() -> Result<T, Fault>) -> Result<T, Fault> {
        let first = work();
        let Err(Fault::Died(cause)) = &first else { return first };
        work().inspect(|_| self.record_death(cause))
    }

    fn record_death(&self, cause: &str) {
        let mut deaths = self.deaths.lock();
        *deaths = (deaths.0 + 1, cause.into());
    }

    /// The command that starts a worker, for a debugger that takes this pool's place.
    pub(super) fn command(&self) -> Command {
        self.subject.artifact.pin.with_path(|path| self.subject.command_for_debugger(path))
    }

    /// The first message to a worker.
    pub(super) fn setup(&self, temporary_dir: &Path) -> Vec<u8> {
        wire::frame(&Setup {
            libtest: self.subject.is_libtest(),
            sites: self.image.debug_info.table().to_vec(),
            markers: self.image.debug_info.markers().to_vec(),
            fences: self.image.debug_info.fences().to_vec(),
            temporary_dir: temporary_dir.as_os_str().as_bytes().to_vec(),
            limits: self.limits.into(),
        })
    }

    fn start(&self) -> Result<Worker, Fault> {
        // The pin must cover the whole start-up, since a runner opens the executable late.
        let artifact = self.subject.artifact;
        match (artifact.pin.with_path(|path| self.start_from(path)), artifact.runner.first()) {
            (Err(Fault::Died(cause)), Some(runner)) => Err(Fault::Died(format!(
                "{cause}; does cargo's runner, `{runner}`, pass on its input and its environment?"
            ))),
            (started, _) => started,
        }
    }

    fn start_from(&self, executable: &Path) -> Result<Worker, Fault> {
        let mut worker = Worker::spawn(self.subject.command(executable), self.limits)?;
        // The worker loads meanwhile.
        worker.send(&self.setup(worker.temporary_dir()))?;
        match worker.receive(None)? {
            Reply::Ready => Ok(worker),
            Reply::Refused(reason) => Err(Fault::Broken(reason)),
            Reply::Outcomes(_) => Err(unexpected_reply()),
        }
    }
}

/// One thread's access to the workers of a [`Pool`]. It keeps at most one of them busy.
struct PoolExecutor<'a> {
    pool: &'a Pool<'a>,
    cutoff: Option<Instant>,
}

impl Executor for PoolExecutor<'_> {
    fn execute(&mut self, jobs: &[Job], deadline: Option<Instant>) -> Outcomes {
        self.pool.run(jobs, Deadlines { deadline, cutoff: deadline.and(self.cutoff) })
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        self.pool.run_afresh(job)
    }

    fn is_native(&self) -> bool {
        true
    }
}

impl From<Fault> for ExecutorError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Interrupted => Self::Interrupted,
            Fault::Late => Self::Late(Vec::new()),
            Fault::Died(reason) | Fault::Broken(reason) => Self::Failed(reason),
        }
    }
}

/// When to stop making runs.
#[derive(Clone, Copy, Default)]
pub struct Deadlines {
    /// After this, no further run is waited for.
    pub deadline: Option<Instant>,
    /// A run that is still under way at this time is cut short.
    pub cutoff: Option<Instant>,
}

fn unexpected_reply() -> Fault {
    Fault::Broken("the runtime answered out of turn".into())
}

/// Gathers the outcomes of `jobs`, or fewer if there is no point in waiting for the rest. Says
/// whether the worker is fit for more.
fn collect(
    worker: &mut Worker,
    jobs: &[Job],
    Deadlines { deadline, cutoff }: Deadlines,
    outcomes: &mut Vec<Outcome>,
) -> Result<bool, Fault> {
    worker.send(&wire::frame(&jobs))?;
    loop {
        let Reply::Outcomes(more) = worker.receive(cutoff)? else { return Err(unexpected_reply()) };
        let out_of_control = more.iter().any(|run| matches!(run.end, End::Uncontrolled { .. }));
        outcomes.extend(more);
        if out_of_control || outcomes.len() >= jobs.len() {
            return Ok(!out_of_control);
        }
        if deadline.is_some_and(|at| Instant::now() >= at) {
            return Ok(false);
        }
    }
}
