//! Published crates' own tests: how many run under control, and whether any finding is false.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use super::Filter;
use crate::command::{Campaign, Racefuzz};
use crate::fixture::{Fixture, checkout};
use crate::goals::Goals;
use crate::markdown::{Table, grouped};
use crate::report::Test;

#[derive(Args)]
pub struct Options {
    /// The campaigns' seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The most runs of each test
    #[arg(long, default_value_t = 200)]
    runs: u64,
    /// The most time for each test that is not long
    #[arg(long, default_value = "300ms")]
    time: String,
    /// Tests that are fuzzed at once
    #[arg(long, default_value_t = 2)]
    jobs: u32,
    /// Where the crates are unpacked and built [default: benches/target/crates]
    #[arg(long, value_name = "PATH")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

/// A release in the registry. Its own lock file pins its dependencies.
struct Release {
    name: &'static str,
    version: &'static str,
    selection: &'static [&'static str],
    /// Development dependencies that the selected tests do not use, and that take long to build.
    unused: &'static [&'static str],
}

const fn release(name: &'static str, version: &'static str) -> Release {
    Release { name, version, selection: &["--tests"], unused: &["criterion"] }
}

const RELEASES: [Release; 14] = [
    release("arc-swap", "1.9.5"),
    release("async-channel", "2.5.0"),
    release("async-lock", "3.5.0"),
    release("crossbeam-channel", "0.5.17"),
    release("crossbeam-deque", "0.8.8"),
    release("crossbeam-queue", "0.3.14"),
    release("crossbeam-utils", "0.8.23"),
    release("dashmap", "6.2.1"),
    release("flume", "0.12.0"),
    // One of its tests runs one of its examples.
    Release { selection: &[], ..release("once_cell", "1.21.4") },
    release("parking_lot", "0.13.0"),
    release("rayon-core", "1.13.0"),
    release("thread_local", "1.1.10"),
    Release {
        selection: &["--features=full,test-util", "--test=sync_*"],
        unused: &[
            "async-stream",
            "backtrace",
            "futures-concurrency",
            "futures-test",
            "mio-aio",
            "mockall",
            "nix",
            "proptest",
            "tempfile",
            "tracing-mock",
        ],
        ..release("tokio", "1.55.0")
    },
];

/// A test with more steps than this gets only its first run.
const LONG_RUN: u64 = 200_000;

const CONTROLLED_GOAL: f64 = 95.0;

/// Findings that have been examined and are real: the crate, the test, and what is wrong.
const EXAMINED: &str = include_str!("crates.tsv");

pub fn run(racefuzz: &Racefuzz, options: &Options) -> Result<Goals> {
    let folder = options.folder.clone().unwrap_or_else(|| checkout().join("benches/target/crates"));
    let columns = ["Tests", "Start threads", "Controlled", "With findings", "Runs", "Seconds"];
    let mut table = Table::new("Crate", columns);
    let (mut exceptions, mut totals, mut unexamined) = (String::new(), [0; 5], 0);
    for release in RELEASES.iter().filter(|release| options.filter.admits(release.name)) {
        eprintln!("fuzzing {}", release.name);
        let tests = release.fuzz(racefuzz, &folder, options)?;
        let concurrent = || tests.iter().filter(|test| test.status != "skipped");
        let counts = [
            tests.len() as u64,
            concurrent().count() as u64,
            concurrent().filter(|test| is_controlled(test)).count() as u64,
            tests.iter().filter(|test| !test.findings.is_empty()).count() as u64,
            concurrent().map(|test| test.runs).sum(),
        ];
        let seconds = format!("{:.0}", tests.iter().map(|test| test.seconds).sum::<f64>());
        let name = format!("{} {}", release.name, release.version);
        table.row(name, counts.map(grouped).into_iter().chain([seconds]));
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        for test in concurrent().filter(|test| test.status != "clean") {
            let cause = match test.findings.first() {
                Some(finding) => {
                    let verdict = verdict_on(release.name, &test.name);
                    unexamined += u32::from(verdict.is_none());
                    format!("{}: {}", finding.kind, verdict.unwrap_or("**not examined**"))
                }
                None => test.verdict(),
            };
            exceptions +=
                &format!("| {}, {} | `{}` | {cause} |\n", release.name, test.target, test.name);
        }
    }
    let [_, concurrent, controlled, ..] = totals;
    ensure!(concurrent > 0, "no crate matches the filter");
    table.row("All", totals.map(grouped).into_iter().chain([String::new()]));
    println!("{table}\n| Crate and target | Test | Result |\n|---|---|---|\n{exceptions}");

    let mut goals = Goals::default();
    let share = 100.0 * controlled as f64 / concurrent as f64;
    let wanted =
        format!("At least {CONTROLLED_GOAL}% of the tests that start threads are controlled");
    goals.check(wanted, format!("{share:.1}%"), share >= CONTROLLED_GOAL);
    goals.check("Every finding is known to be real", format!("{unexamined} not"), unexamined == 0);
    Ok(goals)
}

