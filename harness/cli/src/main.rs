//! The `cargo racefuzz` command: build, supervise, print.
//!
//! The campaign and the predictors run here, out of reach of a crashing program. Runs are made by
//! a worker: the program itself, with the runtime loaded into it.

mod args;
mod build;
mod error;
mod fuzz;
mod inputs;
mod interrupt;
mod printer;
mod replay;
mod subjects;
mod symbols;
mod worker;

use std::process::ExitCode;

use racefuzz::report::{Report, Status};

use self::args::{Cli, Command};
use self::error::Error;
use self::fuzz::Wanted;

const FOUND: u8 = 1;
const NOT_DONE: u8 = 2;

fn main() -> ExitCode {
    match run(Cli::from_env().command) {
        Ok(report) if report.tests.iter().any(|test| !test.findings.is_empty()) => FOUND.into(),
        Ok(report)
            if report.interrupted || !report.tests.iter().all(|test| is_done(test.status)) =>
        {
            NOT_DONE.into()
        }
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            printer::error(&error);
            NOT_DONE.into()
        }
    }
}

fn is_done(status: Status) -> bool {
    !matches!(status, Status::Error | Status::Inconclusive)
}

fn run(command: Command) -> Result<Report, Error> {
    match command {
        Command::Test { filters, exact, fuzzing, common } => {
            fuzz::run(Wanted::Tests { filters, exact }, &fuzzing, &common)
        }
        Command::Run { fuzzing, common, arguments } => {
            fuzz::run(Wanted::Program { arguments }, &fuzzing, &common)
        }
        Command::Replay { seed, common } => replay::run(&seed, &common),
    }
}
