//! The programs of `targets/` on the shims: each bug is found within few runs and replays from its
//! seed, and each fixed twin stays clean.

mod atomicity;
mod races;
mod waiting;
mod workloads;

use racefuzz::{Config, Kind, Status, thread};

const SEEDS: usize = 20;

/// Runs two closures, each on a thread of its own, and waits for both.
fn concurrently(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

fn config(seed: u64) -> Config {
    Config::new().seed(seed)
}

/// Checks that every seed finds a bug of `kind` that replays, and that the median of the runs which
/// that takes is at most `most`. Returns the median.
#[track_caller]
fn assert_found(kind: Kind, most: u32, program: impl Fn() + Copy + Send + Sync + 'static) -> f64 {
    let mut runs = Vec::new();
    for seed in 1..=SEEDS as u64 {
        let report = config(seed).runs(2000).run(program);
        let found = report.findings().iter().find(|finding| finding.kind == kind);
        let found = found.unwrap_or_else(|| panic!("seed {seed} found no {kind:?}:\n{report}"));
        let replay = Config::new().replay(&found.seed, program);
        let mut again = replay.findings().iter();
        assert!(again.any(|f| f.kind == kind && f.schedule == found.schedule), "{replay}");
        runs.push(found.first_run);
    }
    runs.sort_unstable();
    let median = (runs[SEEDS / 2 - 1] + runs[SEEDS / 2]) as f64 / 2.0;
    println!("{}: median {median} of {runs:?}", std::panic::Location::caller());
    assert!(median <= most.into(), "the median is over {most}");
    median
}

#[track_caller]
fn assert_clean(program: impl Fn() + Send + Sync + 'static) {
    let report = config(1).runs(500).run(program);
    assert!(report.status() == Status::Clean && report.warnings().is_empty(), "{report}");
}
