//! Findings that the user has accepted.

use std::fmt;

use wildmatch::WildMatch;

use crate::files::candidates::line::{normalise, split_location};
use crate::files::error::expected;
use crate::files::yaml::scalar;
use crate::{Finding, Kind, Location};

/// Accepts the findings that meet all of its conditions, of which it has at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Suppression {
    /// Why those findings are acceptable.
    pub reason: String,
    pub(super) kind: Option<Kind>,
    pub(super) at: Option<Place>,
    pub(super) test: Option<WildMatch>,
}

impl Suppression {
    /// Whether the suppression could match a finding in the test of this name.
    pub fn applies_to(&self, test: &str) -> bool {
        self.test.as_ref().is_none_or(|pattern| pattern.matches(test))
    }

    /// Whether the suppression accepts `finding` in the test of this name.
    pub fn matches(&self, test: &str, finding: &Finding) -> bool {
        let mut locations = (finding.sites.iter())
            .flat_map(|site| std::iter::once(&site.location).chain(&site.caller));
        self.applies_to(test)
            && self.kind.is_none_or(|kind| kind == finding.kind)
            && self.at.as_ref().is_none_or(|at| locations.any(|location| at.contains(location)))
    }
}

/// Reads like ``data-race at `src/stats.rs:14` in test `stats::*` (a benign counter)``.
impl fmt::Display for Suppression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Some(kind) => kind.fmt(f)?,
            None => f.write_str("any finding")?,
        }
        if let Some(at) = &self.at {
            write!(f, " at `{at}`")?;
        }
        if let Some(test) = &self.test {
            write!(f, " in test `{test}`")?;
        }
        write!(f, " ({})", self.reason)
    }
}

/// The files that match a pattern, or one line of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    file: WildMatch,
    line: Option<u32>,
}

impl Place {
    /// A path must match in full, so that `src/lib.rs` hides nothing in a dependency. A bare name
    /// matches in any folder.
    fn contains(&self, location: &Location) -> bool {
        let name = location.file.rsplit('/').next().unwrap_or_default();
        (self.file.matches(&location.file) || self.file.matches(name))
            && self.line.is_none_or(|line| line == location.line)
    }
}

scalar!(Place, |text| {
    let (file, line) = split_location(text.trim());
    let file = normalise(file);
    // A colon in the name is a mistyped line number, as in `stats.rs:14-20`.
    let name = file.rsplit('/').next().unwrap_or_default();
    if name.is_empty() || name.contains(':') || line == Some(0) {
        return Err(expected("a file, or a location such as `src/stats.rs:14`", text));
    }
    Ok(Self { file: WildMatch::new(&file), line })
});

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => self.file.fmt(f),
        }
    }
}
