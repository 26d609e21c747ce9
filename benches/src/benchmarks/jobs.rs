//! How runs per second grow with `--jobs`, and what a test costs before its first run.

use std::fmt::Write;
use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use racefuzz::Strategy;

use super::{Filter, Timing};
use crate::affinity;
use crate::command::{Campaign, Racefuzz, name_of};
use crate::fixture::{Fixture, checkout};
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::statistics::{interleaved_medians, median};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    timing: Timing,
    /// Tests in the generated suite
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(100..))]
    tests: u64,
    #[command(flatten)]
    filter: Filter,
}

const ROWS: [&[&str]; 3] = [
    &["counter::clean"],
    &["queue::clean"],
    &["counter::clean", "lost_update::clean", "queue::clean"],
];

const LEAST_GAIN: f64 = 1.7;

/// In the generated suite, one test in this many has interleavings without end.
const RICH_EVERY: u64 = 100;

/// The generated suite's budget, for each test.
const MILLISECONDS_EACH: u64 = 20;

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    ensure!(affinity::cores()?.len() >= 2, "two jobs need two cores");
    let mut goals = Goals::default();
    let [wants_gain, wants_suite] = ["gain", "suite"].map(|part| options.filter.admits(part));
    ensure!(wants_gain || wants_suite, "the filter matches neither `gain` nor `suite`");
    if wants_gain {
        scaling(racefuzz, &options.timing, &mut goals)?;
    }
    if wants_suite {
        large_suite(racefuzz, options.tests, &mut goals)?;
    }
    Ok(goals)
}

fn scaling(racefuzz: &Racefuzz, timing: &Timing, goals: &mut Goals) -> Result<()> {
    let &Timing { rounds, runs } = timing;
    let workloads = Fixture::workloads();
    racefuzz.prepare(&workloads)?;
    // The wall time of the whole command, less that of one with next to no runs.
    let seconds = |tests: &[&str], campaign: Campaign| -> Result<f64> {
        let time = |runs| {
            let started = Instant::now();
            let reports = racefuzz.test(&workloads, tests, Campaign { runs, ..campaign }).run()?;
            let are_clean = reports.iter().all(|test| test.is_clean_after(runs));
            ensure!(are_clean, "{tests:?} stopped early");
            Ok((started.elapsed().as_secs_f64(), reports[0].seconds))
        };
        let (whole, searching) = time(campaign.runs)?;
        // One test's report has the exact time.
        Ok(if tests.len() == 1 { searching } else { whole - time(1)?.0 })
    };

    let mut table = Table::new("Tests", ["Strategy", "1 job", "2 jobs", "Gain"]);
    for tests in ROWS {
        for strategy in [None, Some(Strategy::Random)] {
            let speeds = interleaved_medians(&mut [1, 2], rounds, |&mut jobs, seed| {
                let took =
                    seconds(tests, Campaign { strategy, jobs, ..Campaign::whole(seed, runs) })?;
                Ok([(runs * tests.len() as u64) as f64 / took])
            })?;
            let ([one], [two]) = (speeds[0], speeds[1]);
            let (name, strategy) = (format!("`{}`", tests.join("`, `")), name_of(strategy));
            let gain = format!("{:.2}×", two / one);
            eprintln!("{name}, {strategy}: {gain}");
            table.row(&name, [strategy, &grouped(one as u64), &grouped(two as u64), &gain]);
            let wanted = format!("{name}, {strategy}: two jobs are at least {LEAST_GAIN}× one");
            goals.check(wanted, gain, two / one >= LEAST_GAIN);
        }
    }
    println!(
        "Runs per second, as medians of {rounds} rounds of {} runs:\n\n{table}",
        grouped(runs)
    );
    Ok(())
}

fn large_suite(racefuzz: &Racefuzz, count: u64, goals: &mut Goals) -> Result<()> {
    let suite = generate(count)?;
    racefuzz.prepare(&suite)?;
    let search =
        |runs, jobs| racefuzz.test(&suite, &[], Campaign { jobs, ..Campaign::new(1, runs) });

    let first_runs = search(1, 1).run()?;
    let start_up = median(first_runs.iter().map(|test| test.seconds * 1000.0));
    println!(
        "Starting one of {} tests and making its first run takes {start_up:.1} ms.\n",
        grouped(count)
    );

    let budget = count * MILLISECONDS_EACH;
    let (started, mut took) = (Instant::now(), 0.0);
    // Reading the report is not the command's time.
    let tests =
        search(u64::MAX, 2).args([format!("--total-time={budget}ms")]).supervise(|command| {
            command.wait()?;
            took = started.elapsed().as_secs_f64() * 1000.0 / budget as f64;
            Ok(())
        })?;
    let wanted = "the command ends within 1.1× its `--total-time`";
    goals.check(wanted, format!("{took:.2}×"), took <= 1.1);
    let clean = tests.iter().filter(|test| test.status == "clean").count() as u64;
    goals.check("every test gets a look", format!("{clean} of {count}"), clean == count);
    let [rich, poor] = ["rich", "poor"].map(|kind| {
        median(tests.iter().filter(|test| test.name.starts_with(kind)).map(|test| test.seconds))
    });
    let wanted = "tests with new interleavings get at least 5× the time of the others";
    goals.check(wanted, format!("{:.1}×", rich / poor), rich >= 5.0 * poor);
    Ok(())
}

/// A crate with `count` clean tests, of which a few have many interleavings.
fn generate(count: u64) -> Result<Fixture> {
    let mut source = String::from(
        "#![cfg(test)]
        use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        #[inline(never)]
        fn count(times: u32) {
            let counter = AtomicU32::new(0);
            let add = || (0..times).for_each(|_| _ = counter.fetch_add(1, SeqCst));
            std::thread::scope(|scope| _ = (scope.spawn(add), add()));
        }\n",
    );
    for number in 0..count {
        let (kind, times) = if number % RICH_EVERY == 0 { ("rich", 50) } else { ("poor", 1) };
        writeln!(source, "#[test] fn {kind}_{number}() {{ count({times}) }}")?;
    }
    let target = checkout().join("benches/target");
    let folder = target.join("generated-suite");
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("src/lib.rs"), source)?;
    fs::write(
        folder.join("Cargo.toml"),
        "package = { name = 'suite', edition = '2024' }\n[workspace]",
    )?;
    fs::write(
        folder.join("Cargo.lock"),
        "version = 4\n[[package]]\nname = 'suite'\nversion = '0.0.0'",
    )?;
    Ok(Fixture { name: "a generated suite".into(), folder, target_dir: target.join("fixtures") })
}
