//! The livelock detector: proving that the running actors get nowhere.
//!
//! Now and then a long run asks its scheduler for a fair schedule, in which the actor that has
//! waited longest goes next. That is fair even to an actor whose lock is free only for a moment.
//! The detector then looks for the whole state of the program to repeat, with every enabled actor
//! having run and no input from outside.
//!
//! If no actor has written to anything shared meanwhile, their order cannot matter, and the state
//! will repeat for ever. Otherwise taking turns may itself be what keeps them in step, as with two
//! actors that back off from each other's lock. They are then shaken, by a long stretch of random
//! scheduling, and must come back to the very same state even after that.
//!
//! Only a deadline can end such a cycle. Without one it is a livelock.

use crate::engine::{ActorId, Actors, Engine, Nanos, Rng, Stream};

/// How much of the program a fingerprint covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Registers and stacks. This is cheap, and tells most loops from spins.
    Threads,
    /// Those and all other memory.
    Everything,
}

/// What other processes have done while the program stood still.
#[derive(Debug)]
pub enum Outside {
    /// Nothing.
    Quiet,
    /// They have ended the waits of these actors, or the front end wants those to look again.
    Woke(Actors),
    /// Nothing yet, but they may, and the wait is too long to see through.
    Slow,
}

/// The program's state, as far as a front end can see it.
pub trait Machine {
    /// A hash of the state within `scope`, while every actor is stopped.
    fn fingerprint(&mut self, scope: Scope) -> u64;

    /// No actor can run, and time is about to jump by `gap`, if there is a deadline. Gives other
    /// processes that long, in real time, to end a wait for [`crate::engine::Reason::Io`].
    fn await_outside(&mut self, _gap: Option<Nanos>) -> Outside {
        Outside::Quiet
    }

    /// When a timer next expires that could get an actor going although none waits for it.
    fn next_timer(&self) -> Option<Nanos> {
        None
    }
}

/// The suspicion at which the first attempt begins. It grows fourfold with each that fails, so
/// attempts take a shrinking share of a long run.
const FIRST_THRESHOLD: u64 = 4096;

/// Up to this many enabled actors, an attempt begins at its threshold.
const FEW_ACTORS: u64 = 8;

/// How much more suspicious a step is if its actor spins.
const SPIN_WEIGHT: u64 = 64;

/// How many fingerprints one stage of an attempt may take.
const FINGERPRINTS: u32 = 16;

/// For each live actor, how many steps a shaking takes, and how many the way back may.
const SHAKE_STEPS: u64 = 256;
const RETURN_STEPS: u64 = 2048;

/// In a shaking, a time slice has about this many steps.
const SHAKE_SLICE: usize = 3;

/// What is looked for next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// A moment to mark. The first steps only let leftovers of earlier work be overwritten.
    Mark,
    /// The marked state again, within a scope.
    Repeat(Scope),
    /// The marked state again, after a shaking.
    Return,
}

struct Attempt {
    stage: Stage,
    /// The steps at which this stage may end.
    steps: std::ops::Range<u64>,
    fingerprints: u32,
    /// The marked moment: its step, the engine's count of writes, a hash of who is about to do
    /// what, and the fingerprint.
    step: u64,
    writes: u64,
    position: u64,
    fingerprint: u64,
}

pub(super) struct LivelockDetector {
    suspicion: u64,
    threshold: u64,
    attempt: Option<Attempt>,
    rng: Option<Box<Rng>>,
}

impl LivelockDetector {
    #[inline]
    pub fn new() -> Self {
        Self { suspicion: 0, threshold: FIRST_THRESHOLD, attempt: None, rng: None }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.attempt.is_some()
    }

    /// Gives up the current attempt, since something has happened that will not repeat.
    #[inline]
    pub fn abandon(&mut self) {
        self.attempt = None;
    }

