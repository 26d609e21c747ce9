//! Published crates' own tests: how many run under control, and whether any finding is false.

mod releases;
mod results;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use self::releases::RELEASES;
use self::results::Results;
use super::Filter;
use crate::command::Racefuzz;
use crate::fixture::checkout;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::{Finding, Test};

#[derive(Args)]
pub struct Options {
    /// The campaigns' seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The runs of each short test; longer ones get fewer
    #[arg(long, default_value_t = 200)]
    runs: u64,
    /// Tests that are fuzzed at once
    #[arg(long, default_value_t = 2)]
    jobs: u32,
    /// Where the crates, their builds and their results are kept [default: benches/target/crates]
    #[arg(long, value_name = "PATH")]
    folder: Option<PathBuf>,
    /// Take the results that are there already, whichever build of the command made them
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    filter: Filter,
}

const CONTROLLED_GOAL: f64 = 95.0;

/// Findings that a model has examined and found real: the crate, the test, and the kind of finding
/// followed by a colon and what is wrong.
const EXAMINED: &str = include_str!("crates.tsv");

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let folder = options.folder.clone().unwrap_or_else(|| checkout().join("benches/target/crates"));
    let folder = path::absolute(folder)?;
    let columns = [
        "Tests",
        "Concurrent",
        "Controlled",
        "Searched",
        "With tasks",
        "Of those, searched",
        "With findings",
        "Runs",
    ];
    let mut table = Table::new("Crate", columns);
    let (mut remarks, mut totals, mut unexamined) = (String::new(), [0; 8], 0);
    let mut builds = BTreeMap::<_, Vec<_>>::new();
    for release in RELEASES.iter().filter(|release| options.filter.admits(release.name)) {
        eprintln!("fuzzing {}", release.name);
        let Results { tests, builds: made_by } = Results::get(racefuzz, release, &folder, options)?;
        made_by.into_iter().for_each(|build| builds.entry(build).or_default().push(release.name));

        let concurrent = || tests.iter().filter(|test| test.status != "skipped");
        let with_tasks = || tests.iter().filter(|test| has_tasks(test));
        let counts = [
            tests.len() as u64,
            concurrent().count() as u64,
            concurrent().filter(|test| is_controlled(test)).count() as u64,
            concurrent().filter(|test| is_searched(test)).count() as u64,
            with_tasks().count() as u64,
            with_tasks().filter(|test| has_searched_tasks(test)).count() as u64,
            concurrent().filter(|test| !test.findings.is_empty()).count() as u64,
            concurrent().map(|test| test.runs).sum(),
        ];
        table.row(format!("{} {}", release.name, release.version), counts.map(grouped));
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        for test in concurrent() {
            let verdict = |finding| verdict_on(release.name, test, finding);
            unexamined += test.findings.iter().filter(|it| verdict(it).is_none()).count();
            let remark = remark_on(release.name, test);
            if !remark.is_empty() {
                let Test { target, name, .. } = test;
                remarks += &format!("| {}, {target} | `{name}` | {remark} |\n", release.name);
            }
        }
    }
    let [_, concurrent, controlled, _, with_tasks, searched_tasks, ..] = totals;
    ensure!(!builds.is_empty(), "no crate matches the filter");
    table.row("All", totals.map(grouped));
    println!("{table}\n| Crate and target | Test | Result |\n|---|---|---|\n{remarks}");
    for (build, crates) in builds {
        println!("Build {build} of the command fuzzed {}.\n", crates.join(", "));
    }

    let mut goals = Goals::default();
    if concurrent > 0 {
        let share = 100.0 * controlled as f64 / concurrent as f64;
        let wanted = format!("At least {CONTROLLED_GOAL}% of the concurrent tests are controlled");
        goals.check(wanted, format!("{share:.1}%"), share >= CONTROLLED_GOAL);
    }
    if with_tasks > 0 {
        let share = 100.0 * searched_tasks as f64 / with_tasks as f64;
        let wanted =
            format!("At least {CONTROLLED_GOAL}% of the tests that spawn tasks are searched");
        goals.check(wanted, format!("{share:.1}%"), share >= CONTROLLED_GOAL);
    }
    goals.check("Every finding is known to be real", format!("{unexamined} not"), unexamined == 0);
    Ok(goals)
}

/// The command calls a test clean only if its runs reach their end and one repeats in a new process,
/// and shows a finding only if that repeats.
fn is_controlled(test: &Test) -> bool {
    matches!(&test.status[..], "clean" | "findings") && test.reason.is_none()
}

/// A finding ends a search, even in its first run.
fn is_searched(test: &Test) -> bool {
    test.runs > 1 || !test.findings.is_empty()
}

/// A test none of whose runs has ended may have tasks, and so counts.
fn has_tasks(test: &Test) -> bool {
    test.tasks > 0 || test.status != "skipped" && test.steps == 0 && test.findings.is_empty()
}

fn has_searched_tasks(test: &Test) -> bool {
    is_controlled(test) && is_searched(test) && test.unsteered.is_none()
}

fn verdict_on(release: &str, test: &Test, finding: &Finding) -> Option<&'static str> {
    let key = format!("{release}\t{}\t{}: ", test.name, finding.kind);
    EXAMINED.lines().find_map(|line| line.strip_prefix(&key))
}

/// All that sets `test` apart from one that is simply clean.
fn remark_on(release: &str, test: &Test) -> String {
    let findings = test.findings.iter().map(|finding| {
        let verdict = verdict_on(release, test, finding).unwrap_or("**not examined**");
        format!("{}: {verdict}", finding.kind)
    });
    let warned: BTreeSet<_> = test.warnings.iter().map(|warning| &warning.kind).collect();
    let warnings = warned.into_iter().map(|kind| format!("{kind} warning"));
    let trouble = if is_controlled(test) {
        (test.cut_short > 0).then(|| format!("{} of {} runs cut short", test.cut_short, test.runs))
    } else {
        Some(test.outcome())
    };
    trouble.into_iter().chain(findings).chain(warnings).collect::<Vec<_>>().join("; ")
}
