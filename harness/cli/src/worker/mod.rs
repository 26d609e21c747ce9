//! Running plans in the instrumented program.

mod process;

use std::num::NonZero;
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
    /// How many workers share a batch.
    workers: NonZero<usize>,
    /// Those that are waiting for jobs.
    idle: Vec<Worker>,
}

impl<'a> Native<'a> {
    pub fn new(subject: &'a Subject<'a>, image: &Image, workers: NonZero<usize>) -> Self {
        let setup =
            Setup { libtest: subject.is_libtest(), sites: image.debug_info.table().to_vec() };
        Self { subject, setup: wire::frame(&setup), workers, idle: Vec::new() }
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

/// Takes the outcomes of `count` jobs, or fewer if there is no point in waiting for the rest.
fn collect(
    worker: &mut Worker,
    count: usize,
    deadline: Option<Instant>,
) -> Result<Vec<Outcome>, ExecutorError> {
    let mut outcomes = Vec::with_capacity(count);
    loop {
        let Reply::Outcomes(more) = worker.receive()? else { return Err(out_of_turn()) };
        let out_of_control =
            more.iter().any(|outcome| matches!(outcome.end, End::Uncontrolled { .. }));
        outcomes.extend(more);
        if outcomes.len() >= count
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
        let mut busy = Vec::new();
        for share in jobs.chunks(jobs.len().div_ceil(self.workers.get()).max(1)) {
            let mut worker = self.idle.pop().map_or_else(|| self.start(), Ok)?;
            worker.send(&wire::frame(&share))?;
            busy.push((worker, share.len()));
        }
        let mut outcomes = Vec::with_capacity(jobs.len());
        for (mut worker, count) in busy {
            let share = collect(&mut worker, count, deadline)?;
            let is_whole = share.len() == count;
            outcomes.extend(share);
            if !is_whole {
                // The workers that are still busy end here.
                break;
            }
            self.idle.push(worker);
        }
        Ok(outcomes)
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        let mut worker = self.start()?;
        worker.send(&wire::frame(&std::slice::from_ref(job)))?;
        collect(&mut worker, 1, None)?.pop().ok_or_else(out_of_turn)
    }
}
