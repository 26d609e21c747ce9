//! Candidates that come from outside: a YAML file, or a ThreadSanitizer log.

mod line;
mod locate;
mod schema;
#[cfg(test)]
mod tests;
mod tsan;
pub(super) mod write;

pub use line::Line;
pub(super) use line::{normalise, split_location};
pub use locate::{Unknown, locate};
use racefuzz_core::candidate::CandidateKind;
pub(super) use schema::SpawnPath;
pub use write::write;

pub use super::Error;
use super::encoding;
use crate::{CandidateStatistics, Location, Report, TestReport, text};

/// A candidate by source lines, as a user would write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    /// What the steps mean.
    pub shape: CandidateKind,
    /// As many as [`CandidateKind::step_counts`] allows.
    pub steps: Vec<WrittenStep>,
    /// Whether the user declares the region atomic, so that forcing the candidate is itself a
    /// finding. Only for [`CandidateKind::Atomicity`].
    pub atomic: bool,
    /// What reports call it.
    pub name: Option<String>,
    /// The name of the only test that it is for.
    pub test: Option<String>,
}

impl Written {
    /// A candidate with no name, for every test.
    pub fn new(shape: CandidateKind, steps: Vec<WrittenStep>) -> Self {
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

/// The candidates of `report` as YAML, each with what became of it as a comment.
pub fn of_report(report: &Report) -> String {
    let entry = |test: &TestReport, fate: &CandidateStatistics| {
        let step = |at: &Location| {
            (at.line > 0).then(|| Line { file: at.file.clone(), line: at.line }.into())
        };
        let written = Written::new(fate.shape, fate.sites.iter().map(step).collect::<Option<_>>()?);
        let (name, test) = (fate.name.clone(), Some(test.name.clone()));
        Some((Written { name, test, ..written }, Some(text::verdict(fate))))
    };
    let fates = report
        .tests
        .iter()
        .flat_map(|test| test.candidates.fates.iter().map(move |fate| (test, fate)));
    write(&fates.filter_map(|(test, fate)| entry(test, fate)).collect::<Vec<_>>())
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
