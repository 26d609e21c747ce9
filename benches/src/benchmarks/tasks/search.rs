//! The default search, on the bugs and on the correct programs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Options, Suite};
use crate::command::{Campaign, Racefuzz};
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Test;
use crate::statistics::{geometric_mean, median};

/// The most runs that a bug may take, as a median.
const EACH: f64 = 30.0;
/// The most that the geometric mean of those medians may be, for each crate of planted bugs.
const MEAN: f64 = 8.0;
/// The group of the bugs from published crates.
const REAL: &str = "real";

pub fn bugs(
    racefuzz: &Racefuzz,
    suites: &[Suite],
    options: &Options,
    goals: &mut Goals,
) -> Result<()> {
    let Options { seeds, runs, .. } = *options;
    let mut table = Table::new("Bug", ["Found as", "Median runs", "Most runs"]);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for suite in suites {
        let mut reports = Vec::new();
        for seed in 1..=seeds {
            reports.extend(suite.fuzz(racefuzz, &suite.bugs, Campaign::new(seed, runs))?);
        }
        let group = if suite.fixture.is_real() { REAL } else { &suite.fixture.name };
        for bug in &suite.bugs {
            let trials = reports.iter().filter(|test| test.name == *bug);
            let findings = trials.clone().flat_map(|test| &test.findings);
            let kinds = Vec::from_iter(BTreeSet::from_iter(findings.map(|it| &it.kind[..])));
            let counts = trials.map(Test::runs_to_finding);
            let (typical, most) = (median(counts.clone()), counts.fold(0.0, f64::max));
            table.row(suite.row(bug), [kinds.join(", "), typical.to_string(), most.to_string()]);
            groups.entry(group).or_default().push(typical);
        }
    }
    let runs = grouped(runs);
    println!("Runs to the finding, over {seeds} seeds of at most {runs} runs:\n\n{table}");

    for (group, medians) in groups {
        let (worst, mean) = (medians.iter().copied().fold(0.0, f64::max), geometric_mean(&medians));
        let wanted = format!("`{group}`: each median is at most {EACH} runs");
        let measured = format!("{worst} at worst, {mean:.1} as a geometric mean");
        goals.check(wanted, measured, worst <= EACH);
        if group != REAL {
            let wanted = format!("`{group}`: their geometric mean is at most {MEAN}");
            goals.check(wanted, format!("{mean:.1}"), mean <= MEAN);
        }
    }
    Ok(())
}

pub fn correct(
    racefuzz: &Racefuzz,
    suites: &[Suite],
    options: &Options,
    goals: &mut Goals,
) -> Result<()> {
    let mut table = Table::new("Correct program", ["Status", "Runs", "Seconds"]);
    let mut results = Vec::new();
    for suite in suites {
        for test in suite.fuzz(racefuzz, &suite.correct, Campaign::new(1, options.runs))? {
            let cells = [test.outcome(), grouped(test.runs), format!("{:.1}", test.seconds)];
            table.row(suite.row(&test.name), cells);
            results.push(test.is_clean_after(options.runs));
        }
    }
    println!("The correct programs, with seed 1:\n\n{table}");
    goals.check_each(
        format!("Every correct program is clean for {} runs", grouped(options.runs)),
        &results,
    );
    Ok(())
}
