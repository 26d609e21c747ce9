//! What `replay` can show of a run besides its findings: the timeline, and a debugger.

use std::ffi::OsString;
use std::io;
use std::ops::RangeInclusive;

use anyhow::Result;
use clap::value_parser;
use racefuzz_report::TestReport;
use racefuzz_report::text::{self, View};

use crate::output::say;
use crate::worker::Pool;
use crate::worker::debugger::Gdb;

/// The options that look into a run.
#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Looking into the run")]
pub struct Views {
    /// Print every step of the counterexample's run, with a column for each thread
    #[arg(long)]
    timeline: bool,
    /// In the timeline, show the steps inside `std` and dependencies
    #[arg(long, requires = "timeline")]
    unfold: bool,
    /// In the timeline, show only these steps, such as 200..350
    #[arg(long, value_name = "FROM..TO", requires = "timeline", value_parser = parse_steps)]
    steps: Option<RangeInclusive<u64>>,
    /// Start gdb, stopped at the finding's decisive step
    #[arg(long)]
    gdb: bool,
    /// In gdb, stop at this step of the timeline too
    #[arg(long = "break", value_name = "STEP", requires = "gdb", value_parser = value_parser!(u64).range(1..))]
    breaks: Vec<u64>,
    /// Pass this argument on to gdb
    #[arg(long = "gdb-arg", value_name = "ARG", requires = "gdb", allow_hyphen_values = true)]
    gdb_arguments: Vec<OsString>,
}

impl Views {
    /// The debugger, if one is asked for.
    pub fn debugger(&self) -> Result<Option<Gdb>> {
        self.gdb.then(Gdb::find).transpose()
    }

    /// Prints the timeline of each finding and warning of `test`, if that is asked for.
    pub fn print_timelines(&self, test: &TestReport) {
        let width = View::width_or(terminal_width());
        let view = View { width, unfold: self.unfold, steps: self.steps.clone() };
        for finding in test.findings.iter().chain(&test.warnings).filter(|_| self.timeline) {
            say(format_args!("{}\n", text::timeline(finding, &view)));
        }
    }

    /// Debugs the first finding of `test`.
    pub fn debug(&self, gdb: &Gdb, test: &TestReport, pool: &Pool<'_>) -> Result<()> {
        let mut findings = test.findings.iter().chain(&test.warnings);
        let timeline = findings.find_map(|finding| finding.timeline.as_deref());
        // An idle worker may hold a file or a port that the run needs.
        pool.dismiss();
        gdb.debug(pool, timeline, &self.breaks, &self.gdb_arguments)
    }
}

fn parse_steps(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (from, to) = text.split_once("..").unwrap_or((text, text));
    let number = |text: &str, open| match text.trim() {
        "" => Ok(open),
        digits => digits.parse().map_err(|_| format!("`{digits}` is not a step's number")),
    };
    let steps = number(from, 1)?..=number(to.trim_start_matches('='), u64::MAX)?;
    match steps.is_empty() || *steps.end() == 0 {
        true => Err("it has no step; steps count from 1, and FROM comes before TO".into()),
        false => Ok(steps),
    }
}

/// None unless standard output is a terminal.
fn terminal_width() -> Option<usize> {
    let columns = rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col;
    (columns > 0).then_some(columns.into())
}
