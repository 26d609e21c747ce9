//! False alarms: the real bugs' tests, against the releases that fixed them.

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use super::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};

#[derive(Args)]
pub struct Options {
    /// The campaigns' seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Runs of each twin
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let Options { seed, runs, ref filter } = *options;
    let mut table =
        Table::new("Fixed twin", ["Status", "Runs", "Cut short", "Warnings", "Seconds"]);
    let (mut clean, mut all) = (0, 0);
    for fixture in Fixture::fixed()?.iter().filter(|fixture| filter.admits(&fixture.name)) {
        eprintln!("fuzzing {}", fixture.name);
        for test in racefuzz.test(fixture, &[], Campaign::new(seed, runs)).run()? {
            all += 1;
            clean += u32::from(test.is_clean_after(runs));
            let cells = [
                test.outcome(),
                grouped(test.runs),
                grouped(test.cut_short),
                test.warnings.len().to_string(),
                format!("{:.1}", test.seconds),
            ];
            table.row(format!("`{}`", fixture.label(&test.name)), cells);
        }
    }
    ensure!(all > 0, "no twin matches the filter");
    println!("The fixed twins under the default strategy, with seed {seed}:\n\n{table}");

    let mut goals = Goals::default();
    let wanted = format!("Every twin is clean for {} runs", grouped(runs));
    goals.check(wanted, format!("{clean} of {all}"), clean == all);
    Ok(goals)
}
