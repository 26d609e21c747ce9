//! How a run has ended, given what the engine does not know.

use racefuzz_core::run::{End, Waiter, WaitsFor, lock_cycle};

use crate::state::{LEAVE_OUT, Runtime};

impl Runtime {
    /// The end of a run in which the program has exited.
    pub(super) fn exit_status(&mut self) -> End {
        let Some((status @ 1.., at)) = self.now.exit else { return End::Passed };
        if self.process.run.lacks_io_uring {
            let what = format!(
                "fails after it was denied `io_uring`, which is not controlled; {LEAVE_OUT}"
            );
            return End::Uncontrolled {
                what,
                at: self.now.panics.first().map_or(at, |panic| panic.at),
            };
        }
        let mut panics = std::mem::take(&mut self.now.panics);
        for panic in &mut panics {
            panic.output_end = self.process.output.offset(panic.output_end);
        }
        End::Failed {
            status,
            exit: Some(at).filter(|(thread, _)| {
                !self.now.fibers.get(*thread).is_some_and(|it| it.is_harness)
            }),
            panics,
            verdict: String::from_utf8_lossy(self.process.verdict.kept()).into_owned(),
        }
    }

    /// The end of a run in which no thread can run. It is no finding if something out of control
    /// might yet wake a thread.
    pub(super) fn diagnose(&self, end: End) -> End {
        let (End::Deadlock(waiters) | End::Livelock(waiters) | End::Hang(waiters)) = &end else {
            return end;
        };
        let may_yet_wake = |waiter: &&Waiter| match waiter.waits_for {
            WaitsFor::Io => self.process.is_open_to_outside(),
            WaitsFor::WakeUp | WaitsFor::Spinning => self.process.expects_wake_up(),
            WaitsFor::Waker => self.process.is_open_to_outside() || self.process.expects_wake_up(),
            WaitsFor::Lock(_) | WaitsFor::Actor(_) | WaitsFor::Executor => false,
        };
        let excuse = match waiters.iter().find(may_yet_wake) {
            _ if self.process.has_undelivered_signal() => waiters.first().zip(Some(
                "waits while a signal is due for a thread that cannot take it where it waits",
            )),
            waiter => waiter.zip(Some(
                "waits for what only another process or a signal could bring, and that has not come",
            )),
        };
        if let Some((waiter, what)) = excuse.filter(|_| lock_cycle(waiters).is_empty()) {
            return End::Uncontrolled { what: format!("{what}; {LEAVE_OUT}"), at: waiter.at };
        }
        let is_spinning = self.now.fibers.iter().any(|(_, fiber)| fiber.hookless_spin.is_parked);
        if is_spinning && !matches!(end, End::Hang(_)) {
            End::Livelock(waiters.clone())
        } else {
            end
        }
    }

    /// `end`, unless it may be due to something that this library has done to the run.
    pub fn unless_provoked(&mut self, end: End) -> End {
        match end {
            End::Passed | End::Freed { .. } | End::Dangling { .. } => end,
            _ if self.now.quarantine.is_some() => End::Excused,
            End::Deadlock(_) => end,
            _ if self.now.run.has_outlived_test() => End::Passed,
            _ => end,
        }
    }
}
