//! What came of a saved failure.

use std::fmt;

use serde::Serialize;

use crate::finding::Kind;

/// One failure file, and what trying it has shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Regression {
    /// The file.
    pub file: String,
    /// The kind of its bug.
    pub kind: Kind,
    /// Whether the bug is still there.
    pub verdict: Recurrence,
    /// The runs that were made for it. They are not among those of the search.
    pub runs: u64,
    /// The `file:line` of each statement that was forced, as it is now.
    pub sites: Vec<String>,
    /// What has become of statements that are not as they were, a sentence each.
    pub notes: Vec<String>,
}

/// Whether a saved bug is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Recurrence {
    /// The bug happened again.
    Reproduced,
    /// The bug did not happen, but the file's runs showed another.
    FailsOtherwise,
    /// Its statements were reached and forced, and nothing went wrong.
    Tried,
    /// One of its statements is still in the source, but no run got there.
    Unreached,
    /// One of its statements is no longer in the source.
    Gone,
}

/// The verdict in words that follow the file's name.
impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, runs) = (self.kind, self.runs);
        let what = match &self.sites[..] {
            [] => "its schedule".into(),
            sites => format!("the race at {}", sites.join(", ")),
        };
        match self.verdict {
            Recurrence::Reproduced => write!(f, "the {kind} happens again"),
            Recurrence::FailsOtherwise => {
                write!(f, "the {kind} is gone, but its runs show another bug")
            }
            Recurrence::Tried => {
                let plural = if runs == 1 { "" } else { "s" };
                write!(f, "{what} was tried in {runs} run{plural}, and the {kind} did not happen")
            }
            Recurrence::Unreached => write!(f, "not tried, since its statements no longer run"),
            Recurrence::Gone => {
                write!(f, "not tried, since its statements are gone; the file can be deleted")
            }
        }?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}
