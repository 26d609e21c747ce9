//! The sampler on four workloads: what it costs beside the plain release build, and which of the
//! planted races it finds.

mod workloads;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};

use self::workloads::{Programs, Size, WORKLOADS};
use super::Filter;
use crate::command::Racefuzz;
use crate::goals::Goals;
use crate::markdown::Table;
use crate::statistics::median;

const MEAN_GOAL: f64 = 5.0;
const WORST_GOAL: f64 = 15.0;
const RACES_GOAL: usize = 8;

#[derive(Args)]
pub struct Options {
    /// Timed pairs of runs of each workload, in both modes at the default rate
    #[arg(long, default_value_t = 9, value_parser = value_parser!(u64).range(1..))]
    pairs: u64,
    /// The same for the other rows
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..))]
    other_pairs: u64,
    /// The runs within which the races must be found
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u64).range(1..))]
    runs: u64,
    /// Seconds of work in a run
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..))]
    seconds: u64,
    #[command(flatten)]
    filter: Filter,
}

/// One way to run the sampled build.
struct Row {
    name: &'static str,
    /// Its variables, without `RACEFUZZ_SAMPLE_`. None leaves the sampler off.
    settings: Option<&'static [(&'static str, &'static str)]>,
    /// Whether operations are ten times as frequent.
    is_dense: bool,
    /// By workload, the percentage by which each run was slower than the plain one beside it.
    overheads: [Vec<f64>; 4],
    /// By workload.
    runs: [u64; 4],
    /// By race, the runs that saw it, from 1.
    seen_in: BTreeMap<String, Vec<u64>>,
    unplanted: usize,
}

const DEFAULT: &str = "clock, default rate";

fn rows() -> Vec<Row> {
    let row = |name, settings, is_dense| {
        let (overheads, runs, seen_in) = Default::default();
        Row { name, settings, is_dense, overheads, runs, seen_in, unplanted: 0 }
    };
    vec![
        row(DEFAULT, Some(&[]), false),
        row("collide, default rate", Some(&[("MODE", "collide")]), false),
        row("clock, 0.5%", Some(&[("RATE", "0.5%")]), false),
        row("collide, 0.5%", Some(&[("MODE", "collide"), ("RATE", "0.5%")]), false),
        row("clock, 20%", Some(&[("RATE", "20%")]), false),
        row("collide, 20%", Some(&[("MODE", "collide"), ("RATE", "20%")]), false),
        row("software check", Some(&[("WATCH", "software")]), false),
        row("switched off", None, false),
        row("ten times the density", Some(&[]), true),
    ]
}

impl Row {
    /// Runs a workload once more, and gives its seconds and output.
    fn run(&mut self, programs: &Programs, workload: usize, size: Size) -> Result<(f64, String)> {
        let run = programs.sampled(WORKLOADS[workload], size, self.settings)?;
        self.runs[workload] += 1;
        self.unplanted += run.unplanted;
        for race in run.races {
            self.seen_in.entry(race).or_default().push(self.runs[workload]);
        }
        Ok((run.seconds, run.output))
    }

    fn overheads(&self) -> [f64; 4] {
        self.overheads.each_ref().map(|pairs| median(pairs.iter().copied()))
    }

    fn mean(&self) -> f64 {
        self.overheads().iter().sum::<f64>() / WORKLOADS.len() as f64
    }

    fn found_within(&self, runs: u64) -> usize {
        self.seen_in.values().filter(|seen| seen[0] <= runs).count()
    }

