//! The files that a search reads: `racefuzz.yaml`, the given candidates and the saved failures.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_campaign::check_locations;
use racefuzz_campaign::regressions::{FOLDER, Saved, Store};
use racefuzz_core::plan::SubjectKind;
use racefuzz_core::symbols::Symbols;
use racefuzz_report::Finding;
use racefuzz_report::files::candidates::{self, Written};
use racefuzz_report::files::settings::{Overrides, Settings};

use crate::args::Fuzzing;
use crate::error::Error;
use crate::subjects::{Image, Subject};

const SETTINGS_FILE: &str = "racefuzz.yaml";

fn invalid(path: &Path, cause: impl Display) -> Error {
    Error::Invalid { path: path.into(), cause: cause.to_string() }
}

/// A workspace's settings, and which of its suppressions have been of use.
pub struct Project {
    settings: Settings,
    used: Vec<AtomicBool>,
}

impl Project {
    pub fn read(workspace_root: &Path) -> Result<Self, Error> {
        let path = workspace_root.join(SETTINGS_FILE);
        let settings = match std::fs::read(&path) {
            Ok(bytes) => Settings::read(&bytes).map_err(|cause| invalid(&path, cause))?,
            Err(cause) if cause.kind() == ErrorKind::NotFound => Settings::default(),
            Err(cause) => return Err(Error::Read { path, cause }),
        };
        Ok(Self { used: settings.suppressions.iter().map(|_| false.into()).collect(), settings })
    }

    pub fn overrides(&self, test: &str) -> Overrides {
        self.settings.for_test(test)
    }

    pub fn suppresses(&self, test: &str, finding: &Finding) -> bool {
        let all = self.settings.suppressions.iter().zip(&self.used);
        all.filter(|(rule, _)| rule.matches(test, finding))
            .map(|(_, used)| used.store(true, Relaxed))
            .count()
            > 0
    }

    /// A warning for each entry that matched nothing. Unless `tests` is the whole suite, one that
    /// names only other tests has had no chance.
    pub fn unused(&self, tests: &[&str], is_whole_suite: bool) -> Vec<String> {
        let patterns =
            self.settings.unmatched_patterns(tests).into_iter().filter(|_| is_whole_suite);
        let unused = self
            .settings
            .suppressions
            .iter()
            .zip(&self.used)
            .filter(|(_, used)| !used.load(Relaxed));
        unused
            .filter(|(rule, _)| is_whole_suite || tests.iter().any(|test| rule.applies_to(test)))
            .map(|(rule, _)| format!("a suppression in {SETTINGS_FILE} matched nothing: {rule}"))
            .chain(
                patterns.map(|pattern| format!("`{pattern}` in {SETTINGS_FILE} matches no test")),
            )
            .collect()
    }
}

/// A workspace's failure files, as far as the user wants them.
pub struct Failures {
    /// Where findings are saved, if they are.
    pub store: Option<Store>,
    saved: Vec<Saved>,
}

impl Failures {
    pub fn read(workspace_root: &Path, fuzzing: &Fuzzing) -> Result<Self, Error> {
        let store = Store::new(workspace_root.join(FOLDER));
        let saved = if fuzzing.no_regressions { Ok(Vec::new()) } else { store.read() };
        Ok(Self {
            saved: saved.map_err(Error::Regressions)?,
            store: (!fuzzing.no_save).then_some(store),
        })
    }

    pub fn of(&self, subject: &Subject<'_>) -> Vec<Saved> {
        self.saved.iter().filter(|saved| subject.has(saved)).cloned().collect()
    }

    /// A warning for each file whose target is there without its test. `groups` must have all the
    /// tests of their targets.
    pub fn strays(&self, groups: &[Vec<Subject<'_>>]) -> Vec<String> {
        let is_stray = |saved: &&Saved| {
            saved.failure.seed.subject.kind == SubjectKind::Test
                && groups.iter().any(|tests| saved.failure.is_in(&tests[0].artifact.target))
                && !groups.iter().flatten().any(|test| test.has(saved))
        };
        let describe = |Saved { file, failure }: &Saved| {
            format!("{file} was not tried, since there is no test `{}` in this build", failure.test)
        };
        self.saved.iter().filter(is_stray).map(describe).collect()
    }
}

/// The candidates that the user has given.
pub struct Given {
    path: PathBuf,
    written: Vec<Written>,
}

impl Given {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes =
            std::fs::read(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let written = candidates::read(&bytes).map_err(|cause| invalid(path, cause))?;
        Ok(Self { path: path.into(), written })
    }

    /// A warning for each test that candidates are for and that is not among `tests`. It is an
    /// error if that leaves nothing to force.
    pub fn strays(&self, tests: &[&str]) -> Result<Vec<String>, Error> {
        let named = self.written.iter().filter_map(|written| written.test.as_deref());
        let strays: Vec<_> = named.filter(|test| !tests.contains(test)).collect();
        let describe = |test: &str| {
            format!("candidates are for the test `{test}`, which is not among those selected")
        };
        if strays.len() == self.written.len() {
            return Err(invalid(&self.path, describe(strays[0])));
        }
        Ok(BTreeSet::from_iter(strays).into_iter().map(describe).collect())
    }

    /// For each executable, the candidates whose lines it has. Each must be in at least one.
    pub fn locate(&self, images: &[Image]) -> Result<Vec<Vec<Written>>, Error> {
        let lines: Vec<_> = images.iter().map(|image| image.debug_info.lines()).collect();
        let mut located = vec![Vec::new(); images.len()];
        for written in &self.written {
            let results: Vec<_> =
                lines.iter().map(|known| check_locations(written, known)).collect();
            if let (Some(Err(cause)), true) = (results.first(), results.iter().all(Result::is_err))
            {
                return Err(invalid(&self.path, cause));
            }
            located.iter_mut().zip(results).for_each(|(list, result)| list.extend(result));
        }
        Ok(located)
    }
}