/// The command calls a test clean only if its runs reach their end and one repeats in a new process,
/// and shows a finding only if that repeats.
fn is_controlled(test: &Test) -> bool {
    matches!(&test.status[..], "clean" | "findings") && test.reason.is_none()
}

fn verdict_on(name: &str, test: &str) -> Option<&'static str> {
    EXAMINED.lines().find_map(|line| line.strip_prefix(&format!("{name}\t{test}\t")))
}

impl Release {
    fn fuzz(&self, racefuzz: &Racefuzz, parent: &Path, options: &Options) -> Result<Vec<Test>> {
        let folder = parent.join(format!("{}-{}", self.name, self.version));
        if !folder.exists() {
            self.unpack(parent, &folder).with_context(|| format!("could not get {}", self.name))?;
        }
        let fixture = Fixture { name: self.name.into(), folder, target_dir: parent.join("target") };
        let search = |runs, flags: Vec<String>| {
            let campaign = Campaign { strategy: None, seed: options.seed, runs };
            let command = racefuzz.test_with_jobs(&fixture, &[], campaign, options.jobs);
            let flags = self.selection.iter().copied().chain(flags.iter().map(String::as_str));
            flags.fold(command, |command, flag| command.arg(flag)).run()
        };
        // A time limit would cut the longest tests short, so each first gets one run without any.
        let mut tests = search(1, Vec::new())?;
        let long = tests.iter().filter(|test| test.steps > LONG_RUN || !test.findings.is_empty());
        let mut flags: Vec<_> = long.map(|test| format!("--skip={}", test.name)).collect();
        flags.push(format!("--time={}", options.time));
        for searched in search(options.runs, flags)? {
            let is_it =
                |test: &&mut Test| (&test.target, &test.name) == (&searched.target, &searched.name);
            let first = tests.iter_mut().find(is_it).context("a test has appeared")?;
            *first = searched;
        }
        Ok(tests)
    }

    /// Copies the release to `folder`, as a workspace of its own. No source file is changed.
    fn unpack(&self, parent: &Path, folder: &Path) -> Result<()> {
        fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let source = self.download(scratch.path())?;
        let copy = scratch.path().join("copy");
        ensure!(
            Command::new("cp").arg("-r").args([&source, &copy]).status()?.success(),
            "cp failed"
        );

        // A published manifest has a section for each dependency.
        let manifest = fs::read_to_string(copy.join("Cargo.toml"))?;
        let is_unused = |section: &&str| {
            let header = section.lines().next().unwrap_or_default();
            self.unused.iter().any(|name| header.ends_with(&format!("dev-dependencies.{name}]")))
        };
        let kept: Vec<_> = manifest.split("\n[").filter(|section| !is_unused(section)).collect();
        fs::write(copy.join("Cargo.toml"), kept.join("\n[") + "\n[workspace]\n")?;
        // It would pin a compiler that is too old.
        let _ = fs::remove_file(copy.join("rust-toolchain.toml"));
        // This drops from the lock file what is no longer needed, and keeps the other versions.
        cargo(&copy, &["update", "--workspace"])?;
        Ok(fs::rename(copy, folder)?)
    }

    /// Has cargo fetch the release, by way of a package in `folder` that depends on it.
    fn download(&self, folder: &Path) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let manifest = format!(
            "workspace = {{}}\npackage.name = 'fetch'\nlib.path = 'none.rs'\ndependencies.{name} = '={version}'"
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        let metadata: Value =
            serde_json::from_slice(&cargo(folder, &["metadata", "--format-version=1"])?)?;
        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let package =
            packages.find(|package| package["name"] == *name).context("it is not listed")?;
        let manifest = package["manifest_path"].as_str().context("it has no manifest")?;
        Ok(Path::new(manifest).with_file_name(""))
    }
}

fn cargo(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(folder).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}
