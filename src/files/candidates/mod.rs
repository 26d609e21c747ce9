//! Candidates that come from outside: a YAML file, or a ThreadSanitizer log.

mod line;
mod locate;
mod schema;
#[cfg(test)]
mod tests;
mod tsan;
mod write;

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub use super::Error;
use super::encoding;
pub use line::Line;
pub(super) use line::{normalise, split_location};
pub use locate::{Unknown, locate};
pub use write::write;

/// A candidate by source lines, as a user would write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    /// What the steps mean.
    pub shape: Shape,
    /// As many as [`Shape::step_counts`] allows.
    pub steps: Vec<WrittenStep>,
    /// Whether the user declares the region atomic, so that forcing the candidate is itself a
    /// finding. Only for [`Shape::Atomicity`].
    pub atomic: bool,
    /// What reports call it.
    pub name: Option<String>,
    /// The name of the only test that it is for.
    pub test: Option<String>,
}

impl Written {
    /// A candidate with no name, for every test.
    pub fn new(shape: Shape, steps: Vec<WrittenStep>) -> Self {
        Self { shape, steps, atomic: false, name: None, test: None }
    }
}

/// One step of a [`Written`] candidate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WrittenStep {
    /// Where it happens.
    pub at: Line,
    /// The line that it must be called from.
    pub caller: Option<Line>,
    /// The spawn path of the thread that must take it; empty for the main thread.
    pub thread: Option<Vec<u32>>,
    /// Which of that thread's visits it is, from 1.
    pub occurrence: Option<u32>,
}

impl From<Line> for WrittenStep {
    fn from(at: Line) -> Self {
        Self { at, caller: None, thread: None, occurrence: None }
    }
}

/// What a candidate's steps mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// Two conflicting accesses.
    Race,
    /// The acquisition with which each thread closes a lock cycle.
    Deadlock,
    /// One thread's access, the accesses of others, and the first thread's second access.
    Atomicity,
}

impl Shape {
    /// How many steps a candidate of this shape can have.
    pub fn step_counts(self) -> RangeInclusive<usize> {
        match self {
            Self::Race => 2..=2,
            Self::Deadlock => 2..=64,
            Self::Atomicity => 3..=64,
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Reads a YAML file or a ThreadSanitizer log, whichever `bytes` holds. The list is never empty.
pub fn read(bytes: &[u8]) -> Result<Vec<Written>, Error> {
    let text = encoding::decode(bytes);
    schema::read(&text).or_else(|mut error| {
        // Neither sign is proof: a program may print the key, and a name may quote a log.
        let has_key = text.lines().any(opens_candidates);
        if tsan::is_log(&text) {
            return tsan::read(&text).map_err(|in_log| if has_key { error } else { in_log });
        }
        if !has_key && error.position.is_some() {
            error.cause += " (the file has no `candidates:` key and no ThreadSanitizer report)";
        }
        Err(error)
    })
}

/// Whether `line` opens the list of candidates, as YAML or as JSON spells it.
fn opens_candidates(line: &str) -> bool {
    let opens_list = |rest: &str| matches!(rest.trim().chars().next(), None | Some('[' | '#'));
    let json = || line.split_once("\"candidates\":").map(|(_, rest)| rest);
    line.trim_start().strip_prefix("candidates:").or_else(json).is_some_and(opens_list)
}
