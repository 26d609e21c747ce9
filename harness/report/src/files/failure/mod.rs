//! Failure files: one bug each, in terms that outlast the build in which it was found.

mod actor;
mod anchor;
mod answer;
mod schema;
#[cfg(test)]
mod tests;

use racefuzz_core::plan::{Pinned, RunConfig, Seed, SubjectKind};
use serde::{Deserialize, Serialize};

pub use self::actor::StoredActor;
pub use self::anchor::{Anchor, Likeness, Listing};
pub use self::answer::{StoredAnswer, StoredChoice};
pub use self::schema::read;
use super::value;
use crate::Kind;

/// A bug, and how to make it happen again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The name of the test or program.
    pub test: String,
    /// The cargo target that holds it, as reports name it.
    pub target: String,
    /// What kind of bug it is.
    pub kind: Kind,
    /// The finding's headline, for people.
    pub message: String,
    /// The run in the build that found it. In any build, it gives a program's arguments.
    pub seed: Seed,
    /// The run configuration that the bug needs.
    pub config: RunConfig,
    /// Whether time stands still until the schedule's last time slice.
    pub stops_time: bool,
    /// The values that the test's inputs must have.
    pub inputs: Vec<Input>,
    /// The lines that make it this bug and no other, in order.
    pub sites: Vec<Anchor>,
    /// The accesses of the candidate whose hit is itself the bug, if there is one.
    pub hit: Vec<Access>,
    /// Who runs when.
    pub schedule: Vec<StoredSlice>,
    /// The other choices that the schedule needs. A replay gives all the rest their plain answers.
    pub answers: Vec<StoredAnswer>,
}

/// The value of a named input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an input such as `{ name: size, choice: 2 }`")]
pub struct Input {
    /// The input's name.
    pub name: String,
    /// The value, for people.
    #[serde(default, rename = "value")]
    pub text: String,
    /// Its position in the input's set, from 0, or the bits of a symbolic integer.
    #[serde(deserialize_with = "value::index")]
    pub choice: u64,
}

/// An operation at a place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Access {
    /// Its innermost line outside `std`.
    #[serde(flatten)]
    pub at: Anchor,
    /// Which of the line's operations it is, as the JSON report's `access` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub does: Option<String>,
    /// The nearest line in the workspace, if `at` is not in the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Anchor>,
}

/// A time slice: a stretch in which one thread or task runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSlice {
    /// That thread or task.
    pub actor: StoredActor,
    /// How far it gets.
    pub until: Until,
}

/// How far a thread gets in a [`StoredSlice`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Until {
    /// The thread has to wait, or ends.
    Waits,
    /// The thread yields or spins.
    Yields,
    /// The thread has taken this many steps. This is for a place that has no line.
    Steps(u32),
    /// The thread is pre-empted.
    Preempted(Box<Preemption>),
}

/// Where a thread is pre-empted, and what another thread does meanwhile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preemption {
    /// What the thread is about to do.
    pub before: Access,
    /// Which of the thread's visits there it is, from 1.
    pub occurrence: u32,
    /// What another thread then does to the same memory or lock.
    pub overtaken_by: Option<Access>,
}

impl Failure {
    /// Whether the failure is about this test or program. The shims know a target by its crate's
    /// name alone.
    pub fn is_for(&self, test: &str, target: &str, kind: &SubjectKind) -> bool {
        // The name of a doctest ends in its line, which any edit above it changes.
        let item = |name| str::split(name, " (line ").next();
        item(&self.test) == item(test) && self.seed.subject.kind == *kind && self.is_in(target)
    }

    /// Whether the failure is about anything in `target`.
    pub fn is_in(&self, target: &str) -> bool {
        // `pool`, `pool (test)` and `pool (test in server)` agree as far as each goes.
        let words = |target: &str| target.replace('-', "_").replace(['(', ')'], "");
        words(&self.target).split(' ').zip(words(target).split(' ')).all(|(a, b)| a == b)
    }

    /// Whether both are one bug, wherever its lines have moved and however it was brought about.
    pub fn is_same_bug(&self, other: &Self) -> bool {
        self.is_for(&other.test, &other.target, &other.seed.subject.kind)
            && self.essence() == other.essence()
    }

    /// What tells this bug from the others of its test.
    pub fn essence(&self) -> String {
        let mut sites: Vec<_> = self.sites.iter().map(|site| site.essence(self.kind)).collect();
        sites.sort();
        format!("{}\n{}", self.kind, sites.join("\n"))
    }

    /// Its inputs, as a plan has them.
    pub fn pinned(&self) -> Vec<Pinned> {
        self.inputs.iter().map(|input| Pinned::new(&input.name, input.choice)).collect()
    }

    /// Every pre-emption of the schedule, in order.
    pub fn preemptions(&self) -> impl Iterator<Item = &Preemption> {
        self.schedule.iter().filter_map(|slice| match &slice.until {
            Until::Preempted(preemption) => Some(&**preemption),
            _ => None,
        })
    }
}
