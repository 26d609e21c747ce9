//! The failure files that earlier searches have saved in a workspace.

use anyhow::{Result, anyhow};
use racefuzz_campaign::regressions::{Saved, Store};
use racefuzz_core::plan::SubjectKind;

use crate::subjects::Subject;

/// The failures to try before searching.
#[derive(Default)]
pub struct SavedFailures(Vec<Saved>);

impl SavedFailures {
    /// Reads all the files of `store`.
    pub fn read(store: &Store) -> Result<Self> {
        store.read().map(Self).map_err(|error| {
            anyhow!("{error}\nmend or delete that file, or search with `--no-regressions`")
        })
    }

    /// The failures of `subject`.
    pub fn of(&self, subject: &Subject<'_>) -> Vec<Saved> {
        self.0.iter().filter(|saved| subject.has_failure(saved)).cloned().collect()
    }

    /// A warning for each file whose target was built but lacks its test. `groups` must have all the
    /// tests of their targets.
    pub fn orphans(&self, groups: &[Vec<Subject<'_>>]) -> Vec<String> {
        let is_orphan = |saved: &&Saved| {
            saved.failure.seed.subject.kind == SubjectKind::Test
                && groups.iter().any(|tests| saved.failure.is_in(&tests[0].artifact.target))
                && !groups.iter().flatten().any(|test| test.has_failure(saved))
        };
        let describe = |Saved { file, failure }: &Saved| {
            format!("{file} was not tried, since there is no test `{}` in this build", failure.test)
        };
        self.0.iter().filter(is_orphan).map(describe).collect()
    }
}