    /// Counts a step, and begins an attempt if it is time.
    #[inline]
    pub fn count(&mut self, engine: &Engine, spinning: bool) {
        self.suspicion += if spinning { SPIN_WEIGHT } else { 1 };
        if self.suspicion >= self.threshold && self.is_due(engine) {
            let rounds = (self.threshold / SPIN_WEIGHT).min(1024);
            let (now, length) = (engine.steps(), rounds * engine.enabled().len() as u64);
            self.attempt = Some(Attempt {
                stage: Stage::Mark,
                steps: now + length / 4..now + length,
                fingerprints: 0,
                step: 0,
                writes: 0,
                position: 0,
                fingerprint: 0,
            });
            self.threshold *= 4;
        }
    }

    /// An attempt takes rounds over all enabled actors, and compares them all at each step. So
    /// the more there are, the longer it is put off.
    fn is_due(&self, engine: &Engine) -> bool {
        let factor = (engine.enabled().len() as u64 / FEW_ACTORS).max(1);
        !self.is_on()
            && !engine.any_postponed()
            && self.suspicion >= self.threshold.saturating_mul(factor * factor)
    }

    /// The actor that the current attempt needs next. `None` if no actor is enabled.
    #[cold]
    pub fn fair_actor(&mut self, engine: &Engine) -> Option<ActorId> {
        let enabled = engine.enabled().iter().copied();
        let longest_waiting = engine.longest_waiting(enabled.clone())?;
        if self.attempt.as_ref().is_none_or(|attempt| attempt.stage != Stage::Return) {
            return Some(longest_waiting);
        }
        let new = || Box::new(Rng::new(engine.steps(), Stream::Livelock));
        let rng = self.rng.get_or_insert_with(new);
        if rng.one_in(SHAKE_SLICE) {
            Some(rng.pick(engine.enabled()))
        } else {
            enabled.max_by_key(|&id| (engine.actor(id).last_ran, id))
        }
    }

    /// Whether the actors are now known to get nowhere, as `next` is about to run.
    #[cold]
    pub fn proves(&mut self, engine: &Engine, next: ActorId, machine: &mut impl Machine) -> bool {
        let now = engine.steps();
        self.attempt
            .take_if(|attempt| now >= attempt.steps.end || attempt.fingerprints > FINGERPRINTS);
        let Some(attempt) = self.attempt.as_mut().filter(|attempt| now >= attempt.steps.start)
        else {
            return false;
        };
        let position = position(engine);
        let stage = attempt.stage;
        let scope = match stage {
            Stage::Mark => Scope::Threads,
            // `next` has waited longest, so if it has run since the mark, all have.
            Stage::Repeat(_) if engine.actor(next).last_ran <= attempt.step => return false,
            Stage::Repeat(scope) if !attempt.is_back(position, scope, machine) => return false,
            Stage::Repeat(Scope::Threads) => Scope::Everything,
            Stage::Repeat(Scope::Everything) if engine.writes() == attempt.writes => return true,
            Stage::Repeat(Scope::Everything) => {
                let live =
                    engine.actors().iter().filter(|t| t.last_ran > attempt.step).count() as u64;
                let shaken = now + SHAKE_STEPS * live;
                (attempt.stage, attempt.fingerprints) = (Stage::Return, 0);
                attempt.steps = shaken..shaken + RETURN_STEPS * live;
                return live == 1;
            }
            Stage::Return => return attempt.is_back(position, Scope::Everything, machine),
        };
        attempt.stage = Stage::Repeat(scope);
        (attempt.step, attempt.writes, attempt.position) = (now, engine.writes(), position);
        attempt.fingerprint = machine.fingerprint(scope);
        false
    }
}

impl Attempt {
    /// Fingerprints are dear, so they are taken only where the actors stand as they did.
    fn is_back(&mut self, position: u64, scope: Scope, machine: &mut impl Machine) -> bool {
        self.fingerprints += u32::from(position == self.position);
        position == self.position && machine.fingerprint(scope) == self.fingerprint
    }
}

fn position(engine: &Engine) -> u64 {
    engine.enabled().iter().fold(0, |sum, &id| {
        let pending = &engine.actor(id).pending;
        let place = pending.address ^ u64::from(pending.statement.site.0) << 32;
        sum.wrapping_add(place.wrapping_mul(u64::from(id.0) * 2 + 3))
    })
}
