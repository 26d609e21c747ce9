//! Race-directed scheduling: Algorithm 1 of Sen, "Race Directed Random Testing of Concurrent
//! Programs", PLDI 2008. The comments below give the paper's line numbers.
//!
//! An actor that reaches a statement of the race set is postponed. When another arrives at a step
//! that races with it, the race is real, and one of the two goes first:
//!
//! ```text
//! while some actor is enabled or postponed                      the loop of Run::next
//!     if the running actor t is at a statement of the race set  arrive
//!         postpone t
//!         if t races with postponed actors                      Matcher::racing
//!             record the race                                   resolve
//!             release the winner, and keep the loser postponed
//!     if all actors that could run are postponed, release one   release_one
//!     run a winner, or else a random enabled actor              next_actor
//! if some actor has not ended, report a deadlock                Run::next
//! ```
//!
//! What to wait for is up to a [`Matcher`], which is the paper's Algorithm 2. Given a lock cycle, the
//! same loop is DeadlockFuzzer (Joshi, Park, Sen and Naik, PLDI 2009), and given an atomicity
//! pattern it is AtomFuzzer (Park and Sen, FSE 2008).
//!
//! It differs from the paper in these ways.
//!
//! - A plan may have several candidates, and each may have any number of steps. Of several racing
//!   actors only the last loses, so a candidate of one step just postpones its actor.
//! - A coin resolves a race only if the candidate asks for that. `auto` forces the listed order.
//! - Any sampler picks among the actors that are not postponed, and not only a uniform one.
//! - An actor is postponed as it arrives, and not when it is picked. The sampler thus draws the same
//!   numbers as without the candidate, and the run repeats the one that the candidate was predicted
//!   from up to the first arrival.
//! - Time stands still while an actor is postponed. If the others sleep, it may be delayed until one wakes.
//! - Postponing stops for good after [`MAX_EXPIRIES`] or [`MAX_ARRIVALS`].

use std::collections::VecDeque;

use super::hint::Hint;
use super::hits::{Hit, Hits, Progress};
use super::matcher::Matcher;
use super::needs::Needs;
use super::{Feedback, Scheduler};
use crate::candidate::{Candidate, CandidateStep, Link, Resolution};
use crate::engine::{ActorId, Actors, Engine, HORIZON, LazyRng, Step};

/// Stop postponing after this many expiries. Each costs about as much as a whole run, and a loop
/// could bring thousands.
const MAX_EXPIRIES: u32 = 3;

/// Stop postponing after this many arrivals. Otherwise an actor that spins at a statement of the
/// race set starves the others.
const MAX_ARRIVALS: u32 = 2048;

pub struct RaceFuzzer {
    /// Picks among the enabled actors. The engine leaves the postponed ones out of those.
    sampler: Box<dyn Scheduler>,
    /// One for each candidate. Each has its own race set, and knows whom it has had postponed.
    matchers: Vec<Matcher>,
    /// The actors that have won a race, and so take their steps before any other.
    winners: VecDeque<ActorId>,
    hits: Hits,
    /// Whether an actor has been postponed since the last look for races.
    has_arrival: bool,
    /// For how much [work](crate::run::Outcome::work) actors stay postponed with nothing coming of it.
    timeout: u64,
    /// The amount of work at which that timeout expires.
    expiry: u64,
    expiries: u32,
    arrivals: u32,
    /// Whether this run delays actors beyond its allowance, once the question has come up.
    takes_long_delays: Option<bool>,
    coin: LazyRng,
}

impl Scheduler for RaceFuzzer {
    fn arrive(&mut self, engine: &mut Engine, step @ (actor, op): Step) -> bool {
        // An operation that has no memory or lock, such as a yield, races with nothing. But an await
        // stands for all that its task does up to the next.
        let can_race = op.size > 0 || engine.actor(actor).awaits == Some(op);
        if !engine.is_concurrent() || !can_race || self.has_given_up() {
            return false;
        }
        // Line 6: if NextStmt(s, t) ∈ RaceSet
        let mut is_in_race_set = false;
        for matcher in &mut self.matchers {
            is_in_race_set |= matcher.arrive(engine, step);
        }
        // Line 21: postponed := postponed ∪ {t}. This comes first, so that `next_actor` need only
        // look for a race among the postponed actors.
        if is_in_race_set {
            self.postpone(engine, actor);
        }
        is_in_race_set
    }

    fn next_actor(&mut self, engine: &mut Engine, hint: Hint) -> Option<ActorId> {
        if std::mem::take(&mut self.has_arrival) {
            for candidate in 0..self.matchers.len() {
                // Lines 7 and 8: R := Racing(s, t, postponed); if R ≠ ∅
                while let Some(racing) = self.matchers[candidate].racing(engine) {
                    self.resolve(engine, candidate, racing);
                }
            }
        }
        if engine.any_postponed() {
            self.release_if_overdue(engine);
        }
        // Lines 12 and 16: a winner is the next to be executed.
        while let Some(winner) = self.winners.pop_front() {
            if engine.actor(winner).is_enabled() {
                return Some(winner);
            }
        }
        if engine.enabled().is_empty()
            && let Some(sleeper) = self.sleeper_to_await(engine)
        {
            engine.allow_early_timeout(sleeper, true);
            return Some(sleeper);
        }
        // Lines 26 and 27: if postponed = Enabled(s), release one. The paper takes a random
        // one, and we the one whose release spoils least.
        while engine.enabled().is_empty() && self.release_one(engine) {}
        // Line 5: t := a random thread in Enabled(s) \ postponed. The run executes it (line 24).
        self.sampler.next_actor(engine, hint)
    }

