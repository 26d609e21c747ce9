//! A report as it grows: on standard output test by test, and in files at the end.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::styling::AnsiColor;
use racefuzz_report::{Report, Scope, Scoped, TestReport, VERSION, text};

use super::formats::{self, Format, all_findings, junit, replay_command, sarif, verify_command};
use super::terminal::{counted, labelled, say, status};
use crate::exit::Exit;
use crate::files::OutputFile;
use crate::interrupt;

/// The files that a report is written to.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ReportFiles {
    /// Write a report as JSON
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    json: Option<PathBuf>,
    /// Write it as one web page, with a timeline of each finding
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Write it as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    junit: Option<PathBuf>,
    /// Write it as SARIF 2.1.0
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    sarif: Option<PathBuf>,
}

/// Prints each test's results as they come, and writes the files at the end.
pub struct Reporter {
    pub report: Report,
    pub scope: Scope,
    files: Vec<(Format, OutputFile)>,
    /// Whether to list what became of each candidate.
    pub lists_candidates: bool,
}

impl Reporter {
    /// Begins an empty report. Fails now if one of `files` cannot be written.
    pub fn new(files: &ReportFiles, seed: Option<u64>, scope: Scope) -> Result<Self> {
        let (warnings, tests) = Default::default();
        let report = Report { version: VERSION, seed, interrupted: false, warnings, tests };
        let mut reporter = Self { report, scope, files: Vec::new(), lists_candidates: false };
        reporter.add_file(formats::json, files.json.as_deref())?;
        reporter.add_file(formats::html, files.html.as_deref())?;
        reporter.add_file(junit::write, files.junit.as_deref())?;
        reporter.add_file(sarif::write, files.sarif.as_deref())?;
        Ok(reporter)
    }

    /// Has the report written in `format` at the end, if there is a `path`.
    pub fn add_file(&mut self, format: Format, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        self.files.push((format, OutputFile::new(path)?));
        OutputFile::check_distinct(self.files.iter().map(|(_, file)| file))
    }

    /// Announces the tests of one target.
    pub fn announce(&self, target: &str, tests: usize) {
        let seed = self.report.seed.map_or(String::new(), |seed| format!(", with seed {seed}"));
        status("Fuzzing", &format!("{} in {target}{seed}", counted(tests as u64, "test")));
    }

    /// Prints a test's results, and keeps them for the summary and the files.
    pub fn add(&mut self, test: TestReport) {
        self.show(&test);
        self.report.tests.push(test);
    }

    /// Prints a test's results without keeping them.
    pub fn show(&self, test: &TestReport) {
        say(text::test_line(test));
        if self.lists_candidates && !test.candidates.statistics.is_empty() {
            say(text::candidates(&test.candidates.statistics));
        }
        for (finding, severity) in all_findings(test) {
            let replay = replay_command(&self.scope, &finding.seed);
            say(format_args!("\n{}\n", text::finding(finding, severity, test, &replay)));
        }
    }

    /// Prints and keeps a warning that is about no single test.
    pub fn warn(&mut self, warning: String) {
        say(labelled("warning", AnsiColor::Yellow, &warning));
        self.report.warnings.push(warning);
    }

    /// Prints the summary, and writes the files.
    pub fn finish(mut self) -> Result<Exit> {
        self.report.interrupted |= interrupt::requested();
        let whole = Scoped { report: self.report, scope: self.scope };
        let summary =
            text::summary(&whole, &|test, finding| verify_command(&whole.scope, test, finding));
        say(format_args!("\n{summary}"));
        // One file that cannot be written must not cost the others.
        let written = self.files.iter().map(|(format, file)| file.write(|out| format(out, &whole)));
        Vec::from_iter(written).into_iter().collect::<Result<(), _>>()?;
        Ok(Exit::of(&whole))
    }
}
