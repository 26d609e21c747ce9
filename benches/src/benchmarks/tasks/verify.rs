//! The verdicts on the bugs and on the correct programs.

use anyhow::Result;

use super::{Options, Suite};
use crate::command::Racefuzz;
use crate::goals::Goals;
use crate::markdown::{Table, grouped};

/// Correct programs whose schedules are too many to go through, by design.
const UNBOUNDED: [&str; 1] = ["habits::clean_a_thousand_tasks"];

pub fn run(
    racefuzz: &Racefuzz,
    suites: &[Suite],
    options: &Options,
    goals: &mut Goals,
) -> Result<()> {
    let seconds = options.seconds;
    let mut table = Table::new("Test", ["Verdict", "Runs", "Seconds", "Reason"]);
    let (mut refuted, mut verified) = (Vec::new(), Vec::new());
    for suite in suites {
        let bounded = suite.correct.iter().filter(|test| !UNBOUNDED.contains(&test.as_str()));
        let tests = Vec::from_iter(suite.bugs.iter().chain(bounded));
        if tests.is_empty() {
            continue;
        }
        eprintln!("verifying {}", suite.fixture.name);
        let flags = [&format!("--time={seconds}s"), "--jobs=1", "--exact"];
        for test in racefuzz.verify(&suite.fixture, 1).args(flags).args(tests).run()? {
            let verdict = test.verdict.as_deref().unwrap_or(&test.status);
            let is_in_time = test.seconds <= seconds as f64;
            if suite.bugs.contains(&test.name) {
                refuted.push(is_in_time && matches!(verdict, "insufficient" | "deadlock"));
            } else {
                verified.push(is_in_time && verdict == "verified");
            }
            let (runs, time) = (grouped(test.runs), format!("{:.2}", test.seconds));
            let reason = test.reason.as_deref().unwrap_or_default();
            table.row(suite.row(&test.name), [verdict, &runs, &time, reason]);
        }
    }
    println!("`verify` with its default bounds, one job and seed 1:\n\n{table}");
    goals.check_each(format!("Each bug is refuted within {seconds} s"), &refuted);
    goals.check_each(
        format!("Each bounded correct program is verified within {seconds} s"),
        &verified,
    );
    Ok(())
}
