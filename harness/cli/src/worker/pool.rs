//! The workers of one test, and the rule that keeps them from each other.
//!
//! Runs that act outside their process could collide there, over a file or a port, and fail for
//! that alone. So once a run has had side effects, its test has one worker at a time.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, RwLock};
use std::time::Instant;

use racefuzz_campaign::ExecutorError;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::wire::{self, Job, Reply, Setup};

use super::process::{Fault, Worker};
use super::{Limits, Native};
use crate::locks::{lock, unpoisoned};
use crate::subjects::{Image, Subject};

type Outcomes = Result<Vec<Outcome>, ExecutorError>;

/// The workers of one test or program. Any number of threads can use it, each through a [`Native`].
pub struct Pool<'a> {
    subject: &'a Subject<'a>,
    image: &'a Image,
    limits: Limits,
    /// Those that are waiting for jobs.
    idle: Mutex<Vec<Worker>>,
    /// Shared by runs that may overlap, and held alone by all others.
    floor: RwLock<()>,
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
            floor: RwLock::default(),
            has_run: false.into(),
            has_side_effects: false.into(),
            suspects: 0.into(),
            deaths: Mutex::default(),
        }
    }

    /// An executor that gives up a batch with a deadline at `cutoff`, even in the middle of a run.
    pub fn executor(&self, cutoff: Option<Instant>) -> Native<'_> {
        Native { pool: self, cutoff }
    }

    /// Whether its runs are known to need the world to themselves.
    pub fn has_side_effects(&self) -> bool {
        self.has_side_effects.load(SeqCst)
    }

    /// Ends the idle workers.
    pub fn dismiss(&self) {
        lock(&self.idle).clear();
    }

    /// A sentence about the workers that have died, if any has.
    pub fn deaths(&self) -> Option<String> {
        let (count, cause) = &*lock(&self.deaths);
        let workers = if *count == 1 { "a worker".into() } else { format!("{count} workers") };
        (*count > 0).then(|| format!("`{}` lost {workers}: {cause}", self.subject.name))
    }

    pub(super) fn run(&self, jobs: &[Job], times: Times) -> Outcomes {
        {
            let _shared = unpoisoned(self.floor.read());
            if self.has_run.load(SeqCst) && !self.has_side_effects() {
                let outcomes = self.run_some(jobs, times);
                // Otherwise they may have met another's side effects, and are made again.
                if !self.has_side_effects() {
                    return outcomes;
                }
            }
        }
        let _alone = unpoisoned(self.floor.write());
        // The others would only take memory.
        lock(&self.idle).truncate(1);
        self.run_some(jobs, times)
    }

    pub(super) fn run_afresh(&self, job: &Job) -> Result<Outcome, ExecutorError> {
        let _alone = unpoisoned(self.floor.write());
        let outcome = self.with_second_chance(|| {
            let mut outcomes = Vec::new();
            collect(
                &mut self.start()?,
                std::slice::from_ref(job),
                Times::default(),
                &mut outcomes,
            )?;
            outcomes.pop().ok_or_else(out_of_turn)
        })?;
        self.has_side_effects.fetch_or(outcome.side_effects, SeqCst);
        Ok(outcome)
    }

    /// Runs the first of `jobs`, and as many more as go well.
    fn run_some(&self, jobs: &[Job], times: Times) -> Outcomes {
        let is_suspect = self.suspects.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
        let jobs = if is_suspect.is_ok() { &jobs[..1] } else { jobs };
        let idle = lock(&self.idle).pop();
        let mut worker = idle.map_or_else(|| self.with_second_chance(|| self.start()), Ok)?;
        let mut outcomes = Vec::with_capacity(jobs.len());
        let collected = collect(&mut worker, jobs, times, &mut outcomes);
        self.has_side_effects.fetch_or(outcomes.iter().any(|run| run.side_effects), SeqCst);
        self.has_run.fetch_or(!outcomes.is_empty(), SeqCst);
        if let Ok(true) = collected {
            lock(&self.idle).push(worker);
        } else {
            drop(worker);
        }
        match collected {
            Ok(_) => Ok(outcomes),
            Err(Fault::Late) => Err(ExecutorError::Late(outcomes)),
            Err(Fault::Died(cause)) => {
                self.mourn(&cause);
                if jobs.len() == 1 {
                    return Err(ExecutorError::Lost(cause));
                }
                // Outcomes come in groups, so any of the unanswered jobs may be to blame.
                self.suspects.fetch_add(jobs.len() - outcomes.len(), SeqCst);
                if outcomes.is_empty() { self.run_some(&jobs[..1], times) } else { Ok(outcomes) }
            }
            Err(fault) => Err(fault.into()),
        }
    }

    /// Does what the search cannot go on without, once more if a worker dies over it.
    fn with_second_chance<T>(&self, work: impl Fn() -> Result<T, Fault>) -> Result<T, Fault> {
        let first = work();
        let Err(Fault::Died(cause)) = &first else { return first };
        work().inspect(|_| self.mourn(cause))
    }

    fn mourn(&self, cause: &str) {
        let mut deaths = lock(&self.deaths);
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
            temporary_dir: temporary_dir.as_os_str().as_bytes().to_vec(),
            limits: self.limits.into(),
        })
    }

    fn start(&self) -> Result<Worker, Fault> {
        // A runner opens the executable later than it is started itself.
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
            Reply::Outcomes(_) => Err(out_of_turn()),
        }
    }
}

/// When to stop waiting for a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Times {
    /// From then on, after any run.
    pub deadline: Option<Instant>,
    /// Then, at once.
    pub cutoff: Option<Instant>,
}

fn out_of_turn() -> Fault {
    Fault::Broken("the runtime answered out of turn".into())
}

/// Gathers the outcomes of `jobs`, or fewer if there is no point in waiting for the rest. Says
/// whether the worker is fit for more.
fn collect(
    worker: &mut Worker,
    jobs: &[Job],
    Times { deadline, cutoff }: Times,
    outcomes: &mut Vec<Outcome>,
) -> Result<bool, Fault> {
    worker.send(&wire::frame(&jobs))?;
    loop {
        let Reply::Outcomes(more) = worker.receive(cutoff)? else { return Err(out_of_turn()) };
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
