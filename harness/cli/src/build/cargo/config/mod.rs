//! The few settings of cargo's that an instrumented build overrides, and so has to pass on itself.
//!
//! They come from files, `include`s, variables and `--config`, by rules that only cargo knows, and
//! stable cargo has no command that prints them. But its configuration depends on the current
//! folder and not on the package. So cargo is given two empty packages of ours, and shows the
//! settings by what it would do with those.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::wrapper;
use crate::build::selection::Selection;
use crate::build::tool::{cargo, failure_of, run};
use crate::build::toolchain::TRIPLE;
use crate::error::could_not;
use crate::files;

const MANIFEST: &str = "[package]\nname = 'probe'\nversion = '0.0.0'\nedition = '2021'\n\
    [lib]\npath = 'lib.rs'\n[workspace]\n";

/// What a plain `cargo test` would use.
pub struct Config {
    pub rustc: PathBuf,
    /// The program that `rustc` is started through, such as `sccache`.
    pub rustc_wrapper: Option<PathBuf>,
    pub rustflags: Vec<String>,
    /// Whether `build.target` is set, which keeps rustflags from build scripts and proc macros.
    pub names_target: bool,
    /// The words that go before an executable to start it.
    pub runner: Vec<String>,
}

impl Config {
    /// Asks cargo, by way of two empty packages below `cache_dir`.
    pub fn query(selection: &Selection, cache_dir: &Path) -> Result<Self> {
        let folder = cache_dir.join("probe/compiler");
        files::install(&folder.join("build.rs"), include_bytes!("build_script.rs"))?;
        let mut check = probe("check", selection, &folder)?;
        // With a target, the script is told the rustflags but is not itself compiled with them.
        check.args(["--target", TRIPLE]);
        let file = folder.join("told");
        files::replace(&file, b"", None)?;
        let checked = run(&mut check)?;
        let told = fs::read_to_string(&file).with_context(could_not("read", &file))?;
        let [rustc, rustc_wrapper, rustflags] = told.split('\0').collect::<Vec<_>>()[..] else {
            return Err(failure_of(&check, &checked));
        };

        let (names_target, runner) = target_and_runner(selection, cache_dir)?;
        Ok(Self {
            rustc: rustc.into(),
            rustc_wrapper: (!rustc_wrapper.is_empty()).then(|| rustc_wrapper.into()),
            rustflags: rustflags.split_terminator('\x1f').map(String::from).collect(),
            names_target,
            runner,
        })
    }
}

/// Whether `build.target` is set, and the runner. Both are read from the command lines with which
/// cargo would start a test, one for each target.
fn target_and_runner(selection: &Selection, cache_dir: &Path) -> Result<(bool, Vec<String>)> {
    let folder = cache_dir.join("probe/runner");
    let mut test = probe("test", selection, &folder)?;
    // The user's rustflags may name files that only their own packages can link with.
    test.args(["--lib", "--no-run", "--verbose"]).envs(wrapper::Mode::DryRun.install(cache_dir)?);
    let planned = run(&mut test)?;
    let said = String::from_utf8_lossy(&planned.stderr);
    let lines =
        said.lines().filter_map(|line| line.split_once("Executable `")?.1.strip_suffix('`'));

    let mut foreign = Vec::new();
    for line in lines {
        let mut runner = words_of(line).ok_or_else(|| failure_of(&test, &planned))?;
        let executable = runner.pop().unwrap_or_default();
        // Below the target folder comes the target's name if one is set, and then the profile's.
        let below = executable.rsplit_once("probe/runner/target/").map(|(_, below)| below);
        match below.and_then(|below| below.split('/').next()) {
            Some("debug") => return Ok((false, runner)),
            Some(TRIPLE) => return Ok((true, runner)),
            other => foreign.extend(other.map(String::from)),
        }
    }
    if foreign.is_empty() {
        return Err(failure_of(&test, &planned));
    }
    bail!(
        "cargo's `build.target` is {}, but only {TRIPLE} is supported; \
         set CARGO_BUILD_TARGET={TRIPLE} to override it",
        foreign.join(", ")
    )
}

/// `cargo subcommand` for an empty package in `folder`, which writes nowhere else.
fn probe(subcommand: &str, selection: &Selection, folder: &Path) -> Result<Command> {
    let manifest = folder.join("Cargo.toml");
    files::install(&manifest, MANIFEST.as_bytes())?;
    files::install(&folder.join("lib.rs"), b"")?;
    let mut cargo = cargo(subcommand);
    cargo
        .args(selection.config.iter().flat_map(|setting| ["--config", setting]))
        .args((selection.offline || selection.frozen).then_some("--offline"))
        .args(["--color=never", "--config=term.progress.when='never'", "--manifest-path"])
        .arg(manifest)
        .args(output_args(&folder.join("target")))
        .arg(path_setting("resolver.lockfile-path", &folder.join("Cargo.lock")));
    Ok(cargo)
}

/// The flags that have cargo build in `target_dir`. They win over the user's, if they come later.
pub fn output_args(target_dir: &Path) -> [String; 2] {
    [format!("--target-dir={}", target_dir.display()), path_setting("build.build-dir", target_dir)]
}

fn path_setting(key: &str, path: &Path) -> String {
    format!("--config={key}={}", toml::Value::from(path.display().to_string()))
}

/// Splits a command line as cargo shows it. Cargo quotes the arguments but not the program, so a
/// path with spaces is recognised by the file that it names.
fn words_of(line: &str) -> Option<Vec<String>> {
    let splits = line.match_indices(' ').map(|(space, _)| line.split_at(space));
    let mut splits = splits.chain([(line, "")]);
    let first = splits.clone().next()?;
    let (program, arguments) = splits.find(|(path, _)| Path::new(path).is_file()).unwrap_or(first);
    Some([vec![program.to_owned()], shlex::split(arguments)?].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_may_have_spaces_in_its_path() {
        let folder = tempfile::tempdir().unwrap();
        let runner = format!("{}/my runner", folder.path().display());
        fs::write(&runner, "").unwrap();
        let words = |line: &str| words_of(line).unwrap();
        assert_eq!(words(&format!("{runner} 'a b' '/my test'")), [&runner, "a b", "/my test"]);
        assert_eq!(words("env 'it'\\''s' /test"), ["env", "it's", "/test"]);
        assert_eq!(words("/no/runner /test"), ["/no/runner", "/test"]);
        assert_eq!(words(&runner), [runner]);
    }
}
