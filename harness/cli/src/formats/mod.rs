//! The files that a report can be written as.

mod junit;
mod sarif;

use std::io::{self, Write};

use anstream::adapter::strip_str;
use racefuzz_report::text::{self, Severity};
use racefuzz_report::{Finding, Scoped, TestReport, html};

pub use self::sarif::has_place;

/// Gives the command that replays a seed.
pub type Replay<'a> = &'a dyn Fn(&str) -> String;

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Html,
    Junit,
    Sarif,
}

impl Format {
    pub fn write(self, out: &mut dyn Write, whole: &Scoped, replay: Replay<'_>) -> io::Result<()> {
        match self {
            Self::Json => json(out, whole),
            Self::Html => html::write(out, &whole.report, replay),
            Self::Junit => junit::of(whole, replay).serialize(out).map_err(io::Error::other),
            Self::Sarif => json(out, &sarif::of(whole, replay)),
        }
    }
}

fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// The findings of `test`, and then its warnings.
pub fn all_findings(test: &TestReport) -> impl Iterator<Item = (&Finding, Severity)> {
    let errors = test.findings.iter().map(|finding| (finding, Severity::Error));
    errors.chain(test.warnings.iter().map(|finding| (finding, Severity::Warning)))
}

/// A finding as the terminal shows it, without colours.
fn diagnostic(
    finding: &Finding,
    severity: Severity,
    test: &TestReport,
    replay: Replay<'_>,
) -> String {
    strip_str(&text::finding(finding, severity, test, &replay(&finding.seed))).to_string()
}

fn headline(finding: &Finding) -> String {
    text::printable(finding.message.trim().lines().next().unwrap_or_default())
}
