//! `exec`.

use anyhow::Result;

use crate::build::Selection;
use crate::exit::Exit;
use crate::fuzz::{self, Options, Purpose};
use crate::subjects::SubjectSpec;

const EXAMPLES: &str = "\
Examples:
  cargo racefuzz cc -g queue.c -o queue                    Build the program
  cargo racefuzz exec -- ./queue 4                         Fuzz it, with an argument
  cargo racefuzz exec --time 1m --html r.html -- ./queue   Take longer, and get a page";

/// Fuzz a program that was built with `cc` or `c++`
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// The program, and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    program: Vec<String>,
}

pub fn run(Args { options, program }: Args) -> Result<Exit> {
    let spec = SubjectSpec::Program { arguments: program[1..].to_vec() };
    fuzz::run(&spec, &Selection { program, ..Selection::default() }, &options, &Purpose::FindBugs)
}
