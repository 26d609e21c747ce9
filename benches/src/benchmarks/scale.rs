//! How time and memory grow with a run's steps, and a step's cost with the threads that are alive.

use anyhow::{Result, ensure};

use crate::command::{Campaign, Racefuzz};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::resident;

/// Several, so that starting the threads' donors and the first trace are not all that is measured.
const RUNS: u64 = 3;

const MILLION: u64 = 1_000_000;

/// How much dearer a step may be in a run ten times as long, and still count as linear.
const LINEAR: f64 = 1.25;
const CROWD_GOAL: f64 = 5.0;

/// What one campaign cost.
struct Cost {
    nanos_per_step: f64,
    mebibytes: f64,
}

pub fn run(racefuzz: &Racefuzz) -> Result<Goals> {
    let columns = ["Strategy", "Threads", "Steps in a run", "ns a step", "Peak MiB"];
    let (mut table, mut goals) = (Table::new("Counter", columns), Goals::default());
    for (counter, strategy) in
        [("atomic", "random"), ("atomic", "auto"), ("mutex", "random"), ("mutex", "auto")]
    {
        let mut cost = |threads, steps| -> Result<Cost> {
            let cost = measure(racefuzz, counter, strategy, threads, steps)?;
            let figures =
                [cost.nanos_per_step, cost.mebibytes].map(|figure| format!("{figure:.0}"));
            let shape = [strategy.into(), grouped(threads), grouped(steps)];
            table.row(counter, shape.into_iter().chain(figures));
            Ok(cost)
        };
        let (short, long) = (cost(4, MILLION)?, cost(4, 10 * MILLION)?);
        let crowd = cost(1000, 10 * MILLION)?;
        if (counter, strategy) == ("mutex", "auto") {
            cost(10_000, 30 * MILLION)?;
        }
        let mut at_most = |what: &str, ratio: f64, limit: f64| {
            let wanted = format!("{counter}, {strategy}: {what} at most {limit} times");
            goals.check(wanted, format!("{ratio:.2}"), ratio <= limit);
        };
        at_most(
            "ten times the steps make a step dearer",
            long.nanos_per_step / short.nanos_per_step,
            LINEAR,
        );
        at_most("ten times the steps make memory grow", long.mebibytes / short.mebibytes, 10.0);
        at_most(
            "1,000 threads for 4 make a step dearer",
            crowd.nanos_per_step / long.nanos_per_step,
            CROWD_GOAL,
        );
    }
    println!(
        "Threads that add to one counter, {RUNS} runs with one job. Time is the search's, predicting \
         included; memory is the command's and its workers' together.\n\n{table}"
    );
    Ok(goals)
}

fn measure(
    racefuzz: &Racefuzz,
    counter: &str,
    strategy: &'static str,
    threads: u64,
    steps: u64,
) -> Result<Cost> {
    eprintln!("{counter}, {strategy}: {threads} threads, {} steps", grouped(steps));
    let (fixture, mut peak) = (Fixture::workloads(), 0);
    let campaign = Campaign { strategy: Some(strategy), seed: 1, runs: RUNS };
    let arguments = [counter.into(), threads.to_string(), steps.to_string()];
    let tests = racefuzz.program(&fixture, &arguments, campaign).supervise(|command| {
        peak = resident::watch(command, &fixture)?
            .iter()
            .map(|at| at.command + at.worker)
            .max()
            .unwrap_or(0);
        Ok(())
    })?;
    let test = &tests[0];
    ensure!(
        test.is_clean_after(RUNS) && test.cut_short == 0,
        "it ended early ({})",
        test.verdict()
    );
    ensure!(peak > 0, "its worker was never seen");
    Ok(Cost {
        nanos_per_step: test.seconds * 1e9 / test.steps as f64,
        mebibytes: peak as f64 / 1024.0,
    })
}
