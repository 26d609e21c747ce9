//! Drives `cargo racefuzz` as a user would.

use std::hash::{DefaultHasher, Hasher};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fs, path};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::fixture::{Fixture, checkout};
use crate::report::{Report, Test};

/// The executable that is measured.
pub struct Racefuzz(PathBuf);

/// How to search.
#[derive(Clone, Copy)]
pub struct Campaign {
    /// `None` leaves it to the command's default.
    pub strategy: Option<&'static str>,
    pub seed: u64,
    pub runs: u64,
}

impl Racefuzz {
    /// Builds the checkout's command in release mode.
    pub fn build() -> Result<Self> {
        let status = Command::new(env!("CARGO"))
            .args(["build", "--release", "--locked", "--package=cargo-racefuzz"])
            .arg("--target-dir=target")
            .current_dir(checkout())
            .status()?;
        ensure!(status.success(), "could not build the command");
        Self::at(checkout().join("target/release/cargo-racefuzz"))
    }

    pub fn at(executable: PathBuf) -> Result<Self> {
        ensure!(executable.is_file(), "there is no file {}", executable.display());
        Ok(Self(path::absolute(executable)?))
    }

    /// A hash of the executable, which tells builds apart.
    pub fn fingerprint(&self) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        hasher.write(&fs::read(&self.0)?);
        Ok(format!("{:08x}", hasher.finish() >> 32))
    }

    /// Fuzzes exactly `tests`, or all if none is named, with one job.
    pub fn test(&self, fixture: &Fixture, tests: &[&str], campaign: Campaign) -> Invocation {
        self.test_with_jobs(fixture, tests, campaign, 1)
    }

    pub fn test_with_jobs(
        &self,
        fixture: &Fixture,
        tests: &[&str],
        campaign: Campaign,
        jobs: u32,
    ) -> Invocation {
        let mut command = self.search("test", fixture, campaign, jobs);
        command.arg("--exact").args(tests);
        Invocation(command)
    }

    /// Fuzzes the program of `fixture`, with one job.
    pub fn program(
        &self,
        fixture: &Fixture,
        arguments: &[String],
        campaign: Campaign,
    ) -> Invocation {
        let mut command = self.search("run", fixture, campaign, 1);
        command.arg("--").args(arguments);
        Invocation(command)
    }

    fn search(
        &self,
        subcommand: &str,
        fixture: &Fixture,
        campaign: Campaign,
        jobs: u32,
    ) -> Command {
        let Campaign { strategy, seed, runs } = campaign;
        let mut command = self.command(subcommand, fixture);
        command
            .args(["--no-save", "--no-regressions"])
            .args([format!("--seed={seed}"), format!("--runs={runs}"), format!("--jobs={jobs}")])
            .args(strategy.map(|strategy| format!("--strategy={strategy}")));
        command
    }

    /// Verifies the tests of `fixture`, under the default bounds and budget.
    pub fn verify(&self, fixture: &Fixture, seed: u64) -> Invocation {
        let mut command = self.command("verify", fixture);
        command.args(["--no-save", "--no-regressions"]).arg(format!("--seed={seed}"));
        Invocation(command)
    }

    /// A subcommand that needs no crate.
    pub fn offline(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["racefuzz", subcommand]);
        command
    }

    pub fn replay(&self, fixture: &Fixture, seed: &str) -> Invocation {
        Invocation(self.command("replay", fixture)).arg(seed)
    }

    /// Builds a C or C++ `source` as `program`.
    pub fn compile(&self, source: &Path, flags: &[&str], program: &Path) -> Result<()> {
        let is_c = source.extension().is_some_and(|extension| extension == "c");
        let mut command = Command::new(&self.0);
        command.arg(if is_c { "cc" } else { "c++" }).args(flags).arg(source).arg("-o").arg(program);
        ensure!(command.status()?.success(), "could not build {}", source.display());
        Ok(())
    }

    /// Fuzzes such a program, on one core.
    pub fn exec(&self, program: &Path, seed: u64, runs: u64) -> Invocation {
        let mut command = Command::new(&self.0);
        command.args(["exec", "--no-save", "--no-regressions", "--jobs=1"]);
        command.args([format!("--seed={seed}"), format!("--runs={runs}")]).arg("--").arg(program);
        Invocation(command)
    }

    /// Builds `fixture`, and returns the names of its tests.
    pub fn prepare(&self, fixture: &Fixture) -> Result<Vec<String>> {
        eprintln!("building {}", fixture.name);
        let tests = self.test(fixture, &[], Campaign { strategy: None, seed: 1, runs: 1 }).run()?;
        Ok(tests.into_iter().map(|test| test.name).collect())
    }

    /// The same without running any.
    pub fn list(&self, fixture: &Fixture) -> Result<Vec<String>> {
        let output =
            self.command("test", fixture).arg("--list").stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "could not list the tests of {}", fixture.name);
        let lines = String::from_utf8(output.stdout)?;
        Ok(lines.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect())
    }

    fn command(&self, subcommand: &str, fixture: &Fixture) -> Command {
        let mut command = Command::new(&self.0);
        command
            .args(["racefuzz", subcommand, "--locked"])
            .current_dir(&fixture.folder)
            .env("CARGO_TARGET_DIR", &fixture.target_dir);
        command
    }
}

/// A command that is ready to start.
pub struct Invocation(Command);

impl Invocation {
    pub fn arg(mut self, argument: &str) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn run(self) -> Result<Vec<Test>> {
        self.supervise(|_| Ok(()))
    }

    /// Runs it while `watch` looks on.
    pub fn supervise(self, watch: impl FnOnce(&mut Child) -> Result<()>) -> Result<Vec<Test>> {
        self.report_to(NamedTempFile::new()?.path(), watch)
    }

    /// Runs it, and leaves its report in `json`.
    pub fn keep(self, json: &Path) -> Result<Vec<Test>> {
        // An earlier report must not stand in for one that is not written.
        fs::write(json, "")?;
        self.report_to(json, |_| Ok(()))
    }

    fn report_to(
        self,
        json: &Path,
        watch: impl FnOnce(&mut Child) -> Result<()>,
    ) -> Result<Vec<Test>> {
        let Self(given) = self;
        // A file, since a pipe could fill while `watch` is busy.
        let mut stderr = tempfile::tempfile()?;
        let mut command = with_report(&given, json);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr.try_clone()?);

        let mut child = command.spawn().context("could not start the command")?;
        let watched = watch(&mut child);
        let status = child.wait()?;
        watched?;

        let mut said = String::new();
        stderr.rewind()?;
        stderr.read_to_string(&mut said)?;
        let report = Report::read(json)
            .with_context(|| format!("the command left no report ({status})\n{said}"))?;
        ensure!(!report.interrupted, "the command was interrupted");
        ensure!(!report.tests.is_empty(), "the command ran no test ({status})\n{said}");
        Ok(report.tests)
    }
}

/// `given`, with a report asked for before any `--`.
fn with_report(given: &Command, report: &Path) -> Command {
    let own = || given.get_args().take_while(|&word| word != "--");
    let mut command = Command::new(given.get_program());
    command.args(own()).arg("--json").arg(report).args(given.get_args().skip(own().count()));
    command.envs(given.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(given.get_current_dir().unwrap_or(Path::new(".")));
    command
}
