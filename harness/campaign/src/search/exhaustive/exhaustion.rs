//! Ending `auto` early, when a small test has nothing left to try.
//!
//! Sampling can never tell that it has seen everything. So an exhaustive search takes a share of the
//! runs, and the campaign ends when that is complete. It is dropped at the first sign of something that
//! `auto` searches and it does not, or only within a bound.

use std::collections::BTreeSet;

use racefuzz_core::choice::Domain;
use racefuzz_core::engine::ActorKind;
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::Caveat;
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::Job;
use racefuzz_report::files::corpus;

use super::{Exhaustive, Pass};
use crate::search::portfolio::Portfolio;
use crate::search::{Finished, Search, Shared};
use crate::{Bounds, Settings};

/// It leaves this many runs to `auto`, whose findings come sooner and have shorter seeds.
const FIRST_RUN: u64 = 256;

/// It takes every other run until it has done this much work. After that it takes runs only while
/// the [novelty](crate::summary::interleavings::Interleavings::novelty) of the latest is below
/// [`LOW_NOVELTY`], since sampling then mostly repeats itself.
const EAGER_WORK: u64 = 1 << 15;
const LOW_NOVELTY: f64 = 0.5;

/// A test that has a run with more work than this is too large.
const MAX_WORK: u64 = 1 << 12;

pub struct Exhaustion<'a> {
    auto: Portfolio<'a>,
    /// `None` once it is clear that this could not show the test to be exhausted.
    exhaustive: Option<Exhaustive>,
    /// The work of its runs so far.
    work: u64,
}

impl<'a> Exhaustion<'a> {
    pub fn new(auto: Portfolio<'a>, settings: &Settings<'_>) -> Self {
        let bounds = Bounds { preemptions: None, loops: Bounds::USUAL_LOOPS };
        let mut exhaustive =
            Exhaustive { bounds, pass: Pass::new(None), ..Exhaustive::new(settings) };
        exhaustive.base.breaks_off_at = Some(MAX_WORK);
        Self { auto, exhaustive: Some(exhaustive), work: 0 }
    }
}

impl Search for Exhaustion<'_> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        if let Some(exhaustive) = &mut self.exhaustive
            && shared.tick() > FIRST_RUN
            && (self.work < EAGER_WORK || shared.interleavings.novelty() < LOW_NOVELTY)
            && shared.rng.one_in(2)
            && let Some(job) = exhaustive.next(shared)
        {
            // Too weak an ordering shows only in a trace.
            return Some(Job { observe: true, ..job });
        }
        self.auto.next(shared)
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        if run.is_sampled() {
            self.auto.learn(run, shared);
        } else if let Some(exhaustive) = &mut self.exhaustive {
            self.work += run.outcome.work;
            exhaustive.learn(run, shared);
        }
        self.exhaustive.take_if(|exhaustive| {
            shared.searches_inside_locks
                || is_beyond(run.outcome)
                || leaves_something_out(exhaustive)
        });
    }

    fn lose(&mut self, run: u64, shared: &Shared) {
        self.exhaustive = None;
        self.auto.lose(run, shared);
    }

    fn begin_at(
        &mut self,
        run: &(Plan, Outcome),
        forced: &BTreeSet<Statement>,
        shared: &mut Shared,
    ) {
        self.auto.begin_at(run, forced, shared);
    }

    fn is_exhausted(&self) -> bool {
        self.exhaustive.as_ref().is_some_and(Exhaustive::is_done)
    }

    fn footprint(&self) -> usize {
        self.auto.footprint() + self.exhaustive.as_ref().map_or(0, Exhaustive::footprint)
    }

    fn corpus(&mut self, shared: &Shared) -> Vec<corpus::Entry> {
        self.auto.corpus(shared)
    }
}

/// Whether a run shows that an exhaustive search of its test would fall short of `auto`.
fn is_beyond(run: &Outcome) -> bool {
    // Only one await of a run returns `Pending` by itself there.
    let has_tasks = run.actors.iter().any(|actor| actor.kind != ActorKind::Thread)
        || run.trace.iter().flat_map(|trace| &trace.events).any(|event| event.is_await);
    run.end != End::Passed
        || run.work > MAX_WORK
        || has_tasks
        || run.side_effects
        || run.has_own_allocator
        || !run.unsearched.is_empty()
        || run.annotated.inputs.iter().any(|input| matches!(input.domain, Domain::Bits(_)))
}

/// Whether `search` has come up against one of its bounds.
fn leaves_something_out(search: &Exhaustive) -> bool {
    // Sampled runs are under these two in the same way.
    let is_shared = |caveat| matches!(caveat, &Caveat::System | &Caveat::Uninterrupted);
    search.gap.is_some()
        || !search.caveats.iter().all(is_shared)
        || !search.spurious.not_retried.is_empty()
}
