//! What the user can do about a command's result.

use crate::text::printable;
use crate::{Finding, Prospect, Scoped, Status, TestReport};

/// Gives the shell command that checks a fix of a test's finding.
pub type VerifyCommand<'a> = dyn Fn(&TestReport, &Finding) -> String + 'a;

/// The steps to take, the most urgent first. `verify` gives the command that checks a fix.
///
/// Ways to search further are offered only once nothing else is left to mend.
pub fn next_steps(whole: &Scoped, verify: &VerifyCommand<'_>) -> Vec<String> {
    let tests = &whole.report.tests;
    let mut steps = after_findings(whole, verify);
    steps.extend(to_complete(whole).map(String::from));
    if steps.is_empty() && !whole.report.interrupted {
        steps.extend(to_search_further(tests).map(String::from));
    }
    steps
}

fn after_findings(Scoped { report, scope }: &Scoped, verify: &VerifyCommand<'_>) -> Vec<String> {
    let findings =
        report.tests.iter().flat_map(|test| test.findings.iter().map(move |it| (test, it)));
    let Some((test, finding)) = findings.min_by_key(|(_, finding)| finding.file.is_none()) else {
        return Vec::new();
    };
    let look = "look into a finding by adding `--timeline` or `--gdb` to its replay command";
    let check = format!("check a fix with `{}`", printable::line(&verify(test, finding)));
    if scope.is_replay() { vec![check] } else { vec![look.into(), check] }
}

/// The steps that would give every test a result.
fn to_complete(Scoped { report, scope }: &Scoped) -> impl Iterator<Item = &'static str> {
    let any = |status| report.tests.iter().any(|test| test.status == status);
    those_that_apply([
        (
            any(Status::Error),
            "read why each `error` happened in its line; `cargo racefuzz doctor` checks this machine",
        ),
        (
            any(Status::Inconclusive) && !report.interrupted,
            "read what stopped each `inconclusive` test in its line, and raise the budget if that did",
        ),
        (
            report.tests.iter().any(is_too_large_to_verify) && !report.interrupted,
            "if more time finishes no bound either, use fewer threads or less work, or sample with `cargo racefuzz test --time 5m`",
        ),
        (!scope.missing_shards.is_empty(), "run the missing shards, and merge again"),
    ])
}

/// Whether an exhaustive search of `test` has used up its budget before it had finished any bound.
fn is_too_large_to_verify(test: &TestReport) -> bool {
    test.exploration
        .as_ref()
        .is_some_and(|it| !it.complete && it.gap.is_none() && it.preemptions.is_none())
}

/// The steps that could still show a bug in tests that have passed.
fn to_search_further(tests: &[TestReport]) -> impl Iterator<Item = &'static str> {
    let any = |has: fn(&TestReport) -> bool| tests.iter().any(has);
    those_that_apply([
        (
            any(|test| test.turned_off().next().is_some()),
            "search with the default settings too, which turn nothing off",
        ),
        (any(|test| test.hint.is_some()), "follow the hints under the tests' lines"),
        (
            any(|test| test.prospect() == Some(Prospect::Growing)),
            "search for longer, with a higher `--time` or `--runs`",
        ),
        (
            any(can_be_verified),
            "go through all schedules of a small test with `cargo racefuzz verify`",
        ),
    ])
}

/// Whether sampling has stopped finding anything new in `test`, and `verify` could come to a verdict.
fn can_be_verified(test: &TestReport) -> bool {
    matches!(test.prospect(), Some(Prospect::Plateau(_))) && test.unsearched.is_empty()
}

fn those_that_apply<const N: usize>(
    steps: [(bool, &'static str); N],
) -> impl Iterator<Item = &'static str> {
    steps.into_iter().filter_map(|(applies, step)| applies.then_some(step))
}
