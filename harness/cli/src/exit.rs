//! The exit status.

use std::process::ExitCode;

use racefuzz_report::{Report, Status, TestReport};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The job is done, and nothing was found.
    Done = 0,
    /// There are findings.
    Found = 1,
    /// There are none, but the job could not be done.
    NotDone = 2,
}

impl Exit {
    /// The status that `report` calls for.
    pub fn of(report: &Report) -> Self {
        let is_open =
            |test: &TestReport| matches!(test.status, Status::Error | Status::Inconclusive);
        if report.tests.iter().any(|test| !test.findings.is_empty()) {
            Self::Found
        } else if report.interrupted || report.tests.iter().any(is_open) {
            Self::NotDone
        } else {
            Self::Done
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
