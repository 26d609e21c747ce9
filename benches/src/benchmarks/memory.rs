//! Whether memory stays flat through a long campaign.

use std::path::Path;
use std::time::Duration;
use std::{fs, process, thread};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use racefuzz::Strategy;

use crate::command::{Campaign, Racefuzz};
use crate::contenders::Shims;
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};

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
const INTERVAL: Duration = Duration::from_millis(20);
/// With fewer, the early sample could fall in the start-up.
const MIN_SAMPLES: usize = 20;
/// The growth from early to the end, in percent, that still counts as flat.
const MAX_GROWTH: f64 = 10.0;

/// Resident KiB at one moment of the search.
struct Sample {
    command: u64,
    worker: u64,
    worker_id: u32,
}

pub fn run(racefuzz: &Racefuzz, &Options { seed, runs }: &Options) -> Result<Goals> {
    let fixture = Fixture::workloads();
    racefuzz.prepare(&fixture)?;
    let target_dir = fixture.target_dir.canonicalize()?;
    let mut samples = Vec::new();
    let campaign = Campaign { strategy: None, seed, runs };
    let tests = racefuzz.test(&fixture, &[TEST], campaign).supervise(|command| {
        while command.try_wait()?.is_none() {
            samples.extend(sample(command.id(), &target_dir));
            thread::sleep(INTERVAL);
        }
        Ok(())
    })?;
    ensure!(tests[0].is_clean_after(runs), "{TEST} ended early ({})", tests[0].verdict());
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
    let search = thread::spawn(move || Shims(Strategy::Auto).fuzz(TEST, seed, runs));
    let mut sizes = Vec::new();
    while !search.is_finished() {
        sizes.extend(resident(process::id()));
        thread::sleep(INTERVAL);
    }
    let test = search.join().expect("a search does not panic")?;
    ensure!(test.is_clean_after(runs), "{TEST} ended early on the shims ({})", test.verdict());
    ensure!(sizes.len() >= MIN_SAMPLES, "too few samples of the shims; raise `--runs`");
    Ok(sizes)
}

/// Nothing unless the command has a worker: a child that runs an executable from `target_dir`.
fn sample(command: u32, target_dir: &Path) -> Option<Sample> {
    let is_worker = |child: &u32| {
        fs::read_link(format!("/proc/{child}/exe")).is_ok_and(|exe| exe.starts_with(target_dir))
    };
    let worker_id = children(command).into_iter().find(is_worker)?;
    Some(Sample { command: resident(command)?, worker: resident(worker_id)?, worker_id })
}

fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

fn resident(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    size.split_whitespace().next()?.parse().ok()
}
