//! A workspace's `racefuzz.yaml`.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use racefuzz_report::Finding;
use racefuzz_report::files::settings::{Overrides, Settings};

use crate::error::{invalid, unreadable};

const SETTINGS_FILE: &str = "racefuzz.yaml";

/// A workspace's settings, and which of its suppressions have matched a finding.
pub struct SettingsFile {
    settings: Settings,
    used: Vec<AtomicBool>,
}

impl SettingsFile {
    /// Reads the file. A workspace without one has the default settings.
    pub fn read(workspace_root: &Path) -> Result<Self> {
        let path = workspace_root.join(SETTINGS_FILE);
        let settings = match std::fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Settings::default(),
            read => Settings::read(&read.map_err(unreadable(&path))?)
                .map_err(|cause| invalid(&path, cause))?,
        };
        Ok(Self { used: settings.suppressions.iter().map(|_| false.into()).collect(), settings })
    }

    /// The settings for the test of this name.
    pub fn overrides(&self, test: &str) -> Overrides {
        self.settings.for_test(test)
    }

    /// Whether any suppression matches `finding`. All that match are marked as used.
    pub fn suppresses(&self, test: &str, finding: &Finding) -> bool {
        let all = self.settings.suppressions.iter().zip(&self.used);
        let matching = all.filter(|(rule, _)| rule.matches(test, finding));
        matching.map(|(_, used)| used.store(true, Relaxed)).count() > 0
    }

    /// A warning for each entry that matched nothing. Unless `tests` is the whole suite, an entry
    /// for other tests has had no chance to match, and gets no warning.
    pub fn unused(&self, tests: &[&str], is_whole_suite: bool) -> Vec<String> {
        let suppressions = (self.settings.suppressions.iter().zip(&self.used))
            .filter(|(_, used)| !used.load(Relaxed))
            .filter(|(rule, _)| is_whole_suite || tests.iter().any(|test| rule.applies_to(test)))
            .map(|(rule, _)| format!("a suppression in {SETTINGS_FILE} matched nothing: {rule}"));
        let patterns = (self.settings.unmatched_patterns(tests).into_iter())
            .filter(|_| is_whole_suite)
            .map(|pattern| format!("`{pattern}` in {SETTINGS_FILE} matches no test"));
        suppressions.chain(patterns).collect()
    }
}
