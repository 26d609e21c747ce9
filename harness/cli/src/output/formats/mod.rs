//! The files that a report can be written as.

pub mod junit;
pub mod sarif;

use std::io::{self, Write};

use racefuzz_core::plan::{Seed, SubjectKind};
use racefuzz_report::files::candidates;
use racefuzz_report::text::{self, Severity};
use racefuzz_report::{Finding, Scope, Scoped, TestReport, html};

/// Writes a whole report in one format.
pub type Format = fn(&mut dyn Write, &Scoped) -> io::Result<()>;

/// All of the report as JSON, which `merge` can read back.
pub fn json(out: &mut dyn Write, whole: &Scoped) -> io::Result<()> {
    writeln!(out, "{}", serde_json::to_string_pretty(whole)?)
}

/// The report as one web page.
pub fn html(out: &mut dyn Write, whole: &Scoped) -> io::Result<()> {
    html::write(out, &whole.report, &|seed| replay_command(&whole.scope, seed))
}

/// Only the report's candidates, as the YAML that `--candidates` reads.
pub fn candidates(out: &mut dyn Write, whole: &Scoped) -> io::Result<()> {
    out.write_all(candidates::of_report(&whole.report).as_bytes())
}

/// The findings of `test`, and then its warnings.
pub fn all_findings(test: &TestReport) -> impl Iterator<Item = (&Finding, Severity)> {
    let errors = test.findings.iter().map(|finding| (finding, Severity::Error));
    errors.chain(test.warnings.iter().map(|finding| (finding, Severity::Warning)))
}

/// The shell command that replays `seed`.
pub fn replay_command(scope: &Scope, seed: &str) -> String {
    command_line(scope, &["replay", seed])
}

/// The shell command that checks a fix of `finding`, from its failure file if it has one.
pub fn verify_command(scope: &Scope, test: &TestReport, finding: &Finding) -> String {
    let is_test =
        finding.seed.parse().is_ok_and(|seed: Seed| seed.subject.kind == SubjectKind::Test);
    match &finding.file {
        Some(file) => command_line(scope, &["verify", "--from", file]),
        None if is_test => {
            command_line(scope, &["verify", "--exact", &test.name, "--include-ignored"])
        }
        None => command_line(scope, &["verify"]),
    }
}

/// `cargo racefuzz` with `arguments`, for the same build as `scope`.
fn command_line(scope: &Scope, arguments: &[&str]) -> String {
    let words = arguments.iter().copied().chain(scope.selection.iter().map(String::as_str));
    let quoted = words.map(|word| shlex::try_quote(word).unwrap_or(word.into()));
    quoted.fold("cargo racefuzz".into(), |line, word| line + " " + &word)
}

fn headline(finding: &Finding) -> String {
    text::printable(finding.message.trim().lines().next().unwrap_or_default())
}
