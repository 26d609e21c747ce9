//! `verify`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use racefuzz_campaign::regressions::Saved;
use racefuzz_core::plan::SubjectKind;

use crate::build::Selection;
use crate::exit::Exit;
use crate::fuzz::{self, Options, Purpose, SearchOptions, StrategyOptions};
use crate::output::ReportFiles;
use crate::subjects::{Filter, SubjectSpec};

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz verify pool                                    Verify the tests with `pool` in their names
  cargo racefuzz verify --from racefuzz-regressions/NAME.yaml   Verify the test that failed, from its failure
  cargo racefuzz verify pool --preemptions any --time 10m       Cover every schedule
  cargo racefuzz verify -- ./queue 4                            Verify a program that `cc` has built

Exit status: 0 only if every test is verified, apart from those that are ignored or skipped.";

/// Check a fix over all schedules and inputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Begin with this failure file's schedule and inputs. Without a filter, take only its test
    #[arg(long, value_name = "FAILURE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    reports: ReportFiles,
    #[command(flatten)]
    selection: Selection,
    /// A program that was built with `cc` or `c++`, and its arguments
    #[arg(last = true, value_name = "PROGRAM", conflicts_with = "filters")]
    program: Vec<String>,
}

pub fn run(
    Args { mut filter, from, search, reports, mut selection, program }: Args,
) -> Result<Exit> {
    let first = from.as_deref().map(Saved::find).transpose().map_err(|error| anyhow!("{error}"))?;
    let failure = first.as_ref().map(|saved| &saved.failure);
    let spec = match (&program[..], failure.map(|failure| &failure.seed.subject.kind)) {
        ([] | [_], Some(SubjectKind::Bin(arguments) | SubjectKind::Example(arguments))) => {
            SubjectSpec::Program { arguments: arguments.clone() }
        }
        ([_, arguments @ ..], _) => SubjectSpec::Program { arguments: arguments.to_vec() },
        ([], _) => {
            if let Some(failure) = failure.filter(|_| filter.filters.is_empty()) {
                filter.filters.push(failure.test.clone());
                (filter.exact, filter.include_ignored) = (true, true);
            }
            SubjectSpec::Tests(filter)
        }
    };
    selection.program = program;
    let options = Options { search, strategy: StrategyOptions::default(), reports };
    fuzz::run(&spec, &selection, &options, &Purpose::Verify(first.map(Box::new)))
}
