//! Running cargo, rustc and the linker, and quoting them when they fail.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Error, Result, anyhow};

use crate::error::could_not;

/// `cargo subcommand`, with the cargo that started this command if one did. Rustup's proxies see to
/// `+toolchain` and `rust-toolchain.toml`.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.arg(subcommand);
    cargo
}

/// Runs `command` to its end, whether it succeeds or not.
pub fn run(command: &mut Command) -> Result<Output> {
    command.output().with_context(could_not("run", command.get_program()))
}

/// Runs `command` and returns its standard output. Its standard error is shown only if it fails.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = run(command)?;
    if !output.status.success() {
        return Err(failure_of(command, &output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The error for a `command` that has not done its job.
pub fn failure_of(command: &Command, output: &Output) -> Error {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args().next());
    let stderr = String::from_utf8_lossy(&output.stderr);
    // Progress and warnings come before the cause.
    let said = stderr.split_once("\nerror: ").filter(|_| !stderr.starts_with("error"));
    let message = match said.map_or(&*stderr, |(_, cause)| cause).trim() {
        "" => &output.status.to_string(),
        said => said.trim_start_matches("error: "),
    };
    anyhow!("`{}` failed: {message}", Vec::from_iter(words.map(OsStr::to_string_lossy)).join(" "))
}
