//! What a campaign found, as data. Serialised, these types are the JSON report.

#![forbid(unsafe_code)]

pub mod files;
pub mod html;
mod regression;
mod scope;
mod story;
pub mod text;
pub mod timeline;
pub mod verification;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use racefuzz_core::candidate::CandidateKind;
use serde::{Deserialize, Serialize};

pub use self::regression::{Recurrence, Regression};
pub use self::scope::{Scope, Scoped, Shard};
pub use self::story::{Counterexample, Segment, SegmentEvent, Shortened};
use self::timeline::Timeline;
use self::verification::Exploration;

/// The version of the JSON report.
pub const VERSION: u32 = 1;

/// The results of one command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Always [`VERSION`].
    pub version: u32,
    /// The campaign's seed; none for a replay.
    pub seed: Option<u64>,
    /// Whether the command was interrupted, so that tests may be missing or unfinished.
    pub interrupted: bool,
    /// What is worth a look and is about no one test, a sentence each.
    pub warnings: Vec<String>,
    /// The tests, in the order in which cargo lists them.
    pub tests: Vec<TestReport>,
}

/// The results of one test or program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    /// The test's path within its target, or the program's name.
    pub name: String,
    /// The cargo target that holds it.
    pub target: String,
    /// Where it is defined. Only given if one of its findings or warnings has no place of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The verdict.
    pub status: Status,
    /// Why the test is skipped, inconclusive or an error.
    pub reason: Option<String>,
    /// The answer, if the test was to be verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<verification::Verdict>,
    /// What was covered, if the search was exhaustive and found nothing that ended it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exploration: Option<Exploration>,
    /// The chance that decides what the test does and was not searched, each kind in words that
    /// follow "the search".
    #[serde(default)]
    pub unsearched: Vec<String>,
    /// Executions of the search, observing ones included.
    pub runs: u64,
    /// Runs that hit a budget: neither findings nor passes.
    pub cut_short: u64,
    /// Scheduling steps in all runs.
    pub steps: u64,
    /// Wall time of the search, without building.
    pub seconds: f64,
    /// How the number of distinct interleavings grew: at most 64 points, the last at the last run.
    #[serde(default)]
    pub coverage: Vec<CoveragePoint>,
    /// What was predicted, and what came of it.
    pub candidates: Candidates,
    /// The saved failures that were tried first.
    #[serde(default)]
    pub regressions: Vec<Regression>,
    /// Things worth a look that do not fail the command.
    pub warnings: Vec<Finding>,
    /// Bugs that happened and replayed.
    pub findings: Vec<Finding>,
}

/// How many interleavings a search had seen at one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoveragePoint {
    /// The runs so far.
    pub runs: u64,
    /// Their distinct schedules. Beyond 4,096 it is an estimate, good to a few percent.
    pub interleavings: u64,
}

/// The verdict on one test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Every run came to an end, and none showed a bug.
    #[default]
    Clean,
    /// At least one did.
    Findings,
    /// There is nothing concurrent in it.
    Skipped,
    /// A run was cut short, the suite's time ran out before the first, or a test that was to be
    /// verified could not be covered.
    Inconclusive,
    /// It could not be fuzzed.
    Error,
}

/// The candidates of one test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidates {
    /// How many distinct candidates were predicted or given.
    pub predicted: u64,
    /// How many of them were made to happen.
    pub confirmed: u64,
    /// What became of the given ones, or of the most promising of those predicted.
    pub fates: Vec<CandidateStatistics>,
}

/// What became of one candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CandidateStatistics {
    /// What it is.
    pub shape: CandidateKind,
    /// The name that the user gave it.
    pub name: Option<String>,
    /// Its statements.
    pub sites: Vec<Location>,
    /// The verdict.
    pub verdict: CandidateStatus,
    /// The runs that were directed at it.
    pub runs: u64,
    /// Those of them in which it happened.
    pub hits: u64,
    /// Those of the hits that then failed.
    pub failures: u64,
}

/// The verdict on one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CandidateStatus {
    /// It happened, and the run then failed.
    Harmful,
    /// It happened, and no run has failed of it so far.
    Harmless,
    /// Its statements were reached, but never as it asks.
    Unconfirmed,
    /// No run reached all of its statements.
    Unreached,
    /// The search ended before a run was directed at it.
    Untried,
}

/// One bug: something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What kind of bug it is.
    pub kind: Kind,
    /// What happened. The first line is a headline; a panic's message may add more lines.
    pub message: String,
    /// The word that replays the run.
    pub seed: String,
    /// The first run that showed it, from 1.
    pub first_run: u64,
    /// How many runs showed it.
    pub hits: u64,
    /// A hash of the run's sequence of threads and operations, as 16 hexadecimal digits.
    pub schedule: String,
    /// The values of the test's inputs in that run, by name.
    #[serde(default)]
    pub inputs: BTreeMap<String, serde_json::Value>,
    /// Every party to it, the decisive one first.
    pub sites: Vec<Participant>,
    /// The forced race that came before this failure: its accesses in the order in which they ran.
    pub likely_cause: Vec<Participant>,
    /// Further facts, a sentence each.
    pub notes: Vec<String>,
    /// What the program printed in that run.
    pub output: String,
    /// How often the story's run takes the turn from a thread that could go on.
    #[serde(default)]
    pub preemptions: Option<u64>,
    /// How it comes about, in the shortest schedule that was found. None if no one run shows it.
    #[serde(default)]
    pub story: Option<Counterexample>,
    /// The failure file that has it, if any does.
    #[serde(default)]
    pub file: Option<String>,
    /// Every step of the story's run.
    #[serde(skip)]
    pub timeline: Option<Arc<Timeline>>,
}

/// The kinds of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Two unordered accesses to the same memory: one writes, and one is not atomic.
    DataRace,
    /// No thread can ever run again.
    Deadlock,
    /// Threads run, but the program's state repeats.
    Livelock,
    /// The test failed, or the program exited with an error.
    Panic,
    /// An access to freed memory.
    UseAfterFree,
    /// A second free of one block.
    DoubleFree,
    /// A fatal signal.
    Crash,
    /// Another thread's access came inside a region that the user declared atomic.
    AtomicityViolation,
    /// A `sometimes!` was true in no run.
    Unreached,
    /// A run of the shims did not free an `Arc`, a tracked allocation or a message.
    Leak,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thread's part in a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Participant {
    /// The thread's name, or its spawn path such as `thread 2.1`.
    pub thread: String,
    /// What it does there: `read`, `write`, `atomic-load`, `lock`, `holds`, `free`, `panic`, ….
    pub access: String,
    /// The same in words that follow the thread's name: "waits for lock A".
    pub label: String,
    /// The innermost frame outside `std`, or the innermost of all if there is none.
    #[serde(flatten)]
    pub location: Location,
    /// The nearest frame in the user's workspace, where `location` is not in it.
    pub caller: Option<Location>,
}

/// A place in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// The function around it.
    pub function: String,
    /// The file as users name it.
    pub file: String,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
    /// The column, from 1; 0 if unknown.
    pub column: u32,
    /// Where the file can be read on this machine.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}
