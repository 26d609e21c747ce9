//! The bugs that need an order of async tasks, and no second thread.
//!
//! `tokio_permit_release` needs two more builds of tokio, so it is left to the benchmarks.

use racefuzz_report::Kind::{self, Deadlock, Livelock, Panic};
use racefuzz_report::verification::Verdict;
use racefuzz_report::{Finding, Status};

use crate::support::{Exit, Outcome, Project, finding};

const RUNS: u64 = 500;

/// A bug, the kind of its finding, and some text of the line in its test that the finding must name.
struct Bug {
    name: &'static str,
    kind: Kind,
    line: &'static str,
}

impl Bug {
    fn twin(&self, which: &str) -> Project {
        Project::target(&format!("real/{}/{which}", self.name))
    }

    #[track_caller]
    fn finding_in(&self, outcome: &Outcome) -> Finding {
        let test = outcome.only_test(Exit::Found);
        let found = finding(&test, self.kind);
        let line = self.twin("buggy").locate("src/lib.rs", self.line);
        let sites = found.sites.iter();
        let mut places = sites.flat_map(|site| [&site.location].into_iter().chain(&site.caller));
        assert!(places.any(|at| format!("{}:{}", at.file, at.line) == line), "{line}\n{outcome}");
        found.clone()
    }

    fn assert_found(&self) -> Finding {
        self.finding_in(&self.twin("buggy").fuzz(&format!("--runs {RUNS}")))
    }

    fn assert_fixed(&self) {
        let fixed = self.twin("fixed");
        let test = fixed.fuzz(&format!("--runs {RUNS}")).only_test(Exit::Clean);
        assert_eq!((test.status, test.runs, test.cut_short), (Status::Clean, RUNS, 0));
        let outcome = fixed.racefuzz("verify --seed 1").run();
        assert_eq!(outcome.only_test(Exit::Clean).verdict, Some(Verdict::Verified), "{outcome}");
    }

    fn check(&self) {
        let (buggy, found) = (self.twin("buggy"), self.assert_found());
        let again = self.finding_in(&buggy.racefuzz(&format!("replay {}", found.seed)).run());
        assert_eq!(again.schedule, found.schedule);
        // What verifies the fix must be able to find the bug, without the sampling that comes first.
        let exhaustive = format!("--strategy exhaustive --preemptions 3 --runs {RUNS}");
        self.finding_in(&buggy.fuzz(&exhaustive));
        self.assert_fixed();
    }
}

#[test]
fn async_channel_forgotten() {
    Bug { name: "async_channel_forgotten", kind: Deadlock, line: "other_queue.recv()" }.check();
}

/// Shortening the livelock takes seconds, so the bug is found only once.
#[test]
fn async_lock_semaphore() {
    let bug = Bug { name: "async_lock_semaphore", kind: Livelock, line: "other.acquire_arc()" };
    bug.assert_found();
    bug.assert_fixed();
}

#[test]
fn deadpool_max_size() {
    Bug { name: "deadpool_max_size", kind: Panic, line: "two connections" }.check();
}

#[test]
fn flume_out_of_order() {
    Bug { name: "flume_out_of_order", kind: Panic, line: "assert_eq!" }.check();
}

#[test]
fn tokio_util_delay_queue() {
    Bug { name: "tokio_util_delay_queue", kind: Deadlock, line: "poll_expired" }.check();
}
