//! The tests and programs that a build holds.

use std::num::NonZero;
use std::path::Path;
use std::process::{Command, Stdio};

use racefuzz_campaign::Target;
use racefuzz_campaign::regressions::Saved;
use racefuzz_core::plan::{self, SubjectKind};
use racefuzz_core::symbols::Frame;
use racefuzz_report::{Location, TestReport};

use crate::build::{Artifact, ArtifactKind, Build};
use crate::error::Error;
use crate::formats::{all_findings, has_place};
use crate::symbols::{self, DebugInfo, Workspace};

/// One test or program.
pub struct Subject<'a> {
    pub artifact: &'a Artifact,
    pub name: String,
    pub kind: SubjectKind,
    /// Whether it is marked `#[ignore]`.
    pub ignored: bool,
}

impl<'a> Subject<'a> {
    /// The tests of `artifact`. One without libtest is a single test, named after its target.
    pub fn tests(artifact: &'a Artifact) -> Result<Vec<Self>, Error> {
        let test = |name, ignored| Self { artifact, name, kind: SubjectKind::Test, ignored };
        if artifact.kind != ArtifactKind::Tests {
            return Ok(vec![test(artifact.name.clone(), false)]);
        }
        let ignored = list(artifact, &["--ignored"])?;
        Ok(list(artifact, &[])?
            .into_iter()
            .map(|name| test(name.clone(), ignored.contains(&name)))
            .collect())
    }

    /// `artifact` as a program.
    pub fn program(artifact: &'a Artifact, arguments: Vec<String>) -> Self {
        let kind = match artifact.kind {
            ArtifactKind::Example => SubjectKind::Example(arguments),
            _ => SubjectKind::Bin(arguments),
        };
        Self { artifact, name: artifact.name.clone(), kind, ignored: false }
    }

    pub fn is_libtest(&self) -> bool {
        self.artifact.kind == ArtifactKind::Tests
    }

    /// How many tests `cargo test` would run at once beside it, if `RUST_TEST_THREADS` says.
    pub fn test_threads(&self) -> Result<Option<NonZero<u32>>, Error> {
        let given = self.artifact.env.get("RUST_TEST_THREADS").filter(|_| self.is_libtest());
        let parse = |text: &str| text.parse().map_err(|_| Error::TestThreads(text.into()));
        given.map(|value| parse(&value.to_string_lossy())).transpose()
    }

    /// The command that runs it, and nothing else, given a path from its executable's pin.
    pub fn command(&self, executable: &Path) -> Command {
        self.with_arguments(command(self.artifact, executable))
    }

    /// The same without cargo's runner, whose place a debugger takes.
    pub fn command_for_debugger(&self, executable: &Path) -> Command {
        let artifact = Artifact { runner: Vec::new(), ..self.artifact.clone() };
        self.with_arguments(command(&artifact, executable))
    }

    fn with_arguments(&self, mut command: Command) -> Command {
        if self.ignored {
            command.arg("--ignored");
        }
        match &self.kind {
            SubjectKind::Bin(arguments) | SubjectKind::Example(arguments) => {
                command.args(arguments)
            }
            SubjectKind::Test if self.is_libtest() => command.args([
                "--exact",
                "--nocapture",
                "--test-threads=1",
                "--quiet",
                "--",
                &self.name,
            ]),
            SubjectKind::Test => &mut command,
        };
        command
    }

    /// How seeds refer to it, given the [`fingerprint`] of its executable.
    pub fn in_seeds(&self, fingerprint: u64) -> plan::Subject {
        plan::Subject::new(fingerprint, &self.name, self.kind.clone())
    }

    /// Whether `saved` is a failure of it.
    pub fn has(&self, saved: &Saved) -> bool {
        saved.failure.is_for(&self.name, &self.artifact.target, &self.kind)
    }

    /// Adds to a `report` on it what a campaign does not know.
    pub fn complete(&self, report: TestReport, image: &Image) -> TestReport {
        // Finding the definition takes a walk over all of the user's code.
        let needs_place = all_findings(&report).any(|(finding, _)| !has_place(finding));
        let function = if self.is_libtest() { &self.name } else { "main" };
        let frame = needs_place.then(|| image.debug_info.definition(function)).flatten();
        let location = frame.map(|Frame { function, file, line, column, path, .. }| Location {
            function,
            file,
            line,
            column,
            path,
        });
        TestReport { target: self.artifact.target.clone(), location, ..report }
    }

    /// It as a campaign sees it.
    pub fn target<'b>(&'b self, image: &'b Image) -> Target<'b> {
        Target {
            name: &self.name,
            root_thread: if self.is_libtest() { &self.name } else { "main" },
            subject: self.in_seeds(image.fingerprint),
            symbols: &image.debug_info,
            has_unseen_atomics: image.debug_info.has_unseen_atomics(),
        }
    }
}

/// What has been read from an executable.
pub struct Image {
    pub debug_info: DebugInfo,
    /// See [`fingerprint`].
    pub fingerprint: u64,
}

impl Image {
    pub fn load(artifact: &Artifact, build: &Build) -> Result<Self, Error> {
        let workspace = Workspace {
            root: build.workspace_root.clone(),
            members: build.members.clone(),
            sysroot: build.sysroot.clone(),
            cache_dir: build.cache_dir.clone(),
        };
        let debug_info = artifact.pin.with_path(|path| DebugInfo::load(path, &workspace))?;
        Ok(Self { debug_info, fingerprint: fingerprint(artifact)? })
    }
}

/// A hash of all that decides how a plan runs: the program's code, and the source of the scheduler.
pub fn fingerprint(artifact: &Artifact) -> Result<u64, Error> {
    let scheduler = twox_hash::XxHash3_64::oneshot(env!("RACEFUZZ_SCHEDULER").as_bytes());
    Ok(artifact.pin.with_path(symbols::fingerprint)? ^ scheduler)
}

fn command(artifact: &Artifact, executable: &Path) -> Command {
    let mut command = artifact.command(executable);
    command.stdin(Stdio::null());
    // These change what `std` and libtest do, and a seed must mean the same in any shell.
    command.env("RUST_BACKTRACE", "0").env("TERM", "dumb");
    for name in ["RUST_LIB_BACKTRACE", "RUST_TEST_SHUFFLE", "RUST_TEST_SHUFFLE_SEED"] {
        command.env_remove(name);
    }
    command
}

fn list(artifact: &Artifact, flags: &[&str]) -> Result<Vec<String>, Error> {
    let failure = |cause| Error::List { target: artifact.target.clone(), cause };
    let output = artifact.pin.with_path(|path| {
        command(artifact, path).args(["--list", "--format=terse"]).args(flags).output()
    });
    let output = output.map_err(|error| match artifact.runner.first() {
        Some(runner) => failure(format!("cannot start cargo's runner `{runner}`: {error}")),
        None => failure(error.to_string()),
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(failure(format!("{}\n{}", output.status, said.trim())));
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    // `cargo test` runs a `#[bench]` function once, as a test.
    let entries = listing.lines().filter_map(|line| line.rsplit_once(": "));
    let tests = entries.filter(|(_, kind)| ["test", "benchmark"].contains(kind));
    Ok(tests.map(|(name, _)| name.to_owned()).collect())
}
