//! The results as text.

use std::fmt::Write;

use clap::builder::styling::AnsiColor;
use racefuzz_analysis::analyses::{Finding, Findings, Predictor, Soundness};
use racefuzz_analysis::trace::Space;
use racefuzz_core::candidate::CandidateKind;
use racefuzz_report::text::printable;

use super::results::{Merged, Results};
use crate::output::{say, warn};

/// How many time slices at the end of a witness are shown.
const SLICES: usize = 8;

fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// Prints up to `show` results of each kind, and then a line for each analysis.
pub fn print(results: &Results<'_>, show: usize) {
    results.summary.warnings.iter().for_each(|warning| warn(warning));
    let merged = results.merged();
    for (kind, noun) in [
        (CandidateKind::Race, "race"),
        (CandidateKind::Deadlock, "deadlock"),
        (CandidateKind::Atomicity, "atomicity violation"),
    ] {
        let mut alike = merged.iter().filter(|result| result.kind == kind);
        alike.by_ref().take(show).for_each(|result| say(describe(results, result)));
        if let left @ 1.. = alike.count() {
            say(format_args!("{} not shown; see `--show` and `--json`\n", counted(left, noun)));
        }
    }
    let threads = counted(results.summary.names.count(Space::Thread), "thread");
    say(format_args!("{} of {threads}", counted(results.summary.records, "event")));
    for (analysis, findings) in results.findings {
        say(format_args!("  {:<9}{}", analysis.name(), tally(*analysis, findings)));
        findings.limits.iter().for_each(|limit| say(format_args!("{:11}limit: {limit}", "")));
    }
}

fn tally(analysis: Predictor, findings: &Findings) -> String {
    let words = [
        (Soundness::Witnessed, "witnessed"),
        (Soundness::Sound, "sound for the trace"),
        (Soundness::Candidate, "unproved"),
        (Soundness::Refuted, "refuted"),
    ];
    let parts = words.into_iter().filter_map(|(soundness, word)| {
        let count = findings.races.iter().filter(|race| race.soundness == soundness).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    let mut line = counted(findings.races.len(), "race");
    if !findings.races.is_empty() {
        let events = counted(findings.racy_events, "racy event");
        line += &format!(" ({}), {events}", parts.collect::<Vec<_>>().join(", "));
    }
    if analysis == Predictor::SeqCheck {
        let violations = counted(findings.atomicity_violations.len(), "atomicity violation");
        line += &format!(", {}, {violations}", counted(findings.deadlocks.len(), "deadlock"));
    }
    line
}

fn describe(results: &Results<'_>, result: &Merged<'_>) -> String {
    let Finding { events, soundness, .. } = result.finding;
    let (code, title) = match result.kind {
        CandidateKind::Race => {
            let verb = if *soundness == Soundness::Witnessed { "can" } else { "may" };
            ("data-race", format!("two accesses to `{}` {verb} meet", results.object(&events[0].1)))
        }
        CandidateKind::Deadlock => {
            ("deadlock", format!("{} threads can wait for each other's locks", events.len()))
        }
        CandidateKind::Atomicity => {
            let pattern = result.finding.pattern().unwrap_or_default();
            (
                "atomicity-violation",
                format!("another thread can come between two accesses: {pattern}"),
            )
        }
    };
    let (level, colour) = match (result.kind, soundness) {
        (CandidateKind::Atomicity, _) => ("note", AnsiColor::BrightGreen),
        (_, Soundness::Witnessed | Soundness::Sound) => ("error", AnsiColor::BrightRed),
        _ => ("warning", AnsiColor::Yellow),
    };
    let mut lines = Vec::new();
    for (index, (_, event)) in events.iter().enumerate() {
        let (thread, object) = (results.thread(event), results.object(event));
        let action = if result.kind == CandidateKind::Deadlock {
            let holder = results.thread(&events[(index + 1) % events.len()].1);
            format!("waits for `{object}`, which \"{holder}\" holds")
        } else {
            format!("{} `{object}`", if event.writes() { "writes" } else { "reads" })
        };
        lines.push(format!("--> {}: \"{thread}\" {action}", results.location(event)));
    }
    lines.push(format!("  = {}", result.verdict()));
    if result.kind == CandidateKind::Atomicity {
        lines.push("  = it is a bug only if the two were meant to be atomic".to_owned());
    }
    if let Some((prefix, slices)) = results.time_slices(result.finding) {
        let hidden = slices.len().saturating_sub(SLICES);
        lines.push(match prefix {
            0 => "  = witness:".to_owned(),
            _ => format!("  = witness: {} as recorded, and then", counted(prefix, "event")),
        });
        lines.extend((hidden > 0).then(|| format!("      … {}", counted(hidden, "turn"))));
        lines.extend(slices[hidden..].iter().map(|slice| {
            let events = counted(slice.events, "event");
            format!("      \"{}\" runs {events}, to {}", slice.thread, slice.until)
        }));
    }
    let style = colour.on_default().bold();
    let mut text = format!("{style}{level}[{code}]{style:#}: {}\n", printable(&title));
    lines.iter().for_each(|line| _ = writeln!(text, "  {}", printable(line)));
    text
}
