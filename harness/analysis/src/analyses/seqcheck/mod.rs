//! SeqCheck: Cai, Yun, Wang, Qiao and Palsberg, "Sound and Efficient Concurrency Bug Prediction"
//! (ESEC/FSE 2021).
//!
//! | Algorithm | Here |
//! |---|---|
//! | 1, the events that must run | [`cone`] |
//! | 2, the first orders | [`graph`] |
//! | 3, their closure | [`closure`] |
//! | 4, the whole | [`search`], [`schedule`] |
//! | 5, bugs as sequences | [`races`], [`deadlocks`], [`atomicity`] |
//!
//! Where it differs:
//!
//! - A read is also causal if its thread then makes a write that a causal read sees. The paper lets
//!   it change, and with it the value written. A read that is not causal may see the initial value.
//! - The paper decides by a rule which open critical sections are run to their ends. That depends
//!   on the reads inside them, so here it is searched for, which makes two threads complete.
//! - A query first leaves the trace before its events as recorded, and looks further back only if
//!   it must. It also tries the recorded order before any closure. Most cost the distance between
//!   their events, whatever the length of the trace.
//! - The closure goes in rounds over vector clocks, not edge by edge over Fenwick trees, and
//!   unordered conflicts are decided only where a schedule gets stuck on them.
//! - A deadlock is a query of its own: that each thread gets to just before its acquisition.

mod atomicity;
mod closure;
mod cone;
pub(super) mod confirm;
mod deadlocks;
mod graph;
mod index;
mod races;
mod schedule;
mod search;

pub use self::atomicity::pattern;
use self::index::Index;
use self::search::{Budget, Reach, Strategy};
use super::witness::{Checker, Claim, Witness};
use super::{Finding, Findings, Worth};
use crate::recording::{Event, EventId, Recording};

/// How many events all the witnesses of one analysis may have.
const WITNESS_ROOM: usize = 64 << 20;

/// The answer to a query.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feasibility {
    /// It can happen. An independent checker has replayed the witness.
    Feasible(Witness),
    /// The recording proves no such execution possible. The program may still have one.
    Infeasible,
    /// The search gave up. With two threads, that takes billions of steps.
    Unknown,
}

/// A query that means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// The sequence has no events.
    #[error("the sequence is empty")]
    Empty,
    /// This event is from another recording.
    #[error("the recording has no event {}", .0.index())]
    NoSuchEvent(EventId),
    /// The sequence has this event twice.
    #[error("the sequence has event {} twice", .0.index())]
    Repeated(EventId),
    /// These are to be adjacent, but are no neighbours in the sequence.
    #[error("events {} and {} are no neighbours in the sequence", .0.index(), .1.index())]
    NotNeighbours(EventId, EventId),
}

/// Decides whether events of a [`Recording`] can happen in a given order.
///
/// It is the algorithm of Cai et al., "Sound and Efficient Concurrency Bug Prediction" (2021).
/// Making one indexes the recording, so keep it for further queries.
pub struct SeqCheck<'a> {
    index: Index<'a>,
    checker: Checker<'a>,
    budget: Budget,
    witness_room: usize,
}

impl<'a> SeqCheck<'a> {
    /// Prepares for queries about `recording`.
    pub fn new(recording: &'a Recording) -> Self {
        Self::over(&recording.events)
    }

    /// Can the events of `sequence` happen in that order, with nothing between the two of each
    /// pair in `adjacent`? A witness ends with the sequence's last event.
    ///
    /// # Errors
    ///
    /// If the query means nothing; see [`QueryError`].
    pub fn check(
        &mut self,
        sequence: &[EventId],
        adjacent: &[(EventId, EventId)],
    ) -> Result<Feasibility, QueryError> {
        let mut places = rustc_hash::FxHashMap::default();
        for (place, &event) in sequence.iter().enumerate() {
            if event.index() >= self.index.events.len() {
                return Err(QueryError::NoSuchEvent(event));
            } else if places.insert(event, place).is_some() {
                return Err(QueryError::Repeated(event));
            }
        }
        let first_place = |&(a, b): &(EventId, EventId)| match (places.get(&a), places.get(&b)) {
            (Some(&a), Some(&b)) if a.abs_diff(b) == 1 => Ok(a.min(b)),
            _ => Err(QueryError::NotNeighbours(a, b)),
        };
        let adjacent = adjacent.iter().map(first_place).collect::<Result<_, _>>()?;
        if sequence.is_empty() {
            return Err(QueryError::Empty);
        }
        let sequence = sequence.iter().map(|event| event.0).collect();
        self.allow(2e9 + 200.0 * self.index.events.len() as f64);
        Ok(self.decide(&Claim { sequence, adjacent, stuck: Vec::new() }, Reach::Whole))
    }

    pub(super) fn over(events: &'a [Event]) -> Self {
        let (index, checker) = (Index::new(events), Checker::new(events));
        Self { index, checker, budget: Budget::new(0), witness_room: WITNESS_ROOM }
    }

    /// Sets the work that all queries from now on may do together.
    pub(super) fn allow(&mut self, steps: f64) {
        self.budget = Budget::new(steps as u64);
    }

    pub(super) fn is_spent(&self) -> bool {
        self.budget.is_spent()
    }

    fn decide(&mut self, claim: &Claim, reach: Reach) -> Feasibility {
        let answer = Strategy { index: &self.index, budget: &self.budget, claim }.run(reach);
        if let Feasibility::Feasible(witness) = &answer {
            self.budget.spend(2 * witness.rest.len());
            let verdict = self.checker.check(witness, claim);
            debug_assert_eq!(verdict, Ok(()), "{witness:?} for {claim:?}");
            if verdict.is_err() {
                return Feasibility::Unknown;
            }
        }
        answer
    }

    fn witnessed(&mut self, events: &[u32], witness: Witness) -> Finding {
        let room = self.witness_room.checked_sub(witness.rest.len());
        self.witness_room = room.unwrap_or(self.witness_room);
        Finding {
            events: events.iter().map(|&id| (EventId(id), *self.index.event(id))).collect(),
            worth: Worth::Witnessed,
            witness: room.map(|_| witness),
        }
    }
}

/// Algorithm 5. Each kind of bug has a budget of its own, so that none starves another.
pub(super) fn find_bugs(recording: &Recording, effort: f64, seeks_atomicity: bool) -> Findings {
    let mut seqcheck = SeqCheck::new(recording);
    let mut findings = Findings::default();
    let steps = |least, per_event| (least + per_event * recording.events.len() as f64) * effort;
    seqcheck.allow(steps(2e8, 100.0));
    races::find(&mut seqcheck, &mut findings);
    seqcheck.allow(steps(3e7, 10.0));
    deadlocks::find(&mut seqcheck, &mut findings);
    findings.is_inconclusive = !findings.limits.is_empty();
    if seeks_atomicity {
        seqcheck.allow(steps(6e7, 2.0));
        atomicity::find(&mut seqcheck, &recording.summary.names, &mut findings);
    }
    findings
}
