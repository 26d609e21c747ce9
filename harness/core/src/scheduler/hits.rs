//! Candidate hits: the candidates that a run has made happen.

use serde::{Deserialize, Serialize};

use crate::engine::{ActorId, Engine, Step};

/// How many distinct hits a run reports.
const MAX_HITS: usize = 16;

/// A candidate that was made to happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    /// Its index in the plan; 0 for a race that a plan without candidates has shown.
    pub candidate: usize,
    /// Who took each step, in the order in which they were released.
    pub steps: Vec<Step>,
    /// Whether all of them were there at the same moment.
    pub simultaneous: bool,
    /// Whether the user has declared that this must never happen.
    pub forbidden: bool,
}

impl Hit {
    /// Its two accesses, if it is a data race.
    pub fn data_race(&self) -> Option<[Step; 2]> {
        let [first, second] = *self.steps.as_slice() else { return None };
        (self.simultaneous && first.1.races_with(&second.1)).then_some([first, second])
    }

    /// Whether it is a bug in itself, whatever comes of it.
    pub fn is_finding(&self) -> bool {
        self.forbidden || self.data_race().is_some()
    }
}

/// How far a run got with a candidate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Progress {
    /// Some step was never reached.
    #[default]
    Unreached,
    /// Every step was reached, but not as the candidate asks.
    Reached,
    /// It happened.
    Hit,
}

/// The latest hits of a run, each with other statements, the latest last.
#[derive(Default)]
pub(super) struct Hits(Vec<Hit>);

impl Hits {
    pub fn add(&mut self, hit: Hit) {
        let statement = |(_, op): &Step| op.statement;
        self.0.retain(|old| {
            old.candidate != hit.candidate
                || !old.steps.iter().map(statement).eq(hit.steps.iter().map(statement))
        });
        if self.0.len() == MAX_HITS {
            self.0.remove(0);
        }
        self.0.push(hit);
    }

    /// Adds the data races between the step that `next` is about to take and those that other
    /// enabled actors could take instead. This is how a run without candidates shows a race.
    pub fn add_races_of(&mut self, engine: &Engine, next: ActorId) {
        let pending = |id| &engine.actor(id).pending;
        for &other in engine.enabled() {
            if other != next && pending(next).races_with(pending(other)) {
                let steps = Vec::from([next, other].map(|id| (id, engine.actor(id).imminent())));
                let hit = Hit { candidate: 0, steps, simultaneous: true, forbidden: false };
                if hit.data_race().is_some() {
                    self.add(hit);
                }
            }
        }
    }

    pub fn take(&mut self) -> Vec<Hit> {
        std::mem::take(&mut self.0)
    }
}
