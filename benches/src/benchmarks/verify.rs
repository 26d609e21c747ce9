//! Verdicts: the real bugs' tests, against the releases before and after their fixes.

use anyhow::{Result, ensure};
use clap::Args;

use super::Filter;
use crate::command::Racefuzz;
use crate::fixture::Fixture;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Test;

/// The time within which a verdict counts.
const SECONDS: f64 = 60.0;

#[derive(Args)]
pub struct Options {
    /// The seed of the runs that come before the exhaustive search
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    filter: Filter,
}

pub fn run(racefuzz: &Racefuzz, Options { seed, filter }: &Options) -> Result<Goals> {
    let columns = ["Buggy", "Runs", "Seconds", "Fixed", "Pre-emptions", "Runs", "Seconds"];
    let mut table = Table::new("Bug", columns);
    let verify = |fixture| racefuzz.verify(fixture, *seed).run().map(|mut tests| tests.remove(0));
    let (buggy, fixed) = (Fixture::buggy()?, Fixture::fixed()?);
    let twins = buggy.iter().filter(|fixture| fixture.is_real()).zip(&fixed);
    let (mut found, mut covered, mut all) = (0, 0, 0);
    for (buggy, fixed) in twins.filter(|(buggy, _)| filter.admits(&buggy.name)) {
        eprintln!("verifying {}", buggy.name);
        let (before, after) = (verify(buggy)?, verify(fixed)?);
        all += 1;
        found += usize::from(answers(&before, &["insufficient", "deadlock"]));
        // Chance that is not searched can leave a fix `inconclusive` although every schedule passes.
        let is_covered = answers(&after, &["verified", "inconclusive"])
            && after.exploration.as_ref().is_some_and(|it| it.complete);
        covered += usize::from(is_covered);
        let bound = match after.exploration.as_ref().and_then(|it| it.preemptions) {
            Some(bound) => bound.to_string(),
            None if is_covered => "any".into(),
            None => "–".into(),
        };
        let mut cells = [cells(&before), cells(&after)].concat();
        cells.insert(4, bound);
        table.row(format!("`{}`", buggy.name), cells);
    }
    ensure!(all > 0, "no bug matches the filter");
    println!("`verify` with its defaults, and seed {seed}:\n\n{table}");

    let mut goals = Goals::default();
    goals.check("Each bug is found within a minute", format!("{found} of {all}"), found == all);
    let wanted = "Each fix passes every schedule within the bound, within a minute";
    goals.check(wanted, format!("{covered} of {all}"), covered == all);
    Ok(goals)
}

fn answers(test: &Test, verdicts: &[&str]) -> bool {
    test.seconds <= SECONDS && test.verdict.as_deref().is_some_and(|it| verdicts.contains(&it))
}

fn cells(test: &Test) -> [String; 3] {
    let verdict = test.verdict.clone().unwrap_or_else(|| test.outcome());
    [verdict, grouped(test.runs), format!("{:.2}", test.seconds)]
}
