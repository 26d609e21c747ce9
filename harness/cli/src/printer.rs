//! Results on standard output and in files, and progress on standard error.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use clap::builder::styling::AnsiColor;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use racefuzz::campaign::Progress;
use racefuzz::files::candidates;
use racefuzz::report::text::{self, Severity};
use racefuzz::report::{self, Report, TestReport};

use crate::args::Common;
use crate::error::Error;
use crate::interrupt;
use crate::whole_file::WholeFile;

/// Says why the command could not do its job.
pub fn error(error: &Error) {
    let style = AnsiColor::BrightRed.on_default().bold();
    anstream::eprintln!("{style}error{style:#}: {}", text::printable(&error.to_string()));
}

/// Prints a result. If nobody reads any more, the files and the exit status still matter.
pub fn say(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Prints each test's results as they come, and the files at the end.
pub struct Printer {
    report: Report,
    /// What follows the seed in a command that replays a finding.
    selection: String,
    json: Option<WholeFile>,
    candidates: Option<WholeFile>,
    /// Whether to list what became of each candidate.
    pub show_fates: bool,
}

impl Printer {
    pub fn new(common: &Common, seed: Option<u64>) -> Result<Self, Error> {
        let words = common.selection.to_args();
        let quoted = words.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into()));
        Ok(Self {
            report: Report {
                version: report::VERSION,
                seed,
                interrupted: false,
                warnings: Vec::new(),
                tests: Vec::new(),
            },
            selection: quoted.map(|word| format!(" {word}")).collect(),
            json: common.json.as_deref().map(WholeFile::new).transpose()?,
            candidates: None,
            show_fates: false,
        })
    }

    /// Has the candidates written to `path` at the end.
    pub fn save_candidates(&mut self, path: Option<&Path>) -> Result<(), Error> {
        self.candidates = path.map(WholeFile::new).transpose()?;
        Ok(())
    }

    /// Announces the tests of one target.
    pub fn begin(&self, target: &str, tests: usize) {
        let plural = if tests == 1 { "" } else { "s" };
        let seed = self.report.seed.map_or(String::new(), |seed| format!(", with seed {seed}"));
        crate::build::status("Fuzzing", &format!("{tests} test{plural} in {target}{seed}"));
    }

    /// A line that follows a campaign, if standard error is a terminal. It goes with the closure.
    pub fn progress(&self, test: &str) -> impl FnMut(Progress) + use<> {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
        let line = ProgressBar::new_spinner()
            .with_style(style.expect("the template is well formed"))
            .with_finish(ProgressFinish::AndClear);
        let test = text::printable(test);
        if !line.is_hidden() {
            line.set_message(test.clone());
            line.enable_steady_tick(Duration::from_millis(100));
        }
        move |Progress { runs, predicted, findings }| {
            let [runs, predicted] = [runs, predicted].map(HumanCount);
            line.set_message(format!("{test}: {runs} runs, {predicted} leads, {findings} found"));
        }
    }

    pub fn test(&mut self, test: TestReport) {
        say(text::test_line(&test));
        if self.show_fates && !test.candidates.fates.is_empty() {
            say(text::fates(&test.candidates.fates));
        }
        let errors = test.findings.iter().map(|finding| (finding, Severity::Error));
        let warnings = test.warnings.iter().map(|finding| (finding, Severity::Warning));
        for (finding, severity) in errors.chain(warnings) {
            let replay = format!("cargo racefuzz replay {}{}", finding.seed, self.selection);
            say(format_args!("\n{}\n", text::finding(finding, severity, &test, &replay)));
        }
        self.report.tests.push(test);
    }

    /// Says something that is about no one test.
    pub fn warn(&mut self, warning: String) {
        let style = AnsiColor::Yellow.on_default().bold();
        say(format_args!("{style}warning{style:#}: {}", text::printable(&warning)));
        self.report.warnings.push(warning);
    }

    pub fn finish(mut self) -> Result<Report, Error> {
        self.report.interrupted = interrupt::requested();
        say(format_args!("\n{}", text::summary(&self.report)));
        if let Some(json) = &self.json {
            json.write(|file| {
                serde_json::to_writer_pretty(&mut *file, &self.report)?;
                writeln!(file)
            })?;
        }
        if let Some(saved) = &self.candidates {
            saved.write(|file| file.write_all(candidates::of_report(&self.report).as_bytes()))?;
        }
        Ok(self.report)
    }
}
