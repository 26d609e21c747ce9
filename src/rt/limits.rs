//! The limits of a [model](crate::model::Builder) on the threads and branches of one run.

use racefuzz_core::engine::{Actor, Engine, OpKind, Step};
use racefuzz_core::run::End;

/// What a run of a model may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Threads in all, the root included.
    pub threads: usize,
    /// Atomic accesses, requests for locks, and yields.
    pub branches: usize,
}

/// What a run of a model has used.
pub struct Usage {
    limits: Limits,
    branches: usize,
    /// Each thread's share of `branches` since it last yielded.
    in_iteration: Vec<usize>,
}

impl Usage {
    pub fn new(limits: Limits) -> Self {
        Self { limits, branches: 0, in_iteration: Vec::new() }
    }

    /// Counts a step, and gives the end of the run if that is one too many.
    ///
    /// loom lets a waiting loop go round once for each step of another thread, and a search here many
    /// times. An iteration therefore does not count if it ends in a yield or changes nothing, while
    /// another thread could still end the wait.
    #[cold]
    pub fn count_step(&mut self, engine: &Engine, at @ (actor, op): Step) -> Option<End> {
        if !(op.kind.is_atomic() || op.kind.is_request() || op.kind == OpKind::Yield) {
            return None;
        }
        self.in_iteration.resize(engine.actors().len(), 0);
        self.in_iteration[actor.index()] += 1;
        self.branches += 1;
        if op.kind == OpKind::Yield || engine.actor(actor).is_spinning() {
            let can_go_on =
                |it: &&Actor| !it.finished && it.block.is_none_or(|it| it.deadline.is_some());
            let waits = engine.actors().iter().filter(can_go_on).nth(1).is_some();
            let iteration = std::mem::take(&mut self.in_iteration[actor.index()]);
            self.branches -= if waits { iteration } else { 0 };
        }
        let most = self.limits.branches;
        (self.branches > most).then(|| {
            let what = format!(
                "exceeds the maximum number of branches, {most}; it may be spinning for ever, and if \
                 not, raise `max_branches` or `LOOM_MAX_BRANCHES`"
            );
            End::Uncontrolled { what, at }
        })
    }

    /// The end of the run, if the spawn `at` would start one thread too many.
    pub fn check_spawn(&self, engine: &Engine, at: Step) -> Option<End> {
        let most = self.limits.threads;
        let what = || format!("starts a thread beyond `max_threads`, which is {most}");
        (engine.actors().len() >= most).then(|| End::Uncontrolled { what: what(), at })
    }
}
