//! What became of each candidate, a line each.

use super::numbers::{counted, grouped};
use super::printable;
use crate::{CandidateStatistics, CandidateStatus};

/// The candidates of one test, with their verdicts.
pub fn fates(fates: &[CandidateStatistics]) -> String {
    let line = |fate: &CandidateStatistics| {
        let shape = fate.shape;
        let name = fate.name.as_ref().map_or(String::new(), |name| format!(" `{name}`"));
        let sites: Vec<_> =
            fate.sites.iter().map(|at| format!("{}:{}", at.file, at.line)).collect();
        printable::line(&format!("    {shape}{name} at {}: {}", sites.join(", "), verdict(fate)))
    };
    fates.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A candidate's verdict in words, with its hit rate.
pub fn verdict(fate: &CandidateStatistics) -> String {
    let runs = counted(fate.runs, "run");
    let percent = (fate.hits * 100 + fate.runs / 2) / fate.runs.max(1);
    let rate = format!("hit in {} of {runs}, {percent}%", grouped(fate.hits));
    match fate.verdict {
        CandidateStatus::Harmful => {
            format!("confirmed and harmful ({rate}; {} failed)", grouped(fate.failures))
        }
        CandidateStatus::Harmless => format!("confirmed and harmless so far ({rate})"),
        CandidateStatus::Unconfirmed => format!("not confirmed in {runs}"),
        CandidateStatus::Unreached => "never reached".into(),
        CandidateStatus::Untried => "not tried before the search ended".into(),
    }
}
