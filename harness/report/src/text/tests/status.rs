//! Test lines and summaries.

use insta::assert_snapshot;

use super::*;
use crate::text::{summary, test_line};
use crate::{Aspect, Candidates, Report, Scope, Scoped, Status, VERSION};

/// A test of each status, the clean ones first.
fn tests() -> Vec<TestReport> {
    let test = |name: &str, status, runs, reason: Option<&str>| TestReport {
        name: name.into(),
        status,
        runs,
        reason: reason.map(String::from),
        seconds: 0.25,
        ..TestReport::default()
    };
    let candidates = || Candidates { predicted: 9, confirmed: 4, statistics: Vec::new() };
    let one = || vec![finding(Kind::DataRace, "a race", [])];
    vec![
        TestReport { candidates: candidates(), ..test("pool::returns", Status::Clean, 2000, None) },
        TestReport {
            cut_short: 3,
            warnings: one(),
            ..test("pool::spins", Status::Clean, 500, None)
        },
        test("pool::parses", Status::Skipped, 1, Some("it starts no thread")),
        TestReport {
            cut_short: 7,
            ..test("pool::churns", Status::Inconclusive, 8, Some("most runs were cut short"))
        },
        test(
            "pool::\x1b[1mreads",
            Status::Error,
            1,
            Some("it blocks in `read`,\n  which is not controlled"),
        ),
        TestReport {
            candidates: candidates(),
            findings: one(),
            ..test("pool::grows", Status::Findings, 1, None)
        },
    ]
}

fn summary_of(tests: &[TestReport], seed: Option<u64>, interrupted: bool) -> String {
    let report =
        Report { version: VERSION, seed, interrupted, warnings: Vec::new(), tests: tests.to_vec() };
    let scope = Scope { build: Some("0".repeat(16)), ..Scope::default() };
    plain(&summary(&Scoped { report, scope }, &|test, finding| {
        format!("verify {}", finding.file.as_ref().unwrap_or(&test.name))
    }))
}

#[test]
fn test_lines() {
    assert_snapshot!(plain(&tests().iter().map(test_line).collect::<Vec<_>>().join("\n")));
}

#[test]
fn summary_of_every_status() {
    assert_snapshot!(summary_of(&tests(), Some(1_234_567), false));
}

#[test]
fn summary_without_a_seed() {
    assert_snapshot!(summary_of(&tests()[..1], None, false));
}

#[test]
fn only_a_finished_job_is_ok() {
    let tests = tests();
    for (tests, interrupted, expected) in [
        (&tests[..3], false, "result: ok"),
        (&tests[..3], true, "result: incomplete (interrupted)"),
        (&tests[3..4], false, "result: incomplete"),
        (&tests[4..5], false, "result: incomplete"),
        (&[], false, "result: incomplete"),
        (&tests[5..], true, "result: FAILED (interrupted)"),
    ] {
        assert_eq!(
            summary_of(tests, None, interrupted).lines().next().map(str::trim),
            Some(expected)
        );
    }
}

/// A test of 100 runs that has passed under the default settings.
fn passed(last_discovery: u64) -> TestReport {
    TestReport {
        searched: [&[Aspect::ThreadOrder], &Aspect::BY_DEFAULT[..]].concat(),
        runs: 100,
        last_discovery: Some(last_discovery),
        ..TestReport::default()
    }
}

#[test]
fn summary_of_what_was_left_out() {
    let without = |off: &[Aspect], mut test: TestReport| {
        test.searched.retain(|aspect| !off.contains(aspect));
        test
    };
    let unsteered = TestReport {
        unsteered: Some("tokio 0.2.25".into()),
        unsearched: vec!["does not vary the order of the test's async tasks".into()],
        hint: Some("more threads would search more".into()),
        ..passed(90)
    };
    let tests = [
        without(&[Aspect::Delays], unsteered),
        without(&[Aspect::Delays, Aspect::StaleReads], passed(3)),
    ];
    assert_snapshot!(summary_of(&tests, Some(1), false));
}

#[test]
fn the_next_step_fits_the_result() {
    let mut saved = tests().remove(5);
    saved.findings[0].file = Some("\x1b[1m.yaml".into());
    for (tests, interrupted, expected) in [
        (vec![passed(90), saved], false, Some("check a fix with `verify ␛[1m.yaml`")),
        (vec![passed(90)], false, Some("search for longer")),
        (vec![passed(3)], false, Some("go through all schedules")),
        (vec![passed(90)], true, None),
        (vec![TestReport { exhausted: true, ..passed(3) }], false, None),
    ] {
        let summary = summary_of(&tests, None, interrupted);
        let last_step = summary.rsplit_once("next: ").map(|(_, step)| step);
        assert_eq!(last_step.is_some(), expected.is_some(), "{summary}");
        assert!(last_step.unwrap_or("").starts_with(expected.unwrap_or("")), "{summary}");
    }
}
