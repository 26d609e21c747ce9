//! `run`.

use anyhow::Result;

use crate::build::Selection;
use crate::exit::Exit;
use crate::fuzz::{self, Options, Purpose};
use crate::subjects::SubjectSpec;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz run                               Fuzz the package's only binary
  cargo racefuzz run --bin server -- --once        Choose one, and give it arguments
  cargo racefuzz run --example demo --runs 10000   Fuzz an example for so many runs";

/// Fuzz a program
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    selection: Selection,
    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub fn run(Args { options, selection, arguments }: Args) -> Result<Exit> {
    fuzz::run(&SubjectSpec::Program { arguments }, &selection, &options, &Purpose::FindBugs)
}
