//! From what happened in a run to findings in the user's terms.

mod annotated;
mod awaits;
mod callee;
mod calls;
mod failure;
mod frames;
mod hang;
mod lexer;
mod names;
mod objects;
mod output;
mod race;
mod scenario;
mod unconfirmed;
mod waiting;

use racefuzz_analysis::predict::{self, Unordered};
use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::plan::Seed;
use racefuzz_core::run::{Condition, End, Outcome};
use racefuzz_report::Kind;

pub use self::callee::CalleeKind;
pub use self::calls::{Call, Calls};
pub use self::names::{
    Places, ThreadNames, atomic_operation, location, spawn_path, virtual_time, words,
};
pub use self::objects::{Objects, PrimitiveCall, bare, letter};
pub use self::scenario::scenario;
pub use self::unconfirmed::{Identity, Unconfirmed, after_a_stale_read, locations};
use crate::{ExecutorError, Target};

/// Describes the runs of one target.
pub struct Describer<'a> {
    pub target: &'a Target<'a>,
    pub places: Places<'a>,
    /// Stands for the objects of every run but those that explain a finding. Naming them takes time.
    unnamed: Objects,
}

impl<'a> Describer<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        Self { target, places: Places::new(target.symbols), unnamed: Objects::default() }
    }

    /// The names in a run whose objects have none.
    pub fn names<'b>(&'b self, outcome: &'b Outcome) -> ThreadNames<'b> {
        self.names_with(outcome, &self.unnamed)
    }

    /// The names in a run that has these `objects`.
    pub fn names_with<'b>(&'b self, outcome: &'b Outcome, objects: &'b Objects) -> ThreadNames<'b> {
        let (places, root) = (&self.places, self.target.root_thread);
        ThreadNames { places, actors: &outcome.actors, root, objects }
    }

    /// The objects of an observed run, by their names in the source.
    pub fn objects(&self, outcome: &Outcome) -> Objects {
        Objects::of(outcome, &self.places.speller)
    }

    /// Fails if the run did something that cannot be controlled, or is not allowed.
    pub fn check_control(&self, outcome: &Outcome) -> Result<(), ExecutorError> {
        let does = |at, what: &str| {
            let (thread, place) = self.names(outcome).whereabouts(at);
            format!("at {place}, {thread} {what}")
        };
        match &outcome.end {
            End::Uncontrolled { what, at } => Err(ExecutorError::Failed(does(*at, what))),
            End::Remote { address, at } => {
                let what = format!(
                    "connects to {address}, beyond loopback; `--allow-network` lets it, in every run"
                );
                Err(ExecutorError::Barred(does(*at, &what)))
            }
            _ => Ok(()),
        }
    }

    /// Everything that went wrong in a run, in the order in which it did. None of it has a seed.
    pub fn in_outcome(&self, outcome: &Outcome) -> Vec<Unconfirmed> {
        self.in_outcome_with(outcome, &self.names(outcome))
    }

    fn in_outcome_with(&self, outcome: &Outcome, names: &ThreadNames<'_>) -> Vec<Unconfirmed> {
        let annotated = &outcome.annotated;
        let mut ending = ending(outcome, names);
        let sequel = match &ending {
            Some(ending) if !ending.is_warning => "the run went on, and then failed",
            _ if outcome.end == End::Passed => {
                "the run went on and passed; in another order it may not"
            }
            _ if outcome.end == End::Excused => "the run went on, and failed for another reason",
            _ => "the run went on, but did not come to an end",
        };
        let races = outcome.hits.iter().filter_map(|hit| race::forced(hit, &outcome.end, names));
        let intrusions = annotated.intrusions.iter().map(|it| annotated::intrusion(it, names));
        let leak = annotated.leak.iter().map(|leak| annotated::leak(leak, names));
        let fault = annotated.fault.iter().map(|fault| annotated::fault(fault, names));
        let mut unseen = failure::unseen(outcome, names);
        // In a run that fails, an unseen panic may be the cause of that, and is no finding of its own.
        if outcome.end != End::Passed {
            let panics = unseen.drain(..).filter(|panic| {
                ending.as_ref().is_some_and(|ending| ending.identity != panic.identity)
            });
            let notes: Vec<_> = panics.take(1).map(|it| failure::aside(&it, names)).collect();
            ending = ending.map(|ending| notes.into_iter().fold(ending, Unconfirmed::note));
        }
        let consequences =
            unseen.into_iter().chain(fault).chain(leak).chain(ending).map(|mut found| {
                found.finding.likely_cause = race::likely_cause(outcome, names);
                found
            });
        let all = races.map(|race| race.note(sequel)).chain(intrusions).chain(consequences);
        all.map(|found| self.doubt_stale_reads(found.in_run(outcome), outcome)).collect()
    }

    /// Makes a warning of a finding that follows a stale read, if atomics that no run sees may rule that
    /// read out. It gets an identity of its own, since another run may show the same bug without one.
    fn doubt_stale_reads(&self, mut found: Unconfirmed, outcome: &Outcome) -> Unconfirmed {
        if !self.target.has_unseen_atomics || outcome.stale_accesses.is_empty() {
            return found;
        }
        found.identity = after_a_stale_read(found.identity);
        let why =
            "the program has atomics in assembly or C, which may rule the stale read out unseen";
        Unconfirmed { is_warning: true, ..found }.note(why)
    }

    /// All that the run of `seed` shows, given its outcome.
    pub fn of_seed(&self, seed: &Seed, outcome: &Outcome) -> Vec<Unconfirmed> {
        self.of_seed_with(seed, outcome, &self.unnamed)
    }

    /// The same, for a run that has these `objects`.
    pub fn of_seed_with(
        &self,
        seed: &Seed,
        outcome: &Outcome,
        objects: &Objects,
    ) -> Vec<Unconfirmed> {
        let names = &self.names_with(outcome, objects);
        let mut all = self.in_outcome_with(outcome, names);
        if let Some(trace) = outcome.trace.as_ref().filter(|_| seed.check_ordering) {
            let races = predict::analyse(trace, &outcome.actors, self.target.symbols).unordered;
            all.extend(races.iter().filter_map(|race| self.unordered_with(race, outcome, names)));
        }
        all.iter_mut().for_each(|found| found.finding.seed = seed.to_string());
        all
    }

    /// A data race in the trace of a run. `None` if the trace cannot be trusted to show one there.
    pub fn unordered(&self, race: &Unordered, outcome: &Outcome) -> Option<Unconfirmed> {
        self.unordered_with(race, outcome, &self.names(outcome))
    }

    fn unordered_with(
        &self,
        race: &Unordered,
        outcome: &Outcome,
        names: &ThreadNames<'_>,
    ) -> Option<Unconfirmed> {
        let found = race::unordered(race, names).in_run(outcome);
        if !self.target.has_unseen_atomics {
            return Some(found);
        }
        // The pthread locks of such code are seen, and the atomics that hand them over are not.
        let is_lock = |(_, op): Step| op.kind.is_request() || op.kind == OpKind::Unlock;
        let why = "the program has atomics in assembly or C, which may order them unseen";
        (!is_lock(race.earlier) && !is_lock(race.later))
            .then(|| Unconfirmed { is_warning: true, ..found }.note(why))
    }

    /// A `sometimes!` that was not true in `scope`, such as "any of 100 runs", nor in the `run` of `seed`.
    pub fn unreached(
        &self,
        unmet: &Condition,
        scope: &str,
        seed: &Seed,
        run: &Outcome,
    ) -> Unconfirmed {
        let message = format!("`{}` was not true in {scope}", unmet.text);
        let part = self.names(run).part(unmet.at, "check", "finds it false");
        let mut found = Unconfirmed::new(Kind::Unreached, message, vec![part], 0);
        found.identity.1 = vec![(unmet.place.clone(), 0), (unmet.text.clone(), 0)];
        found.finding.seed = seed.to_string();
        found.in_run(run)
    }
}

/// The way that a run ended, if that is a finding or a warning.
fn ending(outcome: &Outcome, names: &ThreadNames<'_>) -> Option<Unconfirmed> {
    Some(match &outcome.end {
        End::Passed | End::Excused | End::Uncontrolled { .. } | End::Remote { .. } => return None,
        End::CutShort(spinners) if spinners.is_empty() => return None,
        End::CutShort(spinners) => waiting::suspected_livelock(spinners, names),
        End::Livelock(waiters) => waiting::livelock(waiters, names),
        End::Deadlock(waiters) if awaits::is_async(waiters, names) => {
            awaits::deadlock(waiters, outcome, names)
        }
        End::Deadlock(waiters) => waiting::deadlock(waiters, names),
        End::Failed { status, exit, panics, verdict } => {
            failure::failed(*status, *exit, panics, verdict, &outcome.output, names)
        }
        End::Freed { access, free, allocation } => {
            failure::freed(*access, *free, *allocation, names)
        }
        End::Hang(waiters) => hang::describe(waiters, outcome, names),
        End::Dangling { access, owner, memory } => {
            failure::dangling(*access, *owner, *memory, names)
        }
        End::Crash { what, at } => failure::crash(what, *at, names),
    })
}