    /// Runs each workload until all its races are found, or it has run `most` times.
    fn search(&mut self, programs: &Programs, size: Size, most: u64) -> Result<()> {
        for (index, workload) in WORKLOADS.into_iter().enumerate() {
            eprintln!("searching {workload}: {}", self.name);
            while self.runs[index] < most
                && !programs.races_of(workload).all(|race| self.seen_in.contains_key(race))
            {
                self.run(programs, index, size)?;
            }
        }
        Ok(())
    }
}

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let mut rows = rows();
    rows.retain(|row| options.filter.admits(row.name));
    ensure!(!rows.is_empty(), "no row matches the filter");
    let programs = Programs::build(racefuzz)?;
    let size = programs.calibrate(options.seconds)?;

    let pairs_of = |row: &Row| match row.name.ends_with("default rate") {
        true => options.pairs,
        false => options.other_pairs,
    };
    for round in 0..options.pairs.max(options.other_pairs) {
        eprintln!("round {}", round + 1);
        let mut due: Vec<_> = rows.iter_mut().filter(|row| round < pairs_of(row)).collect();
        for alike in due.chunk_by_mut(|a, b| a.is_dense == b.is_dense) {
            alike.chunks_mut(2).try_for_each(|two| time(two, &programs, size, round))?;
        }
    }

    let fewest = options.pairs.min(options.other_pairs);
    let last = format!("Races in {fewest} runs");
    let mut table = Table::new("Sampler", WORKLOADS.into_iter().chain(["Mean", &last]));
    for row in &rows {
        let percentages = row.overheads().into_iter().chain([row.mean()]);
        let found = row.found_within(fewest).to_string();
        table.row(row.name, percentages.map(|it| format!("{it:.1}%")).chain([found]));
    }
    println!("Median overhead beside the plain release build, {size}:\n\n{table}");

    let mut goals = Goals::default();
    if let Some((default, others)) = rows.split_first_mut().filter(|(row, _)| row.name == DEFAULT) {
        let (mean, worst) = (default.mean(), default.overheads().into_iter().fold(0.0, f64::max));
        let wanted = format!("Under {MEAN_GOAL}% mean overhead, and {WORST_GOAL}% at worst");
        let is_met = mean < MEAN_GOAL && worst < WORST_GOAL;
        goals.check(wanted, format!("{mean:.1}% and {worst:.1}%"), is_met);
        compare(default, rival(others, mean), &programs, size, options.runs, &mut goals)?;
    }
    let unplanted: usize = rows.iter().map(|row| row.unplanted).sum();
    goals.check("No race but the planted ones", format!("{unplanted} others"), unplanted == 0);
    Ok(goals)
}

/// Times one or two rows on every workload, on either side of one plain run. They change sides in
/// each round.
fn time(rows: &mut [&mut Row], programs: &Programs, size: Size, round: u64) -> Result<()> {
    let size = if rows[0].is_dense { size.dense() } else { size };
    for (index, workload) in WORKLOADS.into_iter().enumerate() {
        let (mut sampled, mut plain) = ([None, None], None);
        for side in if round.is_multiple_of(2) { [0, 2, 1] } else { [1, 2, 0] } {
            match rows.get_mut(side) {
                Some(row) => sampled[side] = Some(row.run(programs, index, size)?),
                None if side == 2 => plain = Some(programs.plain(workload, size)?),
                None => {}
            }
        }
        let plain = plain.expect("side 2 is the plain run");
        for (row, (seconds, output)) in rows.iter_mut().zip(sampled.into_iter().flatten()) {
            ensure!(output == plain.output, "{workload} gives another result: {}", row.name);
            row.overheads[index].push((seconds / plain.seconds - 1.0) * 100.0);
        }
    }
    Ok(())
}

/// The cheapest row of `collide` that costs at least `overhead`, or else the dearest.
fn rival(rows: &mut [Row], overhead: f64) -> Option<&mut Row> {
    let mut rivals: Vec<_> =
        rows.iter_mut().filter(|row| row.name.starts_with("collide")).collect();
    rivals.sort_by(|a, b| a.mean().total_cmp(&b.mean()));
    let cheaper = rivals.partition_point(|row| row.mean() < overhead);
    rivals.truncate(cheaper + 1);
    rivals.pop()
}

fn compare(
    default: &mut Row,
    rival: Option<&mut Row>,
    programs: &Programs,
    size: Size,
    runs: u64,
    goals: &mut Goals,
) -> Result<()> {
    let mut rows = Vec::from_iter([default].into_iter().chain(rival));
    rows.iter_mut().try_for_each(|row| row.search(programs, size, runs))?;

    let mut table = Table::new("Race", rows.iter().map(|row| row.name));
    let mut planted = 0;
    for (index, workload) in WORKLOADS.into_iter().enumerate() {
        for race in programs.races_of(workload) {
            let seen = |row: &Row| row.seen_in.get(race).map_or(0, Vec::len);
            let cells = rows.iter().map(|row| format!("{} of {}", seen(row), row.runs[index]));
            table.row(format!("{workload}: `{race}`"), cells);
            planted += 1;
        }
    }
    println!(
        "The runs that saw each race. A workload stops once all its races are seen:\n\n{table}"
    );

    let found = rows[0].found_within(runs);
    let wanted = format!("{RACES_GOAL} of the {planted} races within {runs} runs");
    goals.check(wanted, found.to_string(), found >= RACES_GOAL);
    if let [default, rival] = &rows[..] {
        let (ours, theirs, rivals) = (default.mean(), rival.mean(), rival.found_within(runs));
        let measured = format!("{found} at {ours:.1}%, against {rivals} at {theirs:.1}%");
        let wanted = "As many as `collide` finds with no less overhead";
        goals.check(wanted, measured, found >= rivals && theirs >= ours);
    }
    Ok(())
}
