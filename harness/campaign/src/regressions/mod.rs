//! Saving findings as [failure files](racefuzz_report::files::failure), and trying them again.

mod record;
mod replay;
mod store;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::str::FromStr;
use std::time::Instant;

use racefuzz_core::plan::{Seed, SeedError};
use racefuzz_report::{Recurrence, Regression, Status, TestReport};

pub(crate) use self::replay::RegressionReplay;
pub use self::store::{FOLDER, Saved, Store, StoreError};
use crate::explain::explain;
use crate::findings::Findings;
use crate::{Executor, Target};

/// What a user can ask to have replayed.
#[derive(Clone, Debug)]
pub enum Replayed {
    /// One run of one build.
    Seed(Box<Seed>),
    /// A failure, in whatever build there is.
    File(Box<Saved>),
}

/// Why a word names nothing to replay.
#[derive(Debug, thiserror::Error)]
pub enum ReplayedError {
    /// The word does not look like a path, and is no seed.
    #[error(transparent)]
    Seed(SeedError),
    /// The word looks like a path, and names no failure file.
    #[error(transparent)]
    File(StoreError),
}

impl FromStr for Replayed {
    type Err = ReplayedError;

    fn from_str(word: &str) -> Result<Self, ReplayedError> {
        match word.parse() {
            Ok(seed) => Ok(Self::Seed(Box::new(seed))),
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
            Self::Seed(seed) => crate::replay::replay(target, seed, executor),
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
    let result = RegressionReplay::run(saved, &mut findings, executor);
    let result = result.map(|replay| (replay.steps, replay.conclude(&mut findings)));
    let mut report = findings.into_report();
    let obstacle = match result {
        Ok((steps, regression @ Regression { verdict, runs, .. })) => {
            (report.runs, report.steps, report.regressions) = (runs, steps, vec![regression]);
            matches!(verdict, Recurrence::Gone | Recurrence::Unreached)
                .then(|| "the saved failure could not be tried".into())
        }
        Err(error) => Some(error.to_string()),
    };
    (report.status, report.reason) = match obstacle {
        _ if !report.findings.is_empty() => (Status::Findings, None),
        Some(_) => (Status::Error, obstacle),
        None => (Status::Clean, None),
    };
    report.seconds = started.elapsed().as_secs_f64();
    explain(target, &mut report, executor, None);
    report
}
