//! `run`.

use crate::args::{Common, Fuzzing};
use crate::error::Error;
use crate::exit::Exit;
use crate::fuzz;
use crate::wanted::Wanted;

/// Fuzz a program
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    fuzzing: Fuzzing,
    #[command(flatten)]
    common: Common,
    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub fn run(Args { fuzzing, common, arguments }: Args) -> Result<Exit, Error> {
    Ok(Exit::of(&fuzz::run(Wanted::Program { arguments }, &fuzzing, &common)?))
}
