//! Reading and writing a whole file of candidates.

use super::line::Line;
use super::written::Written;
use super::{schema, tsan};
use crate::files::{Error, decode, yaml};
use crate::{CandidateStatistics, Location, Report, TestReport, text};

/// Reads a YAML file or a ThreadSanitizer log, whichever `bytes` holds. The list is never empty.
pub fn read(bytes: &[u8]) -> Result<Vec<Written>, Error> {
    let text = decode(bytes);
    schema::read(bytes).or_else(|mut error| {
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

/// The YAML for `candidates`, each under its comment. [`read`] gives them back.
pub fn write(candidates: &[(Written, Option<String>)]) -> String {
    // A YAML reader refuses these, or takes them for the end of a line.
    let is_unfit =
        |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    let mut file = "version: 1\ncandidates:\n".to_owned();
    for (candidate, comment) in candidates {
        let comment = comment.iter().flat_map(|comment| comment.lines());
        file.extend(comment.map(|line| format!("# {}\n", line.replace(is_unfit, " "))));
        // Serde has no comments. Lists of one item each add up to one list, with room for them.
        file += &yaml::write(&[candidate]);
    }
    file
}

/// The candidates of `report` as YAML, each with its verdict as a comment.
pub fn of_report(report: &Report) -> String {
    let entry = |test: &TestReport, candidate: &CandidateStatistics| {
        let step = |at: &Location| {
            (at.line > 0).then(|| Line { file: at.file.clone(), line: at.line }.into())
        };
        let steps = candidate.sites.iter().map(step).collect::<Option<_>>()?;
        let (name, test) = (candidate.name.clone(), Some(test.name.clone()));
        let written = Written { name, test, ..Written::new(candidate.kind, steps) };
        Some((written, Some(text::verdict(candidate))))
    };
    let entries = (report.tests.iter())
        .flat_map(|test| test.candidates.statistics.iter().filter_map(move |it| entry(test, it)));
    write(&entries.collect::<Vec<_>>())
}
