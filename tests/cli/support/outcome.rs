//! What the command left behind, and assertions on it.

use std::collections::BTreeSet;
use std::fmt;
use std::process::ExitStatus;

use racefuzz_report::{Finding, Kind, Report, Scoped, TestReport};

/// The command's exit statuses.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Clean = 0,
    Found = 1,
    NotDone = 2,
}

/// A finished command.
#[must_use]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub json: Option<String>,
}

impl Outcome {
    /// The JSON report of a command that must have ended with `exit`.
    #[track_caller]
    pub fn report(&self, exit: Exit) -> Report {
        self.scoped(exit).report
    }

    /// The same, with what it covers.
    #[track_caller]
    pub fn scoped(&self, exit: Exit) -> Scoped {
        assert_eq!(self.status.code(), Some(exit as i32), "expected {exit:?}\n{self}");
        let Some(json) = &self.json else { panic!("no report was written\n{self}") };
        serde_json::from_str(json).unwrap()
    }

    /// The same for a command that fuzzed one test.
    #[track_caller]
    pub fn only_test(&self, exit: Exit) -> TestReport {
        let mut tests = self.report(exit).tests;
        assert_eq!(tests.len(), 1, "{self}");
        tests.remove(0)
    }

    /// Asserts that the command gave up with an error that has each of `phrases`.
    #[track_caller]
    pub fn assert_refused(&self, phrases: &[&str]) {
        assert_eq!(self.status.code(), Some(Exit::NotDone as i32), "{self}");
        assert_eq!(self.stdout, "", "an error is no result");
        for phrase in ["error"].iter().chain(phrases) {
            assert!(self.stderr.contains(phrase), "expected `{phrase}`\n{self}");
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}

/// The first of a test's findings of one kind, which it must have.
#[track_caller]
pub fn finding(test: &TestReport, kind: Kind) -> &Finding {
    let Some(finding) = test.findings.iter().find(|finding| finding.kind == kind) else {
        panic!("{} has no {kind:?}, but {:#?}", test.name, test.findings)
    };
    finding
}

/// The kinds of a test's findings.
pub fn kinds(test: &TestReport) -> BTreeSet<Kind> {
    test.findings.iter().map(|finding| finding.kind).collect()
}

/// The output of a finding. A panic of the main thread prints its id, which is the worker's.
pub fn without_process_id(finding: &Finding) -> String {
    let Some((before, rest)) = finding.output.split_once("thread 'main' (") else {
        return finding.output.clone();
    };
    before.to_owned() + rest.trim_start_matches(|c: char| c.is_ascii_digit())
}
