//! The tests and programs that a build holds.

mod image;
mod spec;

use std::num::NonZero;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use racefuzz_campaign::Target;
use racefuzz_campaign::regressions::Saved;
use racefuzz_core::plan::{self, SubjectKind};
use racefuzz_core::symbols::Frame;
use racefuzz_report::{Location, TestReport};

pub use self::image::Image;
pub use self::spec::{Filter, SubjectSpec};
use crate::build::{Artifact, ArtifactKind};
use crate::output::formats::{all_findings, sarif};

/// The flags with which libtest runs the one test that is named after them.
const ONE_TEST: [&str; 5] = ["--exact", "--nocapture", "--test-threads=1", "--quiet", "--"];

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
    pub fn tests(artifact: &'a Artifact) -> Result<Vec<Self>> {
        let test = |name, ignored| Self { artifact, name, kind: SubjectKind::Test, ignored };
        if artifact.kind != ArtifactKind::Tests {
            return Ok(vec![test(artifact.name.clone(), false)]);
        }
        let failure = || format!("cannot list the tests of {}", artifact.target);
        let list = |flags| list(artifact, flags).with_context(failure);
        let ignored = list(&["--ignored"])?;
        Ok(list(&[])?.iter().map(|name| test(name.clone(), ignored.contains(name))).collect())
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

    /// How many tests of its executable may run at once, if `RUST_TEST_THREADS` limits that.
    pub fn test_threads(&self) -> Result<Option<NonZero<u32>>> {
        let given = self.artifact.env.get("RUST_TEST_THREADS").filter(|_| self.is_libtest());
        let parse = |text: &str| {
            let problem =
                || format!("RUST_TEST_THREADS is `{text}`, and must be a whole number from 1");
            text.parse().ok().with_context(problem)
        };
        given.map(|value| parse(&value.to_string_lossy())).transpose()
    }

    /// The command that runs only this subject, given a path from its executable's pin.
    pub fn command(&self, executable: &Path) -> Command {
        self.with_arguments(command(self.artifact, executable))
    }

    /// [`Self::command`] without cargo's runner, whose place a debugger takes.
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
            SubjectKind::Test if self.is_libtest() => command.args(ONE_TEST).arg(&self.name),
            SubjectKind::Test => &mut command,
        };
        command
    }

    /// How seeds refer to this subject, given the fingerprint of its executable.
    pub fn in_seeds(&self, fingerprint: u64) -> plan::Subject {
        plan::Subject::new(fingerprint, &self.name, self.kind.clone())
    }

    /// Whether `saved` is a failure of this subject.
    pub fn has_failure(&self, saved: &Saved) -> bool {
        saved.failure.is_for(&self.name, &self.artifact.target, &self.kind)
    }

    /// Adds what a campaign does not know to its `report`: the cargo target, and the definition.
    pub fn complete(&self, report: TestReport, image: &Image) -> TestReport {
        // Finding the definition takes a walk over all of the user's code.
        let needs_place = all_findings(&report).any(|(finding, _)| !sarif::has_place(finding));
        let frame = needs_place.then(|| image.debug_info.definition(self.entry_point())).flatten();
        let location = frame.map(|Frame { function, file, line, column, path, .. }| Location {
            function,
            file,
            line,
            column,
            path,
        });
        TestReport { target: self.artifact.target.clone(), location, ..report }
    }

    /// The function that it starts in, which also names its root thread.
    fn entry_point(&self) -> &str {
        if self.is_libtest() { &self.name } else { "main" }
    }

    /// This subject as a campaign sees it.
    pub fn target<'b>(&'b self, image: &'b Image) -> Target<'b> {
        Target {
            name: &self.name,
            root_thread: self.entry_point(),
            subject: self.in_seeds(image.fingerprint),
            symbols: &image.debug_info,
            has_unseen_atomics: image.debug_info.has_unseen_atomics(),
        }
    }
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

fn list(artifact: &Artifact, flags: &[&str]) -> Result<Vec<String>> {
    let output = artifact.pin.with_path(|path| {
        command(artifact, path).args(["--list", "--format=terse"]).args(flags).output()
    });
    let output = match artifact.runner.first() {
        Some(runner) => {
            output.with_context(|| format!("cannot start cargo's runner `{runner}`"))?
        }
        None => output?,
    };
    if !output.status.success() {
        bail!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    let listing = String::from_utf8_lossy(&output.stdout);
    // `cargo test` runs a `#[bench]` function once, as a test.
    let entries = listing.lines().filter_map(|line| line.rsplit_once(": "));
    let tests = entries.filter(|(_, kind)| ["test", "benchmark"].contains(kind));
    Ok(tests.map(|(name, _)| name.to_owned()).collect())
}
