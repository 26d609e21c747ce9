//! Saving findings as [failure files](racefuzz_report::files::failure), and trying them again.

mod record;
mod sources;
mod store;
mod trial;

use std::path::Path;
use std::str::FromStr;
use std::time::Instant;

use racefuzz_core::plan::{Seed, SeedError};
use racefuzz_report::{Recurrence, Status, TestReport};

pub use self::store::{FOLDER, Saved, Store, StoreError};
pub(super) use self::trial::Trial;
use super::explain::explain;
use super::findings::Findings;
use super::{Executor, Target};

/// What a user can ask to have replayed.
#[derive(Clone, Debug)]
pub enum Replayed {
    /// One run of one build.
    Seed(Seed),
    /// A failure, in whatever build there is.
    File(Box<Saved>),
}

/// Why a word names nothing to replay.
#[derive(Debug, thiserror::Error)]
pub enum ReplayedError {
    /// It does not look like a path.
    #[error(transparent)]
    Seed(SeedError),
    /// It does.
    #[error(transparent)]
    File(StoreError),
}

impl FromStr for Replayed {
    type Err = ReplayedError;

    fn from_str(word: &str) -> Result<Self, ReplayedError> {
        match word.parse() {
            Ok(seed) => Ok(Self::Seed(seed)),
            Err(_) if word.contains(['.', '/', '\\']) || Path::new(word).is_file() => {
                let saved = Saved::find(word.as_ref());
                saved.map(|saved| Self::File(Box::new(saved))).map_err(ReplayedError::File)
            }
            Err(error) => Err(ReplayedError::Seed(error)),
        }
    }
}

impl Replayed {
    /// The seed, which for a file is that of the build that found it.
    pub fn seed(&self) -> &Seed {
        match self {
            Self::Seed(seed) => seed,
            Self::File(saved) => &saved.failure.seed,
        }
    }

    /// Replays it. It must be for `target`.
    pub fn run(&self, target: &Target<'_>, executor: &mut dyn Executor) -> TestReport {
        match self {
            Self::Seed(seed) => super::replay(target, seed, executor),
            Self::File(saved) => replay(target, saved, executor),
        }
    }
}

/// Saves each finding of `report` that has no file yet, and notes where. A finding that cannot be
/// saved is still a finding, so that too is only a note.
pub fn save(
    store: &Store,
    target: &Target<'_>,
    cargo_target: &str,
    report: &mut TestReport,
    executor: &mut dyn Executor,
) {
    for finding in report.findings.iter_mut().filter(|finding| finding.file.is_none()) {
        let Some(failure) = record::failure(target, cargo_target, finding, executor) else {
            continue;
        };
        finding.notes.push(match store.save(&failure) {
            Ok((file, is_new)) => {
                let file = finding.file.insert(file);
                format!("{} as {file}", if is_new { "saved" } else { "already saved" })
            }
            Err(error) => format!("this is not saved: {error}"),
        });
    }
}

/// Tries `saved`, which must be for `target`, and nothing else.
pub fn replay(target: &Target<'_>, saved: &Saved, executor: &mut dyn Executor) -> TestReport {
    let started = Instant::now();
    let mut findings = Findings::new(target, &|_| false);
    let trial = Trial::hold(target, saved, &mut findings, executor);
    let (findings, warnings) = findings.into_lists();
    let status = if findings.is_empty() { Status::Clean } else { Status::Findings };
    let mut report =
        TestReport { name: target.name.into(), status, findings, warnings, ..Default::default() };
    let obstacle = match trial {
        Ok(trial) => {
            let verdict = trial.regression.verdict;
            (report.runs, report.steps) = (trial.regression.runs, trial.steps);
            trial.enter(&mut report);
            matches!(verdict, Recurrence::Gone | Recurrence::Unreached)
                .then(|| "the saved failure could not be tried".into())
        }
        Err(error) => Some(error.to_string()),
    };
    if obstacle.is_some() && report.findings.is_empty() {
        (report.status, report.reason) = (Status::Error, obstacle);
    }
    report.seconds = started.elapsed().as_secs_f64();
    explain(target, &mut report, executor, None);
    report
}
