//! The line for each test, and the closing summary.

mod next_steps;

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;

use self::next_steps::{VerifyCommand, next_steps};
use super::numbers::{counted, duration, grouped};
use super::printable;
use super::styles::{BAD, BOLD, DOUBTFUL, GOOD};
use crate::verification::Verdict;
use crate::{Aspect, Prospect, Report, Scope, Scoped, Status, TestReport};

/// How many executors the summary names.
const EXECUTORS_NAMED: usize = 4;

/// One line with a test's verdict and what it rests on. Below it are the terms of its
/// search, and what came of saved failures.
pub fn test_line(test: &TestReport) -> String {
    let (style, verdict) = match test.status {
        Status::Clean if test.unsteered.is_some() => (DOUBTFUL, "ok for threads only"),
        Status::Clean => (GOOD, "ok"),
        Status::Findings => (BAD, "FAILED"),
        Status::Skipped => (DOUBTFUL, "skipped"),
        Status::Inconclusive => (DOUBTFUL, "inconclusive"),
        Status::Error => (BAD, "error"),
    };
    let (style, verdict) = match test.verdict {
        Some(Verdict::Verified) => (GOOD, Verdict::Verified.to_string()),
        Some(answer) if test.status != Status::Error => (style, answer.to_string()),
        _ => (style, verdict.into()),
    };
    let mut line = format!("test {} ... {style}{verdict}{style:#}", printable::line(&test.name));
    if let Some(reason) = &test.reason {
        let reason = reason.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        line += &format!(": {}", printable::line(&reason));
    }
    if !matches!(test.status, Status::Skipped | Status::Error) {
        line += &format!(" ({})", figures(test));
    }
    for term in test.terms() {
        line += &format!("\n    the search {}", printable::line(term));
    }
    if let Some(hint) = &test.hint {
        line += &format!("\n    {}", printable::line(hint));
    }
    for regression in &test.regressions {
        line += &format!("\n    {}:", printable::line(&regression.file));
        for part in regression.to_string().lines() {
            line += &format!("\n      {}", printable::line(part));
        }
    }
    line
}

fn figures(test: &TestReport) -> String {
    let (findings, warnings) = (test.root_causes(), test.warnings.len() as u64);
    let is_search = test.verdict.is_none() && test.exploration.is_none();
    list([
        (findings > 0).then(|| counted(findings, "finding")),
        (warnings > 0).then(|| counted(warnings, "warning")),
        test.scenarios.map(|count| counted(count, "scenario")),
        Some(runs(test.runs, test.cut_short)),
        is_search.then(|| counted(test.candidates.predicted, "candidate")),
        (is_search && test.candidates.predicted > 0)
            .then(|| format!("{} confirmed", grouped(test.candidates.confirmed))),
        test.prospect().map(|prospect| match prospect {
            Prospect::Exhausted => "exhausted".into(),
            Prospect::Plateau(run) => format!("nothing new after run {}", grouped(run)),
            Prospect::Growing => "coverage still growing".into(),
        }),
    ])
}

/// The closing summary of a command: its result, what was searched and what was not, and what to do
/// next. `verify` gives the command that checks a fix of a test's finding.
pub fn summary(whole: &Scoped, verify: &VerifyCommand<'_>) -> String {
    let Scoped { report, scope } = whole;
    let total = |of: fn(&TestReport) -> u64| report.tests.iter().map(of).sum::<u64>();
    let findings = total(TestReport::root_causes);
    let warnings = total(|test| test.warnings.len() as u64) + report.warnings.len() as u64;
    let runs = runs(total(|test| test.runs), total(|test| test.cut_short));
    let predicted = grouped(total(|test| test.candidates.predicted));
    let confirmed = grouped(total(|test| test.candidates.confirmed));
    let seconds = report.tests.iter().fold(0.0, |sum, test| sum + test.seconds);
    let (style, verdict) = verdict(report, scope);
    let interrupted = if report.interrupted { " (interrupted)" } else { "" };
    let mut rows = vec![
        ("result", format!("{style}{verdict}{style:#}{interrupted}")),
        ("tests", tests_by_status(report)),
        ("found", format!("{}, {}", counted(findings, "finding"), counted(warnings, "warning"))),
        ("search", format!("{runs}, {}", duration(seconds))),
        ("candidates", format!("{predicted} predicted, {confirmed} confirmed")),
    ];
    rows.extend(named(report, &[Status::Findings]).map(|text| ("failed", text)));
    rows.extend(
        named(report, &[Status::Inconclusive, Status::Error]).map(|text| ("no result", text)),
    );
    rows.extend(searched(report).map(|text| ("searched", text)));
    rows.extend(turned_off(report).map(|text| ("turned off", text)));
    let left_out = [
        (scope.doctests_not_fuzzed, "doctest"),
        (scope.proc_macro_crates_not_fuzzed, "proc-macro crate"),
    ];
    let left_out = left_out.into_iter().filter(|&(count, _)| count > 0);
    let left_out: Vec<_> = left_out.map(|(count, what)| counted(count, what)).collect();
    rows.extend((!left_out.is_empty()).then(|| ("not fuzzed", left_out.join(", "))));
    rows.extend(unsteered(report).map(|text| ("unsteered", text)));
    let partly = total(|test| (!test.unsearched.is_empty()).into());
    let what = "searched only in part, as the lines under each say";
    rows.extend((partly > 0).then(|| ("left open", format!("{} {what}", counted(partly, "test")))));
    rows.extend(more_time(report).map(|text| ("more time", text)));
    rows.extend(scope.shard.map(|shard| ("shard", shard.to_string())));
    // Not grouped, so that it can be pasted after `--seed`.
    rows.extend(report.seed.map(|seed| ("seed", seed.to_string())));
    rows.extend(next_steps(whole, verify).into_iter().map(|step| ("next", step)));

    let rows = rows.iter().map(|(heading, text)| format!("{BOLD}{heading:>10}:{BOLD:#} {text}"));
    rows.collect::<Vec<_>>().join("\n")
}

