//! The sections of a manifest, and whether a test target has libtest's harness. Cargo does not report
//! the latter, so the manifest is read.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::error::could_not;

/// The table of a manifest that a target belongs in, in the order that `cargo test` runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Lib,
    Bin,
    Test,
    Bench,
    Example,
}

impl Section {
    /// The section of `target`.
    pub fn of(target: &cargo_metadata::Target) -> Self {
        match target {
            _ if target.is_bin() => Self::Bin,
            _ if target.is_test() => Self::Test,
            _ if target.is_bench() => Self::Bench,
            _ if target.is_example() => Self::Example,
            _ => Self::Lib,
        }
    }

    /// The table's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Bench => "bench",
            Self::Example => "example",
        }
    }
}

/// Whether the target `name` in `section` of the manifest is built with libtest.
pub fn uses_libtest(manifest: &Path, section: Section, name: &str) -> Result<bool> {
    fs::read_to_string(manifest)
        .and_then(|text| toml::from_str::<Manifest>(&text).map_err(io::Error::other))
        .map(|manifest| manifest.uses_libtest(section, name))
        .with_context(could_not("read", manifest))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    lib: Option<Target>,
    bin: Vec<Target>,
    test: Vec<Target>,
    bench: Vec<Target>,
    example: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: Option<String>,
    harness: Option<bool>,
}

impl Manifest {
    fn uses_libtest(&self, section: Section, name: &str) -> bool {
        let is_named = |target: &&Target| target.name.as_deref() == Some(name);
        let declared = match section {
            Section::Lib => self.lib.as_ref(),
            Section::Bin => self.bin.iter().find(is_named),
            Section::Test => self.test.iter().find(is_named),
            Section::Bench => self.bench.iter().find(is_named),
            Section::Example => self.example.iter().find(is_named),
        };
        declared.and_then(|target| target.harness).unwrap_or(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_declared_target_loses_its_harness() {
        let text = "lib.harness = false\ntest = [{ name = 'a', harness = false }, { name = 'b' }]";
        let manifest: Manifest = toml::from_str(text).unwrap();
        assert!(!manifest.uses_libtest(Section::Lib, "any"));
        assert!(!manifest.uses_libtest(Section::Test, "a"));
        assert!(manifest.uses_libtest(Section::Test, "b"));
        assert!(manifest.uses_libtest(Section::Test, "undeclared"));
        assert!(manifest.uses_libtest(Section::Bin, "a"));
    }
}
