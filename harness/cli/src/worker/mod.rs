//! Running plans in the instrumented program.

pub mod debugger;
mod memory;
mod pool;
mod process;

use std::time::Instant;

use clap::value_parser;
use racefuzz::campaign::{Executor, ExecutorError};
use racefuzz::run::Outcome;
use racefuzz::wire::Job;

pub use self::pool::Pool;
use self::pool::Times;
use self::process::Fault;

/// What a worker is allowed.
#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct Limits {
    /// Cut a run short when its process holds this much memory
    #[arg(long, value_name = "MIB", default_value_t = 4096, value_parser = value_parser!(u64).range(1..))]
    max_memory: u64,
    /// Let tests connect to other machines, in every one of their runs
    #[arg(long)]
    allow_network: bool,
}

/// One thread's way to the workers of a [`Pool`]. It keeps at most one of them busy.
pub struct Native<'a> {
    pool: &'a Pool<'a>,
    cutoff: Option<Instant>,
}

impl Executor for Native<'_> {
    fn execute(
        &mut self,
        jobs: &[Job],
        deadline: Option<Instant>,
    ) -> Result<Vec<Outcome>, ExecutorError> {
        self.pool.run(jobs, Times { deadline, cutoff: deadline.and(self.cutoff) })
    }

    fn execute_afresh(&mut self, job: &Job) -> Result<Outcome, ExecutorError> {
        self.pool.run_afresh(job)
    }

    fn lets_the_world_in(&self) -> bool {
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
