//! `verify`.

use std::path::PathBuf;

use racefuzz_campaign::regressions::Saved;
use racefuzz_core::plan::SubjectKind;

use crate::args::{Common, Fuzzing};
use crate::error::Error;
use crate::exit::Exit;
use crate::fuzz::{self, Mission};
use crate::wanted::{Filter, Wanted};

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
    fuzzing: Fuzzing,
    #[command(flatten)]
    common: Common,
    /// A program that was built with `cc` or `c++`, and its arguments
    #[arg(last = true, value_name = "PROGRAM", conflicts_with = "filters")]
    program: Vec<String>,
}

pub fn run(Args { mut filter, from, fuzzing, mut common, program }: Args) -> Result<Exit, Error> {
    let origin = from.as_deref().map(Saved::find).transpose()?;
    let failure = origin.as_ref().map(|saved| &saved.failure);
    let wanted = match (&program[..], failure.map(|failure| &failure.seed.subject.kind)) {
        ([] | [_], Some(SubjectKind::Bin(arguments) | SubjectKind::Example(arguments))) => {
            Wanted::Program { arguments: arguments.clone() }
        }
        ([_, arguments @ ..], _) => Wanted::Program { arguments: arguments.to_vec() },
        ([], _) => {
            if let Some(failure) = failure.filter(|_| filter.filters.is_empty()) {
                filter.filters.push(failure.test.clone());
                (filter.exact, filter.include_ignored) = (true, true);
            }
            Wanted::Tests(filter)
        }
    };
    common.selection.program = program;
    Ok(Exit::of(&fuzz::run(wanted, Mission::verify(origin), &fuzzing, &common)?))
}
