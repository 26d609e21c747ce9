//! Choosing among a build's tests and programs.

use anyhow::{Context, Result, ensure};
use racefuzz_report::Shard;

use super::Subject;
use crate::build::{Build, Goal};

/// What to fuzz.
pub enum SubjectSpec {
    Tests(Filter),
    Program { arguments: Vec<String> },
}

/// Which tests, in libtest's words.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct Filter {
    /// Take only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    /// Take filters as whole names
    #[arg(long)]
    pub exact: bool,
    /// Take only the tests that are marked `#[ignore]`
    #[arg(long)]
    pub ignored: bool,
    /// Take those too
    #[arg(long, conflicts_with = "ignored")]
    pub include_ignored: bool,
    /// Take only part I of N, from 1. `merge` joins the parts' reports
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

impl Filter {
    fn admits(&self, name: &str, is_ignored: bool) -> bool {
        let matches =
            |filter: &String| if self.exact { name == filter } else { name.contains(filter) };
        (self.filters.is_empty() || self.filters.iter().any(matches))
            && !self.skip.iter().any(matches)
            && (is_ignored || !self.ignored)
    }

    /// The filter in words for a message. Empty if it admits every test.
    fn describe(&self) -> String {
        let names =
            (!self.filters.is_empty()).then(|| format!("`{}`", self.filters.join("` or `")));
        let skips = self.skip.iter().map(|filter| format!("`--skip {filter}`"));
        let ignored = self.ignored.then(|| "`--ignored`".into());
        names.into_iter().chain(skips).chain(ignored).collect::<Vec<_>>().join(" with ")
    }
}

impl SubjectSpec {
    /// What must be built to have these subjects.
    pub fn goal(&self) -> Goal {
        if self.filter().is_some() { Goal::Tests } else { Goal::Program }
    }

    /// Whether the doctest of this `name` is among these subjects.
    pub fn admits_doctest(&self, name: &str) -> bool {
        self.filter().is_some_and(|filter| filter.admits(name, false))
    }

    /// The subjects of each executable that has any, in all shards.
    pub fn select<'a>(&self, build: &'a Build) -> Result<Vec<Vec<Subject<'a>>>> {
        let filter = match self {
            Self::Tests(filter) => filter,
            Self::Program { arguments } => {
                let program = |artifact| vec![Subject::program(artifact, arguments.clone())];
                return Ok(build.artifacts.iter().map(program).collect());
            }
        };
        let mut groups =
            build.artifacts.iter().map(Subject::tests).collect::<Result<Vec<_>, _>>()?;
        let count: usize = groups.iter().map(Vec::len).sum();
        let asked = filter.describe();
        // The doctests that do not match have not been built.
        let first = groups.iter().flatten().next().with_context(|| match &asked[..] {
            "" => "the selected targets have no tests".into(),
            asked => format!("the selected targets have no tests that match {asked}"),
        })?;
        let example = first.name.clone();
        groups
            .iter_mut()
            .for_each(|tests| tests.retain(|test| filter.admits(&test.name, test.ignored)));
        groups.retain(|tests| !tests.is_empty());
        ensure!(
            !groups.is_empty(),
            "no test matches {asked}; there are {count}, such as `{example}`"
        );
        Ok(groups)
    }

    /// The part of the selected subjects that is wanted, if not all.
    pub fn shard(&self) -> Option<Shard> {
        self.filter()?.shard
    }

    /// Those of `all` the selected subjects that are in the wanted shard.
    pub fn in_shard<T>(&self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        let shard = self.shard().unwrap_or(Shard::WHOLE);
        all.enumerate().filter_map(move |(index, subject)| shard.has(index).then_some(subject))
    }

    /// Whether tests are wanted in spite of `#[ignore]`.
    pub fn runs_ignored(&self) -> bool {
        self.filter().is_some_and(|filter| filter.ignored || filter.include_ignored)
    }

    /// Whether every test is selected, though perhaps not in this shard.
    pub fn is_unfiltered(&self) -> bool {
        self.filter().is_some_and(|filter| filter.describe().is_empty())
    }

    fn filter(&self) -> Option<&Filter> {
        if let Self::Tests(filter) = self { Some(filter) } else { None }
    }
}
