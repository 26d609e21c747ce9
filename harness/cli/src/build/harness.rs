//! Whether a test target has libtest's harness. Cargo does not report it, so the manifest is read.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;

use super::Error;
use super::artifact::Section;

/// Whether the target `name` in `section` of the manifest is built with libtest.
pub fn uses_libtest(manifest: &Path, section: Section, name: &str) -> Result<bool, Error> {
    fs::read_to_string(manifest)
        .and_then(|text| toml::from_str::<Manifest>(&text).map_err(io::Error::other))
        .map(|manifest| manifest.uses_libtest(section, name))
        .map_err(Error::file("read", manifest))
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
