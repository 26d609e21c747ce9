//! What a benchmark must show, and whether it did.

use std::fmt;

use crate::markdown::Table;

#[derive(Default)]
pub struct Goals(Vec<Goal>);

struct Goal {
    wanted: String,
    measured: String,
    is_met: bool,
}

impl Goals {
    pub fn check(&mut self, wanted: impl Into<String>, measured: String, is_met: bool) {
        self.0.push(Goal { wanted: wanted.into(), measured, is_met });
    }

    /// A goal for each of several tests. It does not apply if there is none.
    pub fn check_each(&mut self, wanted: String, results: &[bool]) {
        let (met, all) = (results.iter().filter(|is_met| **is_met).count(), results.len());
        if all > 0 {
            self.check(wanted, format!("{met} of {all}"), met == all);
        }
    }

    pub fn are_met(&self) -> bool {
        self.0.iter().all(|goal| goal.is_met)
    }
}

impl fmt::Display for Goals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No goal applies to this selection.");
        }
        let mut table = Table::new("Goal", ["Measured", "Result"]);
        for Goal { wanted, measured, is_met } in &self.0 {
            table.row(wanted, [measured.as_str(), if *is_met { "met" } else { "**missed**" }]);
        }
        table.fmt(f)
    }
}
