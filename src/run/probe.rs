//! Proving that the running threads get nowhere.
//!
//! Now and then a long run is probed. The threads take turns, the one that has waited longest
//! first, which is fair even to a thread whose lock is free only for a moment. If the whole state
//! of the program then repeats, with every runnable thread having run and no input from outside,
//! it will repeat for ever. Only a deadline can end that; without one it is a livelock.

use crate::engine::{Engine, ThreadId};

/// How much of the program a fingerprint covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Registers and stacks. This is cheap, and tells most loops from spins.
    Threads,
    /// Those and all other memory.
    Everything,
}

/// The program's state, as far as a way in can see it.
pub trait Machine {
    /// A hash of the state within `scope`, while every thread is stopped.
    fn fingerprint(&mut self, scope: Scope) -> u64;
}

/// The suspicion at which the first probe begins. It grows fourfold with each that fails, so
/// probing takes a shrinking share of a long run.
const FIRST_THRESHOLD: u64 = 4096;

/// How much more suspicious a step is if its thread spins.
const SPIN_WEIGHT: u64 = 64;

/// How many fingerprints one probe may take.
const FINGERPRINTS: u32 = 12;

/// A state that may come again.
struct Mark {
    step: u64,
    /// A hash of who is about to do what, to take fingerprints only at like moments.
    position: u64,
    scope: Scope,
    fingerprint: u64,
}

struct Attempt {
    /// The first steps only let leftovers of earlier work be overwritten.
    mark_at: u64,
    ends_at: u64,
    mark: Option<Mark>,
    fingerprints: u32,
}

pub(super) struct Probe {
    suspicion: u64,
    threshold: u64,
    attempt: Option<Attempt>,
}

impl Probe {
    pub fn new() -> Self {
        Self { suspicion: 0, threshold: FIRST_THRESHOLD, attempt: None }
    }

    pub fn is_on(&self) -> bool {
        self.attempt.is_some()
    }

    /// Gives up the current attempt, since something has happened that will not repeat.
    pub fn abandon(&mut self) {
        self.attempt = None;
    }

    /// Counts a step, and begins an attempt if it is time.
    pub fn count(&mut self, engine: &Engine, spinning: bool) {
        self.suspicion += if spinning { SPIN_WEIGHT } else { 1 };
        if self.suspicion >= self.threshold && !self.is_on() && !engine.any_postponed() {
            let laps = (self.threshold / SPIN_WEIGHT).min(1024);
            let length = laps * engine.runnable().len() as u64;
            self.attempt = Some(Attempt {
                mark_at: engine.steps() + length / 4,
                ends_at: engine.steps() + length,
                mark: None,
                fingerprints: 0,
            });
            self.threshold *= 4;
        }
    }

    /// Whose turn it is.
    pub fn turn(engine: &Engine) -> Option<ThreadId> {
        engine.runnable().iter().copied().min_by_key(|&id| (engine.thread(id).last_ran, id))
    }

    /// Whether the state is one that has been seen before, as `next` is about to run.
    #[cold]
    pub fn repeats(&mut self, engine: &Engine, next: ThreadId, machine: &mut impl Machine) -> bool {
        let now = engine.steps();
        self.attempt
            .take_if(|attempt| now >= attempt.ends_at || attempt.fingerprints > FINGERPRINTS);
        let Some(attempt) = self.attempt.as_mut().filter(|attempt| now >= attempt.mark_at) else {
            return false;
        };
        let position = engine.runnable().iter().fold(u64::from(next.0), |sum, &id| {
            let pending = &engine.thread(id).pending;
            let place = pending.address ^ u64::from(pending.statement.site.0) << 32;
            sum.wrapping_add(place.wrapping_mul(u64::from(id.0) * 2 + 3))
        });
        let mut scope = Scope::Threads;
        if let Some(mark) = &attempt.mark {
            // `next` has waited longest, so if it has run since the mark, all have.
            if position != mark.position || engine.thread(next).last_ran <= mark.step {
                return false;
            }
            attempt.fingerprints += 1;
            if machine.fingerprint(mark.scope) != mark.fingerprint {
                return false;
            }
            if mark.scope == Scope::Everything {
                return true;
            }
            scope = Scope::Everything;
        }
        attempt.mark =
            Some(Mark { step: now, position, scope, fingerprint: machine.fingerprint(scope) });
        false
    }
}
