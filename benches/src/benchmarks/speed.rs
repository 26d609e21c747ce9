//! Runs per second on one core.

use anyhow::{Result, ensure};
use clap::Args;
use racefuzz::Strategy;

use super::{Filter, Timing};
use crate::affinity;
use crate::command::Racefuzz;
use crate::contenders::{Contender, Native, Shims, Shuttle};
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::statistics::interleaved_medians;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    timing: Timing,
    #[command(flatten)]
    filter: Filter,
}

struct Workload {
    call: &'static str,
    test: &'static str,
}

const WORKLOADS: [Workload; 3] = [
    Workload { call: "counter(4, 25)", test: "counter::clean" },
    Workload { call: "queue(20)", test: "queue::clean" },
    Workload { call: "lost_update(false)", test: "lost_update::clean" },
];

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let Timing { rounds, runs } = options.timing;
    let baseline = Shuttle::Random;
    // Each with the multiple of the baseline's speed that it must reach on each workload.
    let challengers: [(&dyn Contender, [Option<f64>; WORKLOADS.len()]); _] = [
        (&Native { racefuzz, strategy: Some(Strategy::Random) }, [Some(1.5), Some(1.5), None]),
        (&Native { racefuzz, strategy: None }, [Some(1.0), Some(1.0), None]),
        (&Shims(Strategy::Random), [Some(3.0), Some(3.0), Some(1.0)]),
        (&Shims(Strategy::Auto), [Some(1.5), Some(1.5), None]),
    ];
    let mut contenders: Vec<&dyn Contender> = vec![&baseline];
    contenders.extend(challengers.map(|(contender, _)| contender));

    let workloads: Vec<_> =
        WORKLOADS.iter().enumerate().filter(|(_, w)| options.filter.admits(w.call)).collect();
    ensure!(!workloads.is_empty(), "no program matches the filter");
    racefuzz.prepare(&Fixture::workloads())?;
    // The last core, because the first tends to serve more interrupts.
    let core = affinity::cores()?.pop();

    let mut goals = Goals::default();
    let mut table = Table::new("Program", contenders.iter().map(|contender| contender.name()));
    for (row, Workload { call, test }) in workloads {
        let measure = |contender: &mut &dyn Contender, round| {
            let speed = contender.runs_per_second(test, round, runs)?;
            eprintln!("{test}, round {round}, {}: {speed:.0} runs/s", contender.name());
            Ok([speed])
        };
        let measure_all = || interleaved_medians(&mut contenders, rounds, measure);
        let speeds = affinity::confined(core.as_slice(), measure_all)?.into_flattened();
        let mut cells = vec![grouped(speeds[0].round() as u64)];
        for (&(contender, multiples), speed) in challengers.iter().zip(&speeds[1..]) {
            let ratio = speed / speeds[0];
            cells.push(format!("{} ({ratio:.2}×)", grouped(speed.round() as u64)));
            if let Some(least) = multiples[row] {
                let (name, baseline) = (contender.name(), baseline.name());
                let wanted = format!("`{call}`: {name} is at least {least:.1}× {baseline}");
                goals.check(wanted, format!("{ratio:.2}×"), ratio >= least);
            }
        }
        table.row(format!("`{call}`"), cells);
    }
    let runs = grouped(runs);
    println!(
        "Runs per second on one core, as medians of {rounds} rounds of {runs} runs:\n\n{table}"
    );
    Ok(goals)
}
