//! The exhaustive search on the shims, beside loom's, on the same source.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use rustix::time::{ClockId, clock_gettime};

use super::Filter;
use crate::affinity;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::statistics::interleaved_medians;

mod on_loom {
    use ::loom as rt;

    include!("models.rs");
}

mod on_shims {
    use racefuzz as rt;

    include!("models.rs");
}

/// How many times sooner than loom the search must finish.
const GOAL: f64 = 3.0;

#[derive(Args)]
pub struct Options {
    /// How often each search is timed
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u64).range(1..))]
    rounds: u64,
    #[command(flatten)]
    filter: Filter,
}

/// A tool's `model` function.
type Checker = fn(Box<dyn Fn() + Send + Sync>);

pub fn run(options: &Options) -> Result<Goals> {
    let Options { rounds, ref filter } = *options;
    let is_set = std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with("LOOM_"));
    ensure!(!is_set, "a `LOOM_` variable could bound the searches; unset it");

    let columns = ["Runs", "Seconds", "CPU seconds"];
    let columns = ["loom", "racefuzz"].map(|tool| columns.map(|it| format!("{tool}: {it}")));
    let mut table = Table::new("Test", columns.concat().into_iter().chain(["Sooner".into()]));
    let mut goals = Goals::default();
    let models = on_loom::MODELS.into_iter().zip(on_shims::MODELS);
    for ((name, on_loom), (_, on_shims)) in models.filter(|((name, _), _)| filter.admits(name)) {
        eprintln!("searching {name}");
        let mut subjects: [(Checker, fn()); 2] =
            [(::loom::model, on_loom), (racefuzz::model, on_shims)];
        let medians = affinity::confined(&affinity::cores()?[..1], || {
            interleaved_medians(&mut subjects, rounds, |&mut (check, test), _| search(check, test))
        })?;
        let cells = medians.iter().flat_map(|&[runs, seconds, cpu]| {
            [grouped(runs as u64), format!("{seconds:.3}"), format!("{cpu:.3}")]
        });
        let [_, ratio, cpu_ratio] = [0, 1, 2].map(|figure| medians[0][figure] / medians[1][figure]);
        table.row(format!("`{name}`"), cells.chain([format!("{ratio:.1}×")]));
        let wanted = format!("`{name}`: at least {GOAL}× sooner than loom");
        goals.check(wanted, format!("{ratio:.1}×, and {cpu_ratio:.1}× in CPU time"), ratio >= GOAL);
    }
    println!("`model` without a bound, on one core, as medians of {rounds} rounds:\n\n{table}");
    Ok(goals)
}

/// Searches `test` to the end, and gives the runs, the seconds and the seconds of CPU time.
fn search(check: Checker, test: fn()) -> Result<[f64; 3]> {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    let runs = Arc::new(AtomicU64::new(0));
    let (counted, start, cpu_start) = (Arc::clone(&runs), Instant::now(), cpu_time()?);
    check(Box::new(move || {
        counted.fetch_add(1, Relaxed);
        test();
    }));
    let (time, cpu) = (start.elapsed(), cpu_time()? - cpu_start);
    Ok([runs.load(Relaxed) as f64, time.as_secs_f64(), cpu.as_secs_f64()])
}