    fn needs(&self) -> Needs {
        let sites = self.matchers.iter().flat_map(|matcher| matcher.candidate.sites());
        Needs { sites: sites.collect(), ..Needs::default() }
    }

    fn finish(&mut self, _: &Engine) -> Feedback {
        let progress = self.matchers.iter().map(Matcher::progress).collect();
        let has_expired = self.expiries > 0;
        Feedback { progress, hits: self.hits.take(), has_expired, backtrack: None }
    }
}

impl RaceFuzzer {
    /// A scheduler that forces `candidates`. Where two disagree, the later one has its way.
    pub fn new(
        sampler: Box<dyn Scheduler>,
        candidates: &[Candidate],
        timeout: u64,
        coin: LazyRng,
    ) -> Self {
        Self {
            sampler,
            matchers: candidates.iter().cloned().map(Matcher::new).collect(),
            winners: VecDeque::new(),
            hits: Hits::default(),
            has_arrival: false,
            timeout,
            expiry: 0,
            expiries: 0,
            arrivals: 0,
            takes_long_delays: None,
            coin,
        }
    }

    /// Lines 9 to 19: reports the race between the `racing` actors, and decides who goes first.
    fn resolve(&mut self, engine: &mut Engine, candidate: usize, mut racing: Actors) {
        let matcher = &mut self.matchers[candidate];
        // An actor that spins at one step can win again and again, which is no progress.
        if matcher.progress() != Progress::Hit {
            self.expiry = engine.work + self.timeout;
        }
        let completed = matcher.advance(engine, &racing);
        // Line 11: if random boolean
        let is_reversed =
            matcher.candidate.resolution == Resolution::Random && self.coin.get().one_in(2);
        if is_reversed {
            racing.reverse();
        }
        if let Some(mut steps) = completed {
            let taken_before = steps.len() - racing.len();
            if is_reversed {
                steps[taken_before..].reverse();
            }
            let simultaneous = taken_before == 0 && steps.len() > 1;
            let forbidden = matcher.candidate.forbidden;
            // Line 9: an actual race is found. `Hit::is_finding` says whether that is a bug already.
            if steps.len() > 1 {
                self.hits.add(Hit { candidate, steps, simultaneous, forbidden });
            }
            // Line 14: the loser stays postponed, so that the winner can get far enough to do harm.
            matcher.keep_postponed(racing.pop().expect("a race has a loser"), simultaneous);
        }
        // Line 17: postponed := postponed \ {t'}
        for winner in racing {
            self.release(engine, winner, candidate);
            self.winners.push_back(winner);
        }
    }

    /// The actor whose deadline the postponed ones should wait for, now that no other can run.
    fn sleeper_to_await(&mut self, engine: &Engine) -> Option<ActorId> {
        let (sleeper, delay) = engine.next_timeout().filter(|_| engine.any_postponed())?;
        let last = self.matchers.last()?;
        let closes_ring = |step: &CandidateStep| matches!(step.link, Link::ClosesRing(_));
        // A long delay excuses most failures, so it suits only a lock cycle, and a share of the rest.
        let may_be_long = engine.allows_long_delays
            && delay < HORIZON
            && (last.candidate.steps.iter().any(closes_ring)
                || *self.takes_long_delays.get_or_insert_with(|| self.coin.get().one_in(4)));
        // The sleeper may be the one that the candidate still lacks.
        let is_lacking = last.postpones_any() && last.progress() != Progress::Hit;
        let is_allowed = engine.can_afford(delay) || may_be_long;
        (is_allowed && (is_lacking || self.coin.get().one_in(2))).then_some(sleeper)
    }

    /// Section 4: the actors that run may be spinning for one that is postponed, so a postponement
    /// must not last for ever.
    fn release_if_overdue(&mut self, engine: &mut Engine) {
        if engine.work > self.expiry {
            (self.expiry, self.expiries) = (engine.work + self.timeout, self.expiries + 1);
            self.release_one(engine);
        }
        while self.has_given_up() && self.release_one(engine) {}
    }

    fn has_given_up(&self) -> bool {
        self.expiries >= MAX_EXPIRIES || self.arrivals >= MAX_ARRIVALS
    }

    fn postpone(&mut self, engine: &mut Engine, actor: ActorId) {
        if !engine.any_postponed() {
            self.expiry = engine.work + self.timeout;
        }
        engine.set_postponed(actor, true);
        (self.has_arrival, self.arrivals) = (true, self.arrivals + 1);
    }

    /// Releases one postponed actor. False if there is none.
    ///
    /// Earlier candidates give way first, since they only lead up to the last one.
    fn release_one(&mut self, engine: &mut Engine) -> bool {
        let Some(candidate) = self.matchers.iter().position(Matcher::postpones_any) else {
            return false;
        };
        let actor = self.matchers[candidate].give_up_on_one(engine, self.coin.get());
        self.release(engine, actor, candidate);
        true
    }

    /// Stops postponing `actor` for `candidate` and for those before it. A later one may still do so.
    fn release(&mut self, engine: &mut Engine, actor: ActorId, candidate: usize) {
        let (earlier, later) = self.matchers.split_at_mut(candidate + 1);
        earlier.iter_mut().for_each(|matcher| matcher.forget(actor));
        engine.set_postponed(actor, later.iter().any(|matcher| matcher.postpones(actor)));
    }
}
