//! JUnit XML: a suite for each target, and a case for each test.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use anstream::adapter::strip_str;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use racefuzz_report::text::{self, Severity};
use racefuzz_report::{Scope, Scoped, Status, TestReport};

use super::{all_findings, headline, replay_command};

/// Writes the report as JUnit XML.
pub fn write(out: &mut dyn Write, Scoped { report, scope }: &Scoped) -> io::Result<()> {
    let mut suites = BTreeMap::new();
    for test in &report.tests {
        let suite =
            suites.entry(&test.target[..]).or_insert_with(|| TestSuite::new(xml(&test.target)));
        suite.add_test_case(case(test, scope));
    }
    // A reader that looks only at this file must not take part of a job for all of it.
    let gap = match (report.interrupted, scope.missing_shards.len()) {
        (true, _) => Some("the search was interrupted".to_owned()),
        (false, 0) => None,
        (false, missing) => Some(format!("the reports of {missing} of the shards are missing")),
    };
    if let Some(gap) = gap {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(gap);
        let suite = suites.entry("racefuzz").or_insert_with(|| TestSuite::new("racefuzz"));
        suite.add_test_case(TestCase::new("the whole suite", status));
    }
    let mut junit = Report::new("racefuzz");
    junit.set_time(duration(report.tests.iter().map(|test| test.seconds).sum()));
    for mut suite in suites.into_values() {
        suite.add_properties(
            report.seed.map(|seed| quick_junit::Property::new("seed", seed.to_string())),
        );
        junit.add_test_suite(suite);
    }
    junit.serialize(out).map_err(io::Error::other)
}

fn case(test: &TestReport, scope: &Scope) -> TestCase {
    let diagnostics = |wanted| {
        let chosen = all_findings(test).filter(|&(_, severity)| severity == wanted);
        let texts =
            chosen.map(|(it, _)| text::finding(it, wanted, test, &replay_command(scope, &it.seed)));
        strip_str(&Vec::from_iter(texts).join("\n\n")).to_string()
    };
    let mut status = match test.status {
        Status::Clean => TestCaseStatus::success(),
        Status::Skipped => TestCaseStatus::skipped(),
        Status::Findings => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    if let Some(first) = test.findings.first() {
        status.set_type(first.kind.to_string()).set_message(xml(&headline(first)));
        status.set_description(xml(&diagnostics(Severity::Error)));
    } else if let Some(reason) = &test.reason {
        status.set_message(xml(reason));
    }
    let mut case = TestCase::new(xml(&test.name), status);
    case.set_classname(xml(&test.target)).set_time(duration(test.seconds));
    let tried = test.regressions.iter().map(|tried| format!("{}: {tried}\n", tried.file));
    let terms = test.terms().map(|term| format!("the search {term}\n"));
    let remarks = terms.chain(tried).collect::<String>() + &diagnostics(Severity::Warning);
    if !remarks.is_empty() {
        case.set_system_out(xml(&remarks));
    }
    case
}

/// `text` without the characters that XML 1.0 cannot hold even when they are escaped.
fn xml(text: &str) -> String {
    text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Clamps `seconds`, since `merge` reads it from files that may hold any number.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.min(u32::MAX.into())).unwrap_or_default()
}
