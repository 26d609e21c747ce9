//! The limits of a [model](crate::model::Builder) on the threads and branches of one run.

use racefuzz_core::engine::{Actor, Op, OpKind};
use racefuzz_core::run::End;

use super::execution::Execution;

/// What a run of a model may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Threads in all, the root included.
    pub threads: usize,
    /// Atomic accesses, requests for locks, and yields.
    pub branches: usize,
}

impl Execution {
    /// Counts a step of the running thread. True if that ends the run.
    ///
    /// loom lets a waiting loop go round once for each step of another thread, and a search here many
    /// times. So a lap does not count if it ends in a yield or changes nothing, while another thread
    /// could still end the wait.
    #[cold]
    pub fn exceeds_branches(&mut self, limits: Limits, op: Op) -> bool {
        if !(op.kind.is_atomic() || op.kind.is_request() || op.kind == OpKind::Yield) {
            return false;
        }
        self.branches += 1;
        self.thread().branches_in_lap += 1;
        let (engine, running) = (&self.run.engine, self.running);
        if op.kind == OpKind::Yield || engine.actor(running).is_spinning() {
            let can_go_on =
                |it: &&Actor| !it.finished && it.block.is_none_or(|it| it.deadline.is_some());
            let waits = engine.actors().iter().filter(can_go_on).nth(1).is_some();
            let lap = std::mem::take(&mut self.thread().branches_in_lap);
            self.branches -= if waits { lap } else { 0 };
        }
        let exceeds = self.branches > limits.branches;
        if exceeds {
            let what = format!(
                "exceeds the maximum number of branches, {}; it may be spinning for ever, and if \
                 not, raise `max_branches` or `LOOM_MAX_BRANCHES`",
                limits.branches
            );
            self.end(End::Uncontrolled { what, at: (running, op) });
        }
        exceeds
    }

    /// Whether the running thread ends the run by doing the spawn `op`.
    pub fn exceeds_threads(&mut self, limits: Limits, op: Op) -> bool {
        let exceeds = self.threads.len() >= limits.threads;
        if exceeds {
            let what = format!("starts a thread beyond `max_threads`, which is {}", limits.threads);
            self.end(End::Uncontrolled { what, at: (self.running, op) });
        }
        exceeds
    }
}
