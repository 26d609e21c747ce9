//! Whether memory stays flat through a long campaign.

use std::{process, thread};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use racefuzz::Strategy;

use crate::command::{Campaign, Racefuzz};
use crate::contenders::Shims;
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::resident::{self, INTERVAL};

#[derive(Args)]
pub struct Options {
    /// The campaign's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Its length
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
}

const TEST: &str = "counter::clean";
/// With fewer samples, the early sample could fall in the start-up.
const MIN_SAMPLES: usize = 20;
/// The growth from early to the end, in percent, that still counts as flat.
const MAX_GROWTH: f64 = 10.0;

pub fn run(racefuzz: &Racefuzz, &Options { seed, runs }: &Options) -> Result<Goals> {
    let fixture = Fixture::workloads();
    racefuzz.prepare(&fixture)?;
    let mut samples = Vec::new();
    let campaign = Campaign::whole(seed, runs);
    let tests = racefuzz.test(&fixture, &[TEST], campaign).supervise(|command| {
        samples = resident::watch(command, &fixture)?;
        Ok(())
    })?;
    ensure!(tests[0].is_clean_after(runs), "{TEST} ended early ({})", tests[0].outcome());
    ensure!(samples.len() >= MIN_SAMPLES, "too few samples of the worker; raise `--runs`");

    let mut goals = Goals::default();
    let mut table = Table::new("Process", ["Early", "Middle", "End", "Peak"]);
    let command: Vec<_> = samples.iter().map(|sample| sample.command).collect();
    let worker: Vec<_> = samples.iter().map(|sample| sample.worker).collect();
    let shims = sample_shims(seed, runs)?;
    for (process, sizes) in [("command", command), ("worker", worker), ("shims' process", shims)] {
        let tenth = sizes.len() / 10;
        let peak = |sizes: &[u64]| sizes.iter().copied().max().unwrap_or_default();
        // The very last sample may catch a process that is already giving memory back.
        let (early, end) = (sizes[tenth], peak(&sizes[sizes.len() - tenth..]));
        let cells = [early, sizes[sizes.len() / 2], end, peak(&sizes)];
        table.row(process, cells.map(|size| format!("{:.1}", size as f64 / 1024.0)));
        let growth = (end as f64 / early as f64 - 1.0) * 100.0;
        let wanted = format!("The {process} grows by at most {MAX_GROWTH}% from early to the end");
        goals.check(wanted, format!("{growth:+.1}%"), growth <= MAX_GROWTH);
    }
    // A worker that is replaced now and then would look flat even if it leaked.
    let workers = samples[samples.len() / 10..].chunk_by(|a, b| a.worker_id == b.worker_id).count();
    println!(
        "Resident MiB during {} runs of `{TEST}` under the default strategy, which took {:.0} s. \
         Early is a tenth of the way in, and the end is the peak of the last tenth. Worker \
         processes in that time: {workers}.\n\n{table}",
        grouped(runs),
        tests[0].seconds
    );
    Ok(goals)
}

/// This process's resident KiB while the shims make the same search in it.
fn sample_shims(seed: u64, runs: u64) -> Result<Vec<u64>> {
    let search =
        thread::spawn(move || Shims(Strategy::Auto).fuzz(TEST, Campaign::whole(seed, runs)));
    let mut sizes = Vec::new();
    while !search.is_finished() {
        sizes.extend(resident::of(process::id()));
        thread::sleep(INTERVAL);
    }
    let test = search.join().expect("a search does not panic")?;
    ensure!(test.is_clean_after(runs), "{TEST} ended early on the shims ({})", test.outcome());
    ensure!(sizes.len() >= MIN_SAMPLES, "too few samples of the shims; raise `--runs`");
    Ok(sizes)
}
