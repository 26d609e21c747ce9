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

use std::fmt;

use self::index::Index;
use self::search::{Reach, Search};
use super::witness::{Checker, Claim, Witness};
use super::{Finding, Findings, Soundness};
use crate::budget::Budget;
use crate::trace::{Event, EventId, Recording};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryError {
    /// The sequence has no events.
    Empty,
    /// This event is from another recording.
    NoSuchEvent(EventId),
    /// The sequence has this event twice.
    Repeated(EventId),
    /// These are to be adjacent, but are no neighbours in the sequence.
    NotNeighbours(EventId, EventId),
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "the sequence is empty"),
            Self::NoSuchEvent(event) => write!(f, "the recording has no event {}", event.0),
            Self::Repeated(event) => write!(f, "the sequence has event {} twice", event.0),
            Self::NotNeighbours(a, b) => {
                write!(f, "events {} and {} are no neighbours in the sequence", a.0, b.0)
            }
        }
    }
}

impl std::error::Error for QueryError {}

/// Decides whether events of a [`Recording`] can happen in a given order.
///
/// It is the algorithm of Cai et al., "Sound and Efficient Concurrency Bug Prediction" (2021).
/// Making one indexes the recording, so keep it for further queries.
pub struct SeqCheck<'a> {
    index: Index<'a>,
    checker: Checker<'a>,
    /// How many more events the witnesses that are kept may have.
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
        let budget = Budget::new(2_000_000_000 + 200 * self.index.events.len() as u64);
        Ok(self.decide(&Claim { sequence, adjacent, stuck: Vec::new() }, Reach::Whole, &budget))
    }

    pub(super) fn over(events: &'a [Event]) -> Self {
        let (index, checker) = (Index::new(events), Checker::new(events));
        Self { index, checker, witness_room: WITNESS_ROOM }
    }

    /// Searches for a witness of `claim`, and has the checker replay it.
    fn decide(&mut self, claim: &Claim, reach: Reach, budget: &Budget) -> Feasibility {
        let answer = Search { index: &self.index, budget, claim }.run(reach);
        if let Feasibility::Feasible(witness) = &answer {
            budget.spend(2 * witness.rest.len());
            let verdict = self.checker.check(witness, claim);
            debug_assert_eq!(verdict, Ok(()), "{witness:?} for {claim:?}");
            if verdict.is_err() {
                return Feasibility::Unknown;
            }
        }
        answer
    }

    /// The finding at `events`, which keeps its witness if there is room.
    fn witnessed(&mut self, events: &[u32], witness: Witness) -> Finding {
        let room = self.witness_room.checked_sub(witness.rest.len());
        self.witness_room = room.unwrap_or(self.witness_room);
        Finding {
            events: events.iter().map(|&id| (EventId(id), *self.index.event(id))).collect(),
            soundness: Soundness::Witnessed,
            witness: room.map(|_| witness),
        }
    }
}

/// Algorithm 5. Each kind of bug has a budget of its own, so that none starves another.
pub(super) fn find_bugs(recording: &Recording, effort: f64, seeks_atomicity: bool) -> Findings {
    let mut seqcheck = SeqCheck::new(recording);
    let mut findings = Findings::default();
    let events = recording.events.len() as f64;
    let budget =
        |least: f64, per_event: f64| Budget::new(((least + per_event * events) * effort) as u64);
    races::find(&mut seqcheck, &budget(2e8, 100.0), &mut findings);
    deadlocks::find(&mut seqcheck, &budget(3e7, 10.0), &mut findings);
    findings.is_inconclusive = !findings.limits.is_empty();
    if seeks_atomicity {
        atomicity::find(&mut seqcheck, &budget(6e7, 2.0), &recording.summary.names, &mut findings);
    }
    findings
}
