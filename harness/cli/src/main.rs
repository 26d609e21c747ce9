//! The `cargo racefuzz` command: build, supervise, print.
//!
//! The campaign and the predictors run here, out of reach of a crashing program. Runs are made by
//! a worker: the program itself, with the runtime loaded into it.

mod args;
mod build;
mod commands;
mod error;
mod exit;
mod formats;
mod fuzz;
mod inputs;
mod interrupt;
mod locks;
mod printer;
mod progress;
mod results;
mod subjects;
mod suite;
mod symbols;
mod trace_file;
mod wanted;
mod whole_file;
mod worker;

use std::process::ExitCode;

use self::args::Cli;
use self::exit::Exit;

fn main() -> ExitCode {
    let ended = match build::serve_cargo() {
        Some(served) => served.map(|()| Exit::Done).map_err(Into::into),
        None => Cli::from_env().command.run(),
    };
    ended.inspect_err(printer::error).unwrap_or(Exit::NotDone).into()
}
