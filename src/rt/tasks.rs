//! What a run hears of futures: where they are suspended, and whether a task's panic is seen.

use racefuzz_core::engine::{Op, OpKind, Reason};
use racefuzz_core::run::Key;
use racefuzz_core::symbols::{Origin, Statement, Symbols};

use super::current::Current;
use super::execution::Phase;
use super::sites::Locations;

impl Current {
    /// Whether `statement` is in the user's own code, and not in a wrapper such as `Pin`.
    pub fn is_users(self, statement: Statement) -> bool {
        Locations.info(statement.site).origin == Origin::User
    }

    /// Keeps the running thread's future suspended at the await `at`, until it `is_woken`. That is
    /// asked again after each wake-up on `address`.
    pub fn suspend_future(self, at: Statement, address: u64, mut is_woken: impl FnMut() -> bool) {
        let op = Op::bare(OpKind::Await, at);
        self.with_run(|run, actor| run.engine.set_await(actor, Some(op)));
        while !is_woken() {
            self.block(op, Reason::Word(address), None);
        }
        self.step(op);
        self.with_run(|run, actor| run.resume_future(actor, op));
    }

    /// Whether the running task, which has been aborted, is cancelled at the await that it has come to.
    pub fn is_cancelled_at_await(self) -> bool {
        !self.is_over() && self.with_run(|run, _| run.is_cancelled_at_await())
    }

    /// Notes that a panic has ended the running task, whose result goes by `key`.
    pub fn fail_task(self, key: Key) {
        self.with(|execution| {
            let panic = execution.panics.latest_of(execution.running);
            if let Some(panic) = panic.filter(|_| execution.phase == Phase::Running) {
                execution.run.fail_parallel_task(key, panic);
            }
        });
    }

    /// Notes that the program has taken the result that goes by `key`.
    pub fn join_task(self, key: Key) {
        self.with_run(|run, _| run.join_task(key));
    }
}
