//! `predict`.

mod json;
mod results;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use racefuzz_analysis::analyses::{Analyser, Predictor};
use racefuzz_analysis::formats::Stream;
use racefuzz_report::files::candidates::{self, Line, Written};

use self::results::Results;
use crate::exit::Exit;
use crate::files::OutputFile;
use crate::files::trace_file::TraceFile;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz predict run.std                      List what the trace predicts
  cargo racefuzz predict run.std --analysis shb,wcp   Compare two analyses
  cargo racefuzz predict run.std -o candidates.yaml   Write candidates, for `--candidates`";

/// Find in a trace the bugs that other schedules would show
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// In racefuzz's format, STD or RapidBin, perhaps under gzip or zstd; `-` for standard input
    trace: PathBuf,
    /// The analyses to run
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "hb,shb,wcp,sdp,wdp,seqcheck",
        ignore_case = true,
        value_parser = analyses(),
    )]
    analysis: Vec<Predictor>,
    /// Write the results as candidates, for `--candidates` to force
    #[arg(long, short, value_name = "CANDIDATES")]
    output: Option<PathBuf>,
    /// Write all the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Print at most this many results of each kind
    #[arg(long, value_name = "N", default_value_t = 10)]
    show: usize,
    /// Let the search for witnesses work this many times as long
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    effort: u32,
}

fn analyses() -> impl TypedValueParser<Value = Predictor> {
    PossibleValuesParser::new(Predictor::analyses().map(Predictor::name))
        .try_map(|name| name.parse::<Predictor>())
}

pub fn run(mut args: Args) -> Result<Exit> {
    let input = TraceFile::open(&args.trace)?;
    let json = args.json.as_deref().map(OutputFile::new).transpose()?;
    let output = args.output.as_deref().map(OutputFile::new).transpose()?;
    OutputFile::check_distinct(json.iter().chain(&output))?;
    args.analysis.sort_unstable();
    args.analysis.dedup();

    let source = Stream(|| input.rewound());
    let mut analyser = Analyser::new(&source).with_effort(args.effort.into());
    let mut findings = Vec::new();
    for &analysis in &args.analysis {
        findings.push((analysis, analyser.run(analysis).map_err(|cause| input.invalid(cause))?));
    }
    let summary = analyser.summary().expect("clap insists on an analysis");
    let results = Results { summary, recording: analyser.recording(), findings: &findings };

    text::print(&results, args.show);
    if let Some(json) = json {
        json.write(|file| json::write(&results, file))?;
    }
    if let Some(output) = output {
        output.write(|file| file.write_all(candidates(&results).as_bytes()))?;
    }
    Ok(if findings.iter().any(|(_, findings)| findings.has_bugs()) {
        Exit::Found
    } else if findings.iter().any(|(_, findings)| findings.is_inconclusive) {
        Exit::NotDone
    } else {
        Exit::Done
    })
}

/// The YAML for the results whose locations are lines of files, best first.
fn candidates(results: &Results<'_>) -> String {
    let (mut written, mut seen, mut unplaced) = (Vec::new(), rustc_hash::FxHashSet::default(), 0);
    for result in results.merged() {
        let lines = result.finding.events.iter().map(|(_, event)| results.location(event));
        match lines.map(|at| at.parse::<Line>().map(Into::into)).collect() {
            Ok(steps) => {
                let candidate = Written::new(result.kind, steps);
                if result.kind.step_counts().contains(&candidate.steps.len())
                    && seen.insert(candidate.clone())
                {
                    written.push((candidate, Some(result.verdict())));
                }
            }
            Err(_) => unplaced += 1,
        }
    }
    if unplaced > 0 {
        crate::output::warn(&format!(
            "a candidate needs locations such as `src/pool.rs:41`; results left out for lack of \
             them: {unplaced}"
        ));
    }
    candidates::write(&written)
}
