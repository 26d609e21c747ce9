//! How time and memory grow with a run's steps, and a step's cost with the threads that are alive.

use std::fmt;

use anyhow::{Context, Result, ensure};
use racefuzz::Strategy;

use crate::command::{Campaign, Racefuzz, name_of};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::resident;
use crate::statistics::interleaved_medians;

const MILLION: u64 = 1_000_000;
const ROUNDS: u64 = 5;

/// How much dearer a step may be in a run ten times as long, and still count as linear.
const LINEAR: f64 = 1.25;
const THREADS_GOAL: f64 = 5.0;

/// A counter, and how it is searched.
#[derive(Clone, Copy)]
struct Setting {
    counter: &'static str,
    strategy: Strategy,
    runs: u64,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.counter, name_of(Some(self.strategy)))
    }
}

/// `auto` observes its first run, and directs its second.
const SETTINGS: [Setting; 3] = [
    Setting { counter: "atomic", strategy: Strategy::Random, runs: 1 },
    Setting { counter: "mutex", strategy: Strategy::Random, runs: 1 },
    Setting { counter: "atomic", strategy: Strategy::Auto, runs: 2 },
];

pub fn run(racefuzz: &Racefuzz) -> Result<Goals> {
    let columns = ["Strategy", "Threads", "Increments in a run", "ns a step", "Peak MiB"];
    let (mut table, mut goals) = (Table::new("Counter", columns), Goals::default());
    let mut show = |setting: Setting, (threads, steps), cost: [f64; 2]| {
        let shape = [name_of(Some(setting.strategy)).into(), grouped(threads), grouped(steps)];
        table.row(setting.counter, shape.into_iter().chain(cost.map(|it| format!("{it:.0}"))));
    };
    for setting in SETTINGS {
        // Starting the threads and predicting weigh more in a shorter run, which is to its loss.
        let mut shapes = [(4, MILLION), (4, 10 * MILLION), (1000, 5 * MILLION)];
        let costs =
            interleaved_medians(&mut shapes, ROUNDS, |it, _| measure(racefuzz, setting, *it))?;
        shapes.into_iter().zip(&costs).for_each(|(shape, &cost)| show(setting, shape, cost));
        let ([short, short_memory], [long, long_memory]) = (costs[0], costs[1]);
        let [crowded, _] = costs[2];
        let mut at_most = |what: &str, ratio: f64, limit: f64| {
            let wanted = format!("{setting}: {what} at most {limit} times");
            goals.check(wanted, format!("{ratio:.2}"), ratio <= limit);
        };
        at_most("ten times the steps make a step dearer", long / short, LINEAR);
        at_most("ten times the steps make memory grow", long_memory / short_memory, 10.0);
        at_most("1,000 threads for 4 make a step dearer", crowded / long, THREADS_GOAL);
    }
    let largest = (10_000, 20 * MILLION);
    show(SETTINGS[0], largest, measure(racefuzz, SETTINGS[0], largest)?);
    println!(
        "Threads that add to one counter, with one job. Time is the search's, starting the worker \
         and predicting included; memory is the command's and its worker's together.\n\n{table}"
    );
    Ok(goals)
}

/// Gives the nanoseconds that a step takes, and the peak of memory in MiB.
fn measure(
    racefuzz: &Racefuzz,
    setting: Setting,
    (threads, steps): (u64, u64),
) -> Result<[f64; 2]> {
    eprintln!("{setting}: {threads} threads, {} steps", grouped(steps));
    let Setting { counter, strategy, runs } = setting;
    let (fixture, mut peak) = (Fixture::workloads(), None);
    let campaign = Campaign { strategy: Some(strategy), ..Campaign::new(1, runs) };
    let arguments = [counter.into(), threads.to_string(), steps.to_string()];
    let tests = racefuzz.program(&fixture, &arguments, campaign).supervise(|command| {
        peak = resident::watch(command, &fixture)?.iter().map(|at| at.command + at.worker).max();
        Ok(())
    })?;
    let test = &tests[0];
    let is_whole = test.is_clean_after(runs) && test.cut_short == 0;
    ensure!(is_whole, "it ended early ({})", test.outcome());
    let peak = peak.context("its worker was never seen")?;
    Ok([test.seconds * 1e9 / test.steps as f64, peak as f64 / 1024.0])
}
