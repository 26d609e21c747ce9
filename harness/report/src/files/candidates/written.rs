//! Candidates by source lines, which outlast the build that they were predicted in.

use racefuzz_core::candidate::CandidateKind;

use super::line::Line;

/// A candidate by source lines, as a user would write it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    /// What the steps mean.
    pub kind: CandidateKind,
    /// As many as [`CandidateKind::step_counts`] allows.
    pub steps: Vec<WrittenStep>,
    /// Whether the user declares the region atomic, so that forcing the candidate is itself a
    /// finding. Only for [`CandidateKind::Atomicity`].
    pub atomic: bool,
    /// What reports call it.
    pub name: Option<String>,
    /// The name of the only test that it is for.
    pub test: Option<String>,
}

impl Written {
    /// A candidate with no name, for every test.
    pub fn new(kind: CandidateKind, steps: Vec<WrittenStep>) -> Self {
        Self { kind, steps, atomic: false, name: None, test: None }
    }
}

/// One step of a [`Written`] candidate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WrittenStep {
    /// Where the step is taken.
    pub at: Line,
    /// The line that the step must be called from.
    pub caller: Option<Line>,
    /// The spawn path of the thread or task that must take the step; empty for the main thread.
    pub thread: Option<Vec<u32>>,
    /// Which of that thread's visits it is, from 1.
    pub occurrence: Option<u32>,
}

impl From<Line> for WrittenStep {
    fn from(at: Line) -> Self {
        Self { at, caller: None, thread: None, occurrence: None }
    }
}
