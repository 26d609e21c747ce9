//! What a report of the command covers: which build, and which part of its suite.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::report::Report;

/// A report as the command writes it: one JSON object with the fields of both parts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Scoped {
    /// What was found.
    #[serde(flatten)]
    pub report: Report,
    /// What was searched.
    #[serde(flatten)]
    pub scope: Scope,
}

/// What a report covers, and what it leaves out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
#[serde(default)]
pub struct Scope {
    /// A hash of the selected executables and tests, as 16 hexadecimal digits; none for a replay.
    pub build: Option<String>,
    /// Cargo's flags that selected them, which a replay needs too.
    pub selection: Vec<String>,
    /// The workspace's folder from the root of its git repository; empty if it is the root or in none.
    pub workspace_folder: String,
    /// The part of the suite that the report is about, if not all of it.
    pub shard: Option<Shard>,
    /// The shards, from 1, whose reports were not there when this one was merged.
    pub missing_shards: Vec<u32>,
    /// About how many doctests were left out. Only the reports of release 0.1.0 have any.
    pub doctests_not_fuzzed: u64,
    /// How many proc-macro crates it would have run unit tests of.
    pub proc_macro_crates_not_fuzzed: u64,
}

impl Scope {
    /// Whether the report is of a single run that was repeated, and of no search.
    pub fn is_replay(&self) -> bool {
        self.build.is_none()
    }
}

/// Part `index` of `count`. Tests are dealt out in turn, in the order in which cargo lists them, so
/// that neighbours, which tend to cost alike, go to different shards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "deserialize", derive(serde::Deserialize))]
pub struct Shard {
    /// Which part it is, from 1.
    pub index: u32,
    /// How many parts there are.
    pub count: u32,
}

impl Shard {
    /// The only shard of a suite that is not divided.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// The most shards that a suite can have.
    pub const MAX_COUNT: u32 = 100_000;

    /// Whether it is one of its suite's shards.
    pub fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= Self::MAX_COUNT
    }

    /// Whether the shard has the test at `position`, from 0, in cargo's list.
    pub fn has(self, position: usize) -> bool {
        position % self.count as usize + 1 == self.index as usize
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        text.split_once('/').and_then(parse).filter(|shard| shard.is_valid()).ok_or_else(|| {
            format!(
                "expected I/N, such as 1/4, with I from 1 to N and N at most {}",
                Self::MAX_COUNT
            )
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_shards_are_read() {
        assert_eq!("2/4".parse(), Ok(Shard { index: 2, count: 4 }));
        for text in ["0/4", "5/4", "1/0", "0/0", "4", "-1/4", "1/2/3", "a/b", "1/100001", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
