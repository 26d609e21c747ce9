//! The bugs that need weak memory or a spurious event: how soon each is found, and whether the
//! twins stay clean.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use super::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Test;
use crate::statistics::median;

/// The most runs that a planted bug may take, as a median, and the most for a real one.
const PLANTED: f64 = 20.0;
const REAL: f64 = 100.0;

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
    let mut bugs = Table::new("Bug", ["Found as", "Median runs", "Most runs"]);
    let mut twins = Table::new("Twin", ["Status", "Runs", "Seconds"]);
    let (mut planted, mut real, mut clean) = (Vec::new(), Vec::new(), Vec::new());
    for fixture in Fixture::with_weak_memory()? {
        // A real bug's label is known without the cost of a build.
        if fixture.is_real() && !filter.admits(&fixture.name) {
            continue;
        }
        eprintln!("fuzzing {}", fixture.name);
        for name in racefuzz.list(&fixture)? {
            let label = fixture.label(&name);
            if !filter.admits(&label) {
                continue;
            }
            let fuzz = |seed| {
                let mut tests =
                    racefuzz.test(&fixture, &[&name], Campaign::new(seed, runs)).run()?;
                anyhow::Ok(tests.remove(0))
            };
            if !fixture.has_bug(&name) {
                let twin = fuzz(1)?;
                clean.push(twin.is_clean_after(runs));
                let cells = [twin.outcome(), grouped(twin.runs), format!("{:.1}", twin.seconds)];
                twins.row(format!("`{label}`"), cells);
                continue;
            }
            let tests = (1..=seeds).map(fuzz).collect::<Result<Vec<_>>>()?;
            let findings = tests.iter().flat_map(|test| &test.findings);
            let kinds = Vec::from_iter(BTreeSet::from_iter(findings.map(|it| &it.kind[..])));
            let counts = tests.iter().map(Test::runs_to_finding);
            let (typical, most) = (median(counts.clone()), counts.fold(0.0, f64::max));
            let cells = [kinds.join(", "), typical.to_string(), most.to_string()];
            bugs.row(format!("`{label}`"), cells);
            if fixture.is_real() {
                real.push(typical <= REAL);
            } else {
                planted.push(typical <= PLANTED);
            }
        }
    }
    ensure!(planted.len() + real.len() + clean.len() > 0, "no test matches the filter");
    let runs = grouped(runs);
    println!("Runs to the finding, over {seeds} seeds of at most {runs} runs:\n\n{bugs}");
    println!("The twins, with seed 1:\n\n{twins}");

    let mut goals = Goals::default();
    goals
        .check_each(format!("Each planted bug takes a median of at most {PLANTED} runs"), &planted);
    goals.check_each(format!("Each real bug takes a median of at most {REAL} runs"), &real);
    goals.check_each(format!("Every twin is clean for {runs} runs"), &clean);
    Ok(goals)
}
