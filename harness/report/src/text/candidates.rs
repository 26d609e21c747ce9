//! What became of each candidate, a line each.

use super::numbers::{counted, grouped};
use super::printable;
use crate::{CandidateStatistics, CandidateStatus};

/// The candidates of one test, with their verdicts.
pub fn candidates(candidates: &[CandidateStatistics]) -> String {
    let line = |candidate: &CandidateStatistics| {
        let kind = candidate.kind;
        let name = candidate.name.as_ref().map_or(String::new(), |name| format!(" `{name}`"));
        let sites: Vec<_> =
            candidate.sites.iter().map(|at| format!("{}:{}", at.file, at.line)).collect();
        printable::line(&format!(
            "    {kind}{name} at {}: {}",
            sites.join(", "),
            verdict(candidate)
        ))
    };
    candidates.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A candidate's verdict in words, with its hit rate.
pub fn verdict(candidate: &CandidateStatistics) -> String {
    let runs = counted(candidate.runs, "run");
    let percent = (candidate.hits * 100 + candidate.runs / 2) / candidate.runs.max(1);
    let rate = format!("hit in {} of {runs}, {percent}%", grouped(candidate.hits));
    match candidate.verdict {
        CandidateStatus::Harmful => {
            format!("confirmed and harmful ({rate}; {} failed)", grouped(candidate.failures))
        }
        CandidateStatus::Harmless => format!("confirmed and harmless so far ({rate})"),
        CandidateStatus::Unconfirmed => format!("not confirmed in {runs}"),
        CandidateStatus::Unreached => "never reached".into(),
        CandidateStatus::Untried => "not tried before the search ended".into(),
    }
}
