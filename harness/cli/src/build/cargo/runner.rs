//! This command as cargo's runner. It starts nothing, and only says how cargo has started it, which
//! is how cargo starts the executable.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::config::Config;
use crate::build::artifact::Environment;
use crate::build::selection::Selection;
use crate::build::tool::{cargo, output_of};
use crate::build::toolchain::TRIPLE;
use crate::error::could_not;

/// The first argument that this command gets as a runner.
pub const FLAG: &str = "--as-cargo-runner";

/// How cargo starts one executable.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub executable: OsString,
    pub working_dir: OsString,
    /// The variables that cargo sets.
    pub env: Environment,
}

/// Prints the launch of `executable`, as a line among cargo's own JSON messages.
pub fn run(executable: OsString) -> Result<()> {
    let print = || {
        let working_dir = env::current_dir()?.into();
        let launch = Launch { executable, working_dir, env: Environment(env::vars_os().collect()) };
        writeln!(io::stdout(), "\n{}", serde_json::to_string(&launch)?)
    };
    print().with_context(could_not("write", "/dev/stdout"))
}

/// The flag that puts this command in the place of the user's runner.
pub fn flag(config: &Config, selection: &Selection) -> Result<String> {
    // Cargo splits a string at spaces, and this path has none.
    let link = Path::new("/proc/self");
    let process = fs::read_link(link).with_context(could_not("read", link))?;
    let this = format!("/proc/{}/exe", process.display());
    let setting = |value: String| format!("--config=target.{TRIPLE}.runner={value}");
    let as_array = setting(format!("['{this}', '{FLAG}']"));
    if config.runner.is_empty() {
        return Ok(as_array);
    }
    // Cargo lets only an array override an array, and only a string a string.
    let mut trial = cargo("locate-project");
    trial.args(selection.location_args()).arg(&as_array);
    Ok(match output_of(&mut trial) {
        Ok(_) => as_array,
        Err(_) => setting(format!("'{this} {FLAG}'")),
    })
}

/// Runs `cargo`, and gathers what this command reports from inside it, such as launches. Each report has an
/// `environment`.
pub fn reports<T: DeserializeOwned>(
    cargo: &mut Command,
    environment: fn(&mut T) -> &mut Environment,
) -> Result<Vec<T>> {
    let stdout = output_of(cargo)?;
    // What cargo only passes on is left out, so that our variables for the build reach no test.
    let mut given: BTreeMap<_, _> = env::vars_os().collect();
    given.extend(cargo.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))));
    let without_given = |mut report: T| {
        environment(&mut report).0.retain(|(name, value)| given.get(name) != Some(value));
        report
    };
    Ok(stdout
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .map(without_given)
        .collect())
}
