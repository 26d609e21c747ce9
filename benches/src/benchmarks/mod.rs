//! One module for each benchmark, and the choice of what they measure.

pub mod build;
pub mod c;
pub mod crates;
pub mod deep;
pub mod hunt;
pub mod jobs;
pub mod leaks;
pub mod loom;
pub mod memory;
pub mod names;
pub mod operations;
pub mod predict;
pub mod replay;
pub mod sample;
pub mod scale;
pub mod search;
pub mod speed;
pub mod tasks;
pub mod twins;
pub mod verify;
pub mod weak;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use crate::command::Racefuzz;
use crate::fixture::Fixture;

/// How a rate of runs is timed.
#[derive(Args)]
struct Timing {
    /// How often each figure is timed
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..))]
    rounds: u64,
    /// Runs of each test in each round
    #[arg(long, default_value_t = 50_000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
}

/// How findings are collected.
#[derive(Args)]
struct Collection {
    /// The seed of the campaigns that collect the findings
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Their runs of each test
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
}

#[derive(Args)]
struct Filter {
    /// Measure only the rows whose names contain one of these
    #[arg(value_name = "FILTER")]
    parts: Vec<String>,
}

impl Filter {
    fn admits(&self, label: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|part| label.contains(part))
    }

    /// The admitted tests that have a bug, for each of `fixtures`. Those crates are built.
    fn bugs(
        &self,
        racefuzz: &Racefuzz,
        fixtures: Vec<Fixture>,
    ) -> Result<Vec<(Fixture, Vec<String>)>> {
        let mut bugs = Vec::new();
        for fixture in fixtures {
            // A real bug's label is known without the cost of a build.
            if fixture.is_real() && !self.admits(&fixture.name) {
                continue;
            }
            let mut tests = racefuzz.list(&fixture)?;
            tests.retain(|test| fixture.has_bug(test) && self.admits(&fixture.label(test)));
            if !tests.is_empty() {
                bugs.push((fixture, tests));
            }
        }
        ensure!(!bugs.is_empty(), "no buggy test matches the filter");
        Ok(bugs)
    }
}
