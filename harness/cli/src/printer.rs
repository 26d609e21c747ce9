//! Results on standard output and in files.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use clap::builder::styling::AnsiColor;
use racefuzz_report::files::candidates;
use racefuzz_report::{Report, Scope, Scoped, TestReport, text};

use crate::args::{Common, Reports};
use crate::error::Error;
use crate::formats::{Format, all_findings};
use crate::interrupt;
use crate::whole_file::WholeFile;

/// Says why the command could not do its job.
pub fn error(error: &Error) {
    let style = AnsiColor::BrightRed.on_default().bold();
    anstream::eprintln!("{style}error{style:#}: {}", text::printable(&error.to_string()));
}

/// Prints a warning that belongs to no report, on standard error.
pub fn warn(warning: &str) {
    let style = AnsiColor::Yellow.on_default().bold();
    anstream::eprintln!("{style}warning{style:#}: {}", text::printable(warning));
}

/// Prints a result. If nobody reads any more, the files and the exit status still matter.
pub fn say(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Prints each test's results as they come, and the files at the end.
pub struct Printer {
    pub report: Report,
    pub scope: Scope,
    files: Vec<(Format, WholeFile)>,
    candidates: Option<WholeFile>,
    /// Whether to list what became of each candidate.
    pub show_fates: bool,
}

impl Printer {
    pub fn new(common: &Common, seed: Option<u64>) -> Result<Self, Error> {
        let scope = Scope { selection: common.selection.to_args(), ..Scope::default() };
        Self::with_scope(&common.reports, seed, scope)
    }

    pub fn with_scope(reports: &Reports, seed: Option<u64>, scope: Scope) -> Result<Self, Error> {
        let files = reports.wanted().map(|(format, path)| Ok((format, WholeFile::new(path)?)));
        let files: Vec<_> = files.collect::<Result<_, Error>>()?;
        WholeFile::check_distinct(files.iter().map(|(_, file)| file))?;
        Ok(Self {
            report: Report {
                version: racefuzz_report::VERSION,
                seed,
                interrupted: false,
                warnings: Vec::new(),
                tests: Vec::new(),
            },
            scope,
            files,
            candidates: None,
            show_fates: false,
        })
    }

    /// Has the candidates written to `path` at the end.
    pub fn save_candidates(&mut self, path: Option<&Path>) -> Result<(), Error> {
        self.candidates = path.map(WholeFile::new).transpose()?;
        WholeFile::check_distinct(self.files.iter().map(|(_, file)| file).chain(&self.candidates))
    }

    /// Announces the tests of one target.
    pub fn begin(&self, target: &str, tests: usize) {
        let plural = if tests == 1 { "" } else { "s" };
        let seed = self.report.seed.map_or(String::new(), |seed| format!(", with seed {seed}"));
        crate::build::status("Fuzzing", &format!("{tests} test{plural} in {target}{seed}"));
    }

    /// Prints a test's results, and keeps them for the summary and the files.
    pub fn test(&mut self, test: TestReport) {
        self.show(&test);
        self.report.tests.push(test);
    }

    /// Only prints them.
    pub fn show(&self, test: &TestReport) {
        say(text::test_line(test));
        if self.show_fates && !test.candidates.fates.is_empty() {
            say(text::fates(&test.candidates.fates));
        }
        for (finding, severity) in all_findings(test) {
            say(format_args!(
                "\n{}\n",
                text::finding(finding, severity, test, &replay(&self.scope, &finding.seed))
            ));
        }
    }

    /// Says something that is about no one test.
    pub fn warn(&mut self, warning: String) {
        let style = AnsiColor::Yellow.on_default().bold();
        say(format_args!("{style}warning{style:#}: {}", text::printable(&warning)));
        self.report.warnings.push(warning);
    }

    pub fn finish(mut self) -> Result<Report, Error> {
        self.report.interrupted |= interrupt::requested();
        let whole = Scoped { report: self.report, scope: self.scope };
        say(format_args!("\n{}", text::summary(&whole)));
        // One file that cannot be written must not cost the others.
        let replay = |seed: &str| replay(&whole.scope, seed);
        let written: Vec<_> = (self.files.iter())
            .map(|(format, file)| file.write(|out| format.write(out, &whole, &replay)))
            .collect();
        if let Some(saved) = &self.candidates {
            saved.write(|file| file.write_all(candidates::of_report(&whole.report).as_bytes()))?;
        }
        written.into_iter().collect::<Result<(), _>>()?;
        Ok(whole.report)
    }
}

/// The command that replays `seed`.
fn replay(scope: &Scope, seed: &str) -> String {
    let words = scope.selection.iter();
    let quoted = words.map(|word| shlex::try_quote(word).unwrap_or(word.into()));
    quoted.fold(format!("cargo racefuzz replay {seed}"), |line, word| line + " " + &word)
}
