//! The bugs in C and C++: how soon each is found, and whether its fixed twin stays clean.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use super::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::checkout;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Test;
use crate::statistics::median;

/// The most runs that a bug may take, as a median.
const GOAL: f64 = 20.0;

#[derive(Args)]
pub struct Options {
    /// Campaigns for each bug
    #[arg(long, default_value_t = 11, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    /// Runs of each twin, and the most of each campaign
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let Options { seeds, runs, ref filter } = *options;
    let folder = checkout().join("targets/c/bugs");
    let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.retain(|name| filter.admits(name));
    names.sort();
    ensure!(!names.is_empty(), "no target matches the filter");

    let columns = ["Found as", "Median runs", "Most runs", "Fixed twin", "Its runs per second"];
    let mut table = Table::new("Target", columns);
    let scratch = tempfile::tempdir()?;
    let (mut worst, mut clean) = (0.0_f64, 0);
    for name in &names {
        eprintln!("fuzzing {name}");
        let [buggy, fixed] = ["buggy", "fixed"].map(|twin| scratch.path().join(twin));
        racefuzz.compile(&folder.join(name), &["-O2"], &buggy)?;
        racefuzz.compile(&folder.join(name), &["-O2", "-DFIXED"], &fixed)?;
        let fuzz = |program, seed| {
            anyhow::Ok(racefuzz.exec(program, Campaign::new(seed, runs)).run()?.remove(0))
        };

        let tests = (1..=seeds).map(|seed| fuzz(&buggy, seed)).collect::<Result<Vec<_>>>()?;
        let counts = tests.iter().map(Test::runs_to_finding);
        let findings = tests.iter().flat_map(|test| &test.findings);
        let kinds = Vec::from_iter(BTreeSet::from_iter(findings.map(|it| &it.kind[..])));
        let (typical, most) = (median(counts.clone()), counts.fold(0.0, f64::max));
        worst = worst.max(typical);

        let twin = fuzz(&fixed, 1)?;
        clean += usize::from(twin.is_clean_after(runs) && twin.warnings.is_empty());
        let speed = grouped((twin.runs as f64 / twin.seconds) as u64);
        let cells =
            [kinds.join(", "), typical.to_string(), most.to_string(), twin.outcome(), speed];
        table.row(format!("`{name}`"), cells);
    }
    println!("C and C++ at `-O2`, under the default strategy, over {seeds} seeds:\n\n{table}");

    let mut goals = Goals::default();
    let wanted = format!("Every bug is found within {GOAL} runs, as a median");
    goals.check(wanted, format!("{worst} at most"), worst <= GOAL);
    let wanted = format!("Every twin is clean for {} runs", grouped(runs));
    goals.check(wanted, format!("{clean} of {}", names.len()), clean == names.len());
    Ok(goals)
}
