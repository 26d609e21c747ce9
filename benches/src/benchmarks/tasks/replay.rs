//! Whether the finding of each bug repeats from its seed.

use anyhow::Result;

use super::{Options, Suite};
use crate::benchmarks::replay::count_alike;
use crate::command::{Campaign, Racefuzz};
use crate::goals::Goals;
use crate::markdown::Table;

pub fn run(
    racefuzz: &Racefuzz,
    suites: &[Suite],
    options: &Options,
    goals: &mut Goals,
) -> Result<()> {
    let Options { runs, replays, .. } = *options;
    let mut table = Table::new("Bug", ["Found as", "Same kind and schedule"]);
    let mut results = Vec::new();
    for suite in suites {
        for test in suite.fuzz(racefuzz, &suite.bugs, Campaign::new(1, runs))? {
            eprintln!("replaying {}", suite.fixture.label(&test.name));
            let (kind, alike) = match test.findings.first() {
                Some(it) => (&it.kind[..], count_alike(racefuzz, &suite.fixture, it, replays)?),
                None => ("not found", 0),
            };
            table.row(suite.row(&test.name), [kind, &format!("{alike} of {replays}")]);
            results.push(alike == replays);
        }
    }
    println!("Each finding of seed 1, replayed in new processes:\n\n{table}");
    goals.check_each(format!("Each finding replays {replays} times of {replays}"), &results);
    Ok(())
}
