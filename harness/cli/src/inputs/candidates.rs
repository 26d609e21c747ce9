//! The file that `--candidates` names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use racefuzz_campaign::check_locations;
use racefuzz_core::symbols::Symbols;
use racefuzz_report::files::candidates::{self, Written};

use crate::error::{invalid, unreadable};
use crate::subjects::Image;

/// The candidates that the user wants forced in place of predicted ones.
pub struct UserCandidates {
    path: PathBuf,
    written: Vec<Written>,
}

impl UserCandidates {
    /// Reads YAML or a ThreadSanitizer log.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(unreadable(path))?;
        let written = candidates::read(&bytes).map_err(|cause| invalid(path, cause))?;
        Ok(Self { path: path.into(), written })
    }

    /// A warning for each test that candidates are for and that is not among `tests`. It is an
    /// error if that leaves nothing to force.
    pub fn orphans(&self, tests: &[&str]) -> Result<Vec<String>> {
        let named = self.written.iter().filter_map(|written| written.test.as_deref());
        let orphans: Vec<_> = named.filter(|test| !tests.contains(test)).collect();
        let describe = |test: &str| {
            format!("candidates are for the test `{test}`, which is not among those selected")
        };
        if orphans.len() == self.written.len() {
            return Err(invalid(&self.path, describe(orphans[0])));
        }
        Ok(BTreeSet::from_iter(orphans).into_iter().map(describe).collect())
    }

    /// For each executable, the candidates whose lines it has. A candidate in none is an error.
    pub fn locate(&self, images: &[Image]) -> Result<Vec<Vec<Written>>> {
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