/// The first few tests that have one of these `statuses`, since their lines may be far above.
fn named(report: &Report, statuses: &[Status]) -> Option<String> {
    const MOST: usize = 10;
    let tests: Vec<_> =
        report.tests.iter().filter(|test| statuses.contains(&test.status)).collect();
    let names = tests.iter().take(MOST).map(|test| Some(printable::line(&test.name)));
    let rest = (tests.len() > MOST).then(|| format!("and {} more", tests.len() - MOST));
    (!tests.is_empty() && report.tests.len() > 1).then(|| list(names.chain([rest])))
}

/// What was covered for any of the tests that have no finding.
fn searched(report: &Report) -> Option<String> {
    let aspects = BTreeSet::from_iter(report.tests.iter().flat_map(|test| &test.searched));
    (!aspects.is_empty()).then(|| list(aspects.iter().map(|aspect| Some(aspect.to_string()))))
}

/// What the settings have kept from those tests, and from how many unless it is from all.
fn turned_off(report: &Report) -> Option<String> {
    let all = report.tests.iter().filter(|test| !test.searched.is_empty()).count() as u64;
    let mut counts = BTreeMap::<Aspect, u64>::new();
    for aspect in report.tests.iter().flat_map(TestReport::turned_off) {
        *counts.entry(aspect).or_default() += 1;
    }
    let words = |(aspect, count): (Aspect, u64)| match count == all {
        true => Some(aspect.to_string()),
        false => Some(format!("{aspect} in {}", counted(count, "test"))),
    };
    (!counts.is_empty()).then(|| list(counts.into_iter().map(words)))
}

/// Whether a longer search would help the tests that have no finding.
fn more_time(report: &Report) -> Option<String> {
    let prospects: Vec<_> = report.tests.iter().filter_map(TestReport::prospect).collect();
    let with = |prospect| prospects.iter().filter(|&&it| it == prospect).count();
    (!prospects.is_empty()).then(|| match with(Prospect::Growing) {
        0 if with(Prospect::Exhausted) == prospects.len() => {
            "would not help: nothing is left to try".into()
        }
        0 => "is unlikely to help: coverage has stopped growing".into(),
        growing => {
            format!("may help {}, whose coverage is still growing", counted(growing as u64, "test"))
        }
    })
}

/// How many tests have tasks whose order was not searched, and on which executors.
fn unsteered(report: &Report) -> Option<String> {
    let executors = || report.tests.iter().filter_map(|test| test.unsteered.as_deref());
    let count = executors().count() as u64;
    let names = Vec::from_iter(BTreeSet::from_iter(executors()));
    let more = names.len().saturating_sub(EXECUTORS_NAMED);
    let named =
        names.iter().take(EXECUTORS_NAMED).map(|name| Some(printable::line(name).to_string()));
    let names = list(named.chain([(more > 0).then(|| format!("and {more} more"))]));
    (count > 0).then(|| format!("the async tasks of {}, on {names}", counted(count, "test")))
}

/// Only a job that was done in full is "ok".
fn verdict(report: &Report, scope: &Scope) -> (Style, &'static str) {
    let any = |status| report.tests.iter().any(|test| test.status == status);
    if any(Status::Findings) {
        (BAD, "FAILED")
    } else if report.interrupted
        // A small suite leaves some shards empty.
        || report.tests.is_empty() && scope.shard.is_none()
        || !scope.missing_shards.is_empty()
        || any(Status::Inconclusive)
        || any(Status::Error)
    {
        (DOUBTFUL, "incomplete")
    } else if report.tests.iter().any(|test| test.unsteered.is_some()) {
        (DOUBTFUL, "ok, but the order of some async tasks was not searched")
    } else {
        (GOOD, "ok")
    }
}

fn tests_by_status(report: &Report) -> String {
    let with = |status| report.tests.iter().filter(|test| test.status == status).count() as u64;
    let if_any =
        |status, word| (with(status) > 0).then(|| format!("{} {word}", grouped(with(status))));
    let is_partial = |test: &&TestReport| test.status == Status::Clean && test.unsteered.is_some();
    let partial = report.tests.iter().filter(is_partial).count() as u64;
    list([
        Some(format!("{} ok", grouped(with(Status::Clean) - partial))),
        (partial > 0).then(|| format!("{} ok for threads only", grouped(partial))),
        if_any(Status::Findings, "failed"),
        if_any(Status::Skipped, "skipped"),
        if_any(Status::Inconclusive, "inconclusive"),
        if_any(Status::Error, "could not be fuzzed"),
    ])
}

fn runs(runs: u64, cut_short: u64) -> String {
    list([
        Some(counted(runs, "run")),
        (cut_short > 0).then(|| format!("{} cut short", grouped(cut_short))),
    ])
}

fn list(items: impl IntoIterator<Item = Option<String>>) -> String {
    items.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
