//! Fuzzing one release, and the reports that are kept of that.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Options;
use super::releases::Release;
use crate::command::{Campaign, Racefuzz};
use crate::report::{Report, Test};

/// Pairs of a limit on the steps of a test's first run, and the divisor of `--runs` for such a test.
/// Steps decide, not seconds, so that every machine makes the same runs.
const SHARES: [(u64, u64); 4] = [(2_000, 1), (20_000, 10), (200_000, 40), (1_000_000, 100)];

/// A test that waits for a child process, or keeps an executor busy, takes time without steps.
const BACKSTOP: &str = "--time=5s";

/// A first run is given up after this, and its grace.
const FIRST_RUN: &str = "--time=30s";

/// What came of one release.
pub struct Results {
    /// Each test's search, or its first run if it had no more.
    pub tests: Vec<Test>,
    /// The builds of the command that had a part in them.
    pub builds: BTreeSet<String>,
}

impl Results {
    /// Fuzzes a copy of `release` in `parent`, and keeps the reports there.
    pub fn get(
        racefuzz: &Racefuzz,
        release: &Release,
        parent: &Path,
        options: &Options,
    ) -> Result<Self> {
        let &Options { seed, runs, jobs, resume, .. } = options;
        let fixture = release.fixture(parent)?;
        let folder =
            parent.join(format!("results-{seed}-{runs}/{}-{}", release.name, release.version));
        if !resume && folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;

        let mut builds = BTreeSet::new();
        let mut search = |name: &str, runs, tests: &[&str], flags: &[&str]| -> Result<_> {
            // The build's name is written last, so a report without it is unfinished.
            let [report, build] = ["json", "build"].map(|end| folder.join(format!("{name}.{end}")));
            if !build.exists() {
                let campaign = Campaign { jobs, ..Campaign::new(seed, runs) };
                let command = racefuzz.test(&fixture, tests, campaign);
                command.args(["--features", release.features]).args(flags).keep(&report)?;
                fs::write(&build, racefuzz.fingerprint()?)?;
            }
            builds.insert(fs::read_to_string(build)?);
            Ok(Report::read(&report)?.tests)
        };

        let mut tests = search("first-runs", 1, &[], &[release.selection, &[FIRST_RUN]].concat())?;
        let mut searched = Vec::new();
        for ((target, runs), names) in further_searches(&tests, runs) {
            let flags = [&cargo_flag(target)?, BACKSTOP];
            searched.extend(search(&format!("{target}, {runs} runs"), runs, &names, &flags)?);
        }
        for later in searched {
            let is_it =
                |test: &&mut Test| (&test.target, &test.name) == (&later.target, &later.name);
            let first = tests.iter_mut().find(is_it).context("a test has appeared")?;
            *first = later;
        }
        Ok(Self { tests, builds })
    }
}

/// The names of the tests that get more than their first run, by target and number of runs.
fn further_searches(first_runs: &[Test], runs: u64) -> BTreeMap<(&str, u64), Vec<&str>> {
    let mut searches = BTreeMap::<_, Vec<_>>::new();
    // One that reads random bytes may yet start a thread, so the skipped are tried again too.
    for test in first_runs.iter().filter(|test| test.runs > 0 && test.findings.is_empty()) {
        let share = SHARES.iter().find(|(steps, _)| test.steps <= *steps);
        if let Some(runs @ 2..) = share.map(|(_, divisor)| runs / divisor) {
            searches.entry((&test.target[..], runs)).or_default().push(&test.name[..]);
        }
    }
    searches
}

/// `--test=list`, given `list (test)`.
fn cargo_flag(target: &str) -> Result<String> {
    let parts = target.strip_suffix(')').and_then(|target| target.split_once(" ("));
    Ok(match parts.with_context(|| format!("`{target}` names no target"))? {
        (_, section @ ("lib" | "doc")) => format!("--{section}"),
        (name, section) => format!("--{section}={name}"),
    })
}
