//! Running plans in the instrumented program.

mod process;

use std::time::Instant;

use racefuzz::campaign::{Executor, ExecutorError};
use racefuzz::run::{End, Outcome};
use racefuzz::wire::{self, Job, Reply, Setup};

use self::process::Worker;
use crate::subjects::{Image, Subject};

/// The executor for one test or program.
pub struct Native<'a> {
    subject: &'a Subject<'a>,
    /// The first message to each worker.
    setup: Vec<u8>,
    /// A worker that is waiting for jobs.
    idle: Option<Worker>,
}

impl<'a> Native<'a> {
    pub fn new(subject: &'a Subject<'a>, image: &Image) -> Self {
        let setup =
            Setup { libtest: subject.is_libtest(), sites: image.debug_info.table().to_vec() };
        Self { subject, setup: wire::frame(&setup), idle: None }
    }

    fn start(&self) -> Result<Worker, ExecutorError> {
        let mut worker = Worker::spawn(self.subject.command())?;
        worker.send(&self.setup)?;
        match worker.receive()? {
            Reply::Ready => Ok(worker),
            Reply::Refused(reason) => Err(ExecutorError::Failed(reason)),
            Reply::Outcomes(_) => Err(out_of_turn()),
        }
    }
}

fn out_of_turn() -> ExecutorError {
    ExecutorError::Failed("the runtime answered out of turn".into())
}

/// Has `worker` run `jobs`, until they are done or there is no point in waiting for the rest.
fn collect(
    worker: &mut Worker,
    jobs: &[Job],
    deadline: Option<Instant>,
) -> Result<Vec<Outcome>, ExecutorError> {
    worker.send(&wire::frame(&jobs))?;
    let mut outcomes = Vec::with_capacity(jobs.len());
    loop {
        let Reply::Outcomes(more) = worker.receive()? else { return Err(out_of_turn()) };
        let out_of_control =
            more.iter().any(|outcome| matches!(outcome.end, End::Uncontrolled { .. }));
        outcomes.extend(more);
        if outcomes.len() >= jobs.len()
            || out_of_control
            || deadline.is_some_and(|at| Instant::now() >= at)
        {
            return Ok(outcomes);
        }
    }
}

impl Executor for Native<'_> {
    fn execute(
        &mut self,
        jobs: &[Job],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>, ExecutorError> {
        let mut worker = match self.idle.take() {
            Some(worker) => worker,
            None => self.start()?,
        };
        let outcomes = collect(&mut worker, jobs, deadline)?;
        self.idle = (outcomes.len() == jobs.len()).then_some(worker);
        Ok(outcomes)
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        collect(&mut self.start()?, std::slice::from_ref(job), None)?.pop().ok_or_else(out_of_turn)
    }
}
