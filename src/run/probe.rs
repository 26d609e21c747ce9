//! Proving that the running threads get nowhere.
//!
//! Now and then a long run is probed. The threads take turns, the one that has waited longest
//! first, which is fair even to a thread whose lock is free only for a moment. The probe looks for
//! the whole state of the program to repeat, with every runnable thread having run and no input
//! from outside.
//!
//! If no thread has written to anything shared meanwhile, their order cannot matter, and the state
//! will repeat for ever. Otherwise taking turns may itself be what keeps them in step, as with two
//! threads that back off from each other's lock. They are then shaken, by a long stretch of random
//! scheduling, and must come back to the very same state even after that.
//!
//! Only a deadline can end such a cycle. Without one it is a livelock.

use crate::engine::{Engine, Nanos, Rng, Stream, ThreadId, Threads};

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
    /// They have ended the waits of these threads, or the way in wants those to look again.
    Woke(Threads),
    /// Nothing yet, but they may, and the wait is too long to see through.
    Slow,
}

/// The program's state, as far as a way in can see it.
pub trait Machine {
    /// A hash of the state within `scope`, while every thread is stopped.
    fn fingerprint(&mut self, scope: Scope) -> u64;

    /// No thread can run, and time is about to jump by `gap`, if there is a deadline. Gives other
    /// processes that long, in real time, to end a wait for [`crate::engine::Reason::Io`].
    fn await_outside(&mut self, _gap: Option<Nanos>) -> Outside {
        Outside::Quiet
    }

    /// When a timer next expires that could get a thread going although none waits for it.
    fn next_timer(&self) -> Option<Nanos> {
        None
    }
}

/// The suspicion at which the first probe begins. It grows fourfold with each that fails, so
/// probing takes a shrinking share of a long run.
const FIRST_THRESHOLD: u64 = 4096;

/// Up to this many runnable threads, a probe begins at its threshold.
const FEW_THREADS: u64 = 8;

/// How much more suspicious a step is if its thread spins.
const SPIN_WEIGHT: u64 = 64;

/// How many fingerprints one stage of a probe may take.
const FINGERPRINTS: u32 = 16;

/// For each live thread, how many steps a shaking takes, and how many the way back may.
const SHAKE_STEPS: u64 = 256;
const RETURN_STEPS: u64 = 2048;

/// In a shaking, a thread keeps its turn for about this many steps.
const BURST: usize = 3;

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

pub(super) struct Probe {
    suspicion: u64,
    threshold: u64,
    attempt: Option<Attempt>,
    rng: Option<Box<Rng>>,
}

impl Probe {
    pub fn new() -> Self {
        Self { suspicion: 0, threshold: FIRST_THRESHOLD, attempt: None, rng: None }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.attempt.is_some()
    }

    /// Gives up the current attempt, since something has happened that will not repeat.
    pub fn abandon(&mut self) {
        self.attempt = None;
    }

    /// Counts a step, and begins an attempt if it is time.
    #[inline]
    pub fn count(&mut self, engine: &Engine, spinning: bool) {
        self.suspicion += if spinning { SPIN_WEIGHT } else { 1 };
        if self.suspicion >= self.threshold && self.is_due(engine) {
            let laps = (self.threshold / SPIN_WEIGHT).min(1024);
            let (now, length) = (engine.steps(), laps * engine.runnable().len() as u64);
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

    /// An attempt takes laps over all runnable threads, and compares them all at each step. So
    /// the more there are, the longer it is put off.
    fn is_due(&self, engine: &Engine) -> bool {
        let crowd = (engine.runnable().len() as u64 / FEW_THREADS).max(1);
        !self.is_on()
            && !engine.any_postponed()
            && self.suspicion >= self.threshold.saturating_mul(crowd * crowd)
    }

    /// Whose turn it is.
    #[cold]
    pub fn turn(&mut self, engine: &Engine) -> Option<ThreadId> {
        let by_age = || engine.runnable().iter().map(|&id| (engine.thread(id).last_ran, id));
        let (_, oldest) = by_age().min()?;
        if self.attempt.as_ref().is_none_or(|attempt| attempt.stage != Stage::Return) {
            return Some(oldest);
        }
        let rng = self.rng.get_or_insert_with(|| Box::new(Rng::new(engine.steps(), Stream::Probe)));
        if rng.one_in(BURST) {
            Some(rng.pick(engine.runnable()))
        } else {
            by_age().max().map(|(_, id)| id)
        }
    }

    /// Whether the threads are now known to get nowhere, as `next` is about to run.
    #[cold]
    pub fn proves(&mut self, engine: &Engine, next: ThreadId, machine: &mut impl Machine) -> bool {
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
            Stage::Repeat(_) if engine.thread(next).last_ran <= attempt.step => return false,
            Stage::Repeat(scope) if !attempt.is_back(position, scope, machine) => return false,
            Stage::Repeat(Scope::Threads) => Scope::Everything,
            Stage::Repeat(Scope::Everything) if engine.writes() == attempt.writes => return true,
            Stage::Repeat(Scope::Everything) => {
                let live =
                    engine.threads().iter().filter(|t| t.last_ran > attempt.step).count() as u64;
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
    /// Fingerprints are dear, so they are taken only where the threads stand as they did.
    fn is_back(&mut self, position: u64, scope: Scope, machine: &mut impl Machine) -> bool {
        self.fingerprints += u32::from(position == self.position);
        position == self.position && machine.fingerprint(scope) == self.fingerprint
    }
}

fn position(engine: &Engine) -> u64 {
    engine.runnable().iter().fold(0, |sum, &id| {
        let pending = &engine.thread(id).pending;
        let place = pending.address ^ u64::from(pending.statement.site.0) << 32;
        sum.wrapping_add(place.wrapping_mul(u64::from(id.0) * 2 + 3))
    })
}
