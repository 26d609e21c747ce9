//! The exit status.

use std::process::ExitCode;

use racefuzz_report::{Scoped, Status, TestReport};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The job is done, and nothing was found.
    Done = 0,
    /// There are findings.
    Found = 1,
    /// There are no findings, but the job could not be done.
    NotDone = 2,
}

impl Exit {
    /// The status that a report calls for.
    pub fn of(whole: &Scoped) -> Self {
        if whole.report.tests.iter().any(|test| !test.findings.is_empty()) {
            Self::Found
        } else if is_complete(whole) {
            Self::Done
        } else {
            Self::NotDone
        }
    }
}

/// Whether the search came to a result for every test of the suite.
pub fn is_complete(Scoped { report, scope }: &Scoped) -> bool {
    !report.interrupted && scope.missing_shards.is_empty() && !report.tests.iter().any(is_undecided)
}

/// Whether the search of `test` came to no result.
pub fn is_undecided(test: &TestReport) -> bool {
    matches!(test.status, Status::Error | Status::Inconclusive)
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
