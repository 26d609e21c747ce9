//! `test`.

use crate::args::{Common, Fuzzing};
use crate::error::Error;
use crate::exit::Exit;
use crate::fuzz;
use crate::wanted::Wanted;

/// Fuzz a crate's tests
#[derive(clap::Args)]
pub struct Args {
    /// Fuzz only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Take filters as whole names
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    fuzzing: Fuzzing,
    #[command(flatten)]
    common: Common,
}

pub fn run(Args { filters, exact, fuzzing, common }: Args) -> Result<Exit, Error> {
    Ok(Exit::of(&fuzz::run(Wanted::Tests { filters, exact }, &fuzzing, &common)?))
}
