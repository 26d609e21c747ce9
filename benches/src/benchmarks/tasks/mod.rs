//! Bugs between async tasks: how soon each is found, whether it replays, and what `verify` says.

mod replay;
mod search;
mod suite;
mod verify;
mod versions;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};

use self::suite::Suite;
use super::Filter;
use crate::command::Racefuzz;
use crate::fixture::Fixture;
use crate::goals::Goals;

#[derive(Args)]
pub struct Options {
    /// Measure only these parts [default: all]
    #[arg(long, value_delimiter = ',', value_name = "PARTS")]
    only: Vec<Part>,
    /// Searches for each bug, in the part `search`
    #[arg(long, default_value_t = 11, value_parser = value_parser!(u64).range(1..))]
    seeds: u64,
    /// Runs of each correct program, and the most of each search for a bug
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    /// Replays of each finding
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u64).range(1..))]
    replays: u64,
    /// The budget of `verify` for each test
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u64).range(1..=60))]
    seconds: u64,
    /// The releases of tokio, in the part `versions`
    #[arg(long, value_delimiter = ',', default_value = "1.20,1.38,1.47,newest")]
    tokio: Vec<String>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The median runs to each bug's finding
    Search,
    /// Whether the correct programs are clean
    Clean,
    /// Whether each finding repeats from its seed
    Replay,
    /// The results of `targets/tasks` on several releases of tokio
    Versions,
    /// The verdict on each test, and its time
    Verify,
}

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let parts = if options.only.is_empty() { Part::value_variants() } else { &options.only };
    let mut suites = Vec::new();
    // `versions` builds copies of its own.
    if parts != [Part::Versions] {
        for fixture in Fixture::with_tasks()? {
            suites.push(Suite::new(racefuzz, fixture, &options.filter)?);
        }
        ensure!(suites.iter().any(|suite| !suite.is_empty()), "no test matches the filter");
    }

    let mut goals = Goals::default();
    for part in parts {
        match part {
            Part::Search => search::bugs(racefuzz, &suites, options, &mut goals),
            Part::Clean => search::correct(racefuzz, &suites, options, &mut goals),
            Part::Replay => replay::run(racefuzz, &suites, options, &mut goals),
            Part::Versions => versions::run(racefuzz, options, &mut goals),
            Part::Verify => verify::run(racefuzz, &suites, options, &mut goals),
        }?;
    }
    Ok(goals)
}
