//! Whether a seed repeats its run in a new process, wherever that starts.

use anyhow::Result;
use clap::{Args, value_parser};

use super::{Collection, Filter};
use crate::affinity;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Finding;

#[derive(Args)]
pub struct Options {
    /// Replays of each finding
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u64).range(1..))]
    replays: u64,
    #[command(flatten)]
    collection: Collection,
    #[command(flatten)]
    filter: Filter,
}

const TERMINALS: [&str; 5] = ["xterm-256color", "dumb", "vt100", "screen", ""];

/// The environment is what lies above the stack. An odd step moves that through every alignment.
const PADDING_STEP: usize = 997;
/// Linux allows a variable 128 KiB.
const MAX_PADDING: usize = 100_000;

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let Options { replays, collection: Collection { seed, runs }, ref filter } = *options;
    let mut table = Table::new("Test", ["Findings", "Replays", "Same kind and schedule"]);
    let (mut all_alike, mut all_made, mut without_finding) = (0, 0, 0);
    for (fixture, tests) in filter.bugs(racefuzz, Fixture::buggy()?)? {
        let tests: Vec<_> = tests.iter().map(String::as_str).collect();
        let campaign = Campaign::new(seed, runs);
        for test in racefuzz.test(&fixture, &tests, campaign).args(["--keep-going"]).run()? {
            let label = fixture.label(&test.name);
            eprintln!("replaying {label}");
            let made = replays * test.findings.len() as u64;
            let count = |finding| count_alike(racefuzz, &fixture, finding, replays);
            let alike = test.findings.iter().map(count).sum::<Result<u64>>()?;
            let kinds: Vec<_> = test.findings.iter().map(|finding| &finding.kind[..]).collect();
            table.row(format!("`{label}`"), [kinds.join(", "), grouped(made), grouped(alike)]);
            all_alike += alike;
            all_made += made;
            without_finding += u64::from(kinds.is_empty());
        }
    }
    println!(
        "Each finding of {} runs with seed {seed}, replayed {replays} times in new processes that \
         differ in the environment's size, `TERM` and the cores allowed:\n\n{table}",
        grouped(runs)
    );

    let mut goals = Goals::default();
    let measured = format!("{without_finding} without");
    goals.check("Every test has a finding to replay", measured, without_finding == 0);
    let measured = format!("{} of {}", grouped(all_alike), grouped(all_made));
    goals.check("Every replay has the same kind and schedule", measured, all_alike == all_made);
    Ok(goals)
}

/// How many of `replays` show `finding` again.
pub(super) fn count_alike(
    racefuzz: &Racefuzz,
    fixture: &Fixture,
    finding: &Finding,
    replays: u64,
) -> Result<u64> {
    let cores = affinity::cores()?;
    let core_sets = [&cores[..], &cores[..1], &cores[cores.len() / 2..]];
    let is_alike =
        |other: &Finding| other.kind == finding.kind && other.schedule == finding.schedule;
    let mut alike = 0;
    for index in 0..replays as usize {
        let replay = racefuzz
            .replay(fixture, &finding.seed)
            .env("TERM", TERMINALS[index % TERMINALS.len()])
            .env("PADDING", &"x".repeat(index * PADDING_STEP % MAX_PADDING));
        let tests = affinity::confined(core_sets[index % core_sets.len()], || replay.run())?;
        if tests[0].findings.iter().any(is_alike) {
            alike += 1;
        } else {
            eprintln!("replay {index} of {} differs ({})", finding.seed, tests[0].outcome());
        }
    }
    Ok(alike)
}
