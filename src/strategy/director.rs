//! Holding threads at statements until they meet: Algorithm 1 of Sen, "Race Directed Random
//! Testing of Concurrent Programs", PLDI 2008. Algorithm 2 is [`Goal::meeting`].
//!
//! | The paper | Here |
//! |---|---|
//! | 5, 24: run a random thread that is not postponed | whichever [`super::Strategy`] the plan names |
//! | 6, 21: postpone a thread at a statement of the race set | [`Director::arrive`] |
//! | 7 to 19: confirm the race, resolve it, keep the loser postponed | [`Director::resolve`] |
//! | 26, 27: all are postponed, so release one | [`Director::release_one`] |
//! | section 4: release one that has waited too long | [`Director::tick`] |
//!
//! It differs in three ways. A candidate may have any number of steps, in several meetings. A plan
//! may have several candidates. And a thread is postponed as it arrives rather than when it is
//! picked, so the strategy draws the same numbers as without the candidate until then: a plan
//! repeats the run that its candidate was predicted from, up to the point where it interferes.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::goal::{Goal, StepSet};
use crate::engine::{Engine, Op, Rng, Stream, ThreadId};
use crate::plan::{Plan, Resolution};
use crate::symbols::Site;

/// After this many waits that ran out of patience, the rest of the run is left alone. Each costs
/// about as much as a whole run, and a loop could bring thousands.
const MAX_LAPSES: u32 = 3;

/// So it is after this many arrivals. A thread that spins at a step would else never let others run.
const MAX_ARRIVALS: u32 = 2048;

/// How many distinct meetings a run reports.
const MAX_MEETINGS: usize = 16;

/// A candidate that was made to happen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    /// Its index in the plan.
    pub candidate: usize,
    /// Who took each step, in the order in which they were let go.
    pub steps: Vec<(ThreadId, Op)>,
    /// Whether all of them stood there at the same moment.
    pub simultaneous: bool,
    /// Whether the user has declared that this must never happen.
    pub forbidden: bool,
}

impl Meeting {
    /// Its two accesses, if it is a data race.
    pub fn data_race(&self) -> Option<[(ThreadId, Op); 2]> {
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
    Met,
}

/// Forces the candidates of one plan.
pub struct Director {
    goals: Vec<Goal>,
    /// A filter for the sites at which threads are still held: the union of their [`site_bit`]s.
    sites: u64,
    /// Threads that have won a meeting, and run before any other.
    winners: VecDeque<ThreadId>,
    meetings: Vec<Meeting>,
    patience: u64,
    /// Steps for which threads have been postponed with nothing coming of it.
    waited: u64,
    lapses: u32,
    arrivals: u32,
    rng: Rng,
}

fn site_bit(site: Site) -> u64 {
    1 << (site.0.wrapping_mul(0x9e37_79b9) >> 26)
}

/// Makes `steps`, at which their threads stand, what they would be if taken now. A plain read does
/// not race with a compare-and-swap that fails.
fn resolve_comparisons(engine: &Engine, steps: &mut [(ThreadId, Op)]) {
    if let [first, second] = steps
        && first.1.races_with(&second.1)
    {
        for (thread, op) in [first, second] {
            *op = engine.thread(*thread).imminent();
        }
    }
}

impl Director {
    /// A director for the candidates of `plan`.
    pub fn new(plan: &Plan) -> Self {
        Self {
            sites: plan.sites().fold(0, |sites, site| sites | site_bit(site)),
            goals: plan.candidates.iter().cloned().map(Goal::new).collect(),
            winners: VecDeque::new(),
            meetings: Vec::new(),
            patience: 1 << plan.patience,
            waited: 0,
            lapses: 0,
            arrivals: 0,
            rng: Rng::new(plan.random.into(), Stream::Director),
        }
    }

    /// Hears that `thread` is about to do `op`. True if that is a step of a candidate, in which
    /// case the operation must be announced and [`Self::resolve`] called.
    #[inline(always)]
    pub fn arrive(&mut self, engine: &mut Engine, thread: ThreadId, op: &Op) -> bool {
        self.sites & site_bit(op.statement.site) != 0 && self.arrive_at_site(engine, thread, op)
    }

    fn arrive_at_site(&mut self, engine: &mut Engine, thread: ThreadId, op: &Op) -> bool {
        if self.arrivals == MAX_ARRIVALS {
            self.withdraw(engine);
            return false;
        }
        let mut stands = false;
        for goal in &mut self.goals {
            stands |= goal.arrive(engine, thread, op);
        }
        if stands {
            self.arrivals += 1;
            engine.set_postponed(thread, true);
        }
        stands
    }

    /// Lets go the threads that now stand where a candidate wants them.
    pub fn resolve(&mut self, engine: &mut Engine) {
        for index in 0..self.goals.len() {
            while let Some(mut met) = self.goals[index].meeting(engine) {
                let goal = &mut self.goals[index];
                // A thread that spins at one step can win again and again, which is no progress.
                if goal.progress() != Progress::Met {
                    self.waited = 0;
                }
                let reverse = goal.candidate.resolution == Resolution::Random && self.rng.one_in(2);
                let completed = goal.take(engine, &met);
                if reverse {
                    met.reverse();
                }
                if let Some(mut steps) = completed {
                    let last_group = steps.len() - met.len();
                    if last_group == 0 {
                        resolve_comparisons(engine, &mut steps);
                    }
                    if reverse {
                        steps[last_group..].reverse();
                    }
                    // The loser stays postponed, so that the winner can run far enough to do harm.
                    if let Some(loser) = met.pop() {
                        goal.linger(loser, if last_group == 0 { !0 } else { StepSet::MIN });
                    }
                    let (simultaneous, forbidden) = (last_group == 0, goal.candidate.forbidden);
                    self.report(Meeting { candidate: index, steps, simultaneous, forbidden });
                }
                for winner in met {
                    self.let_go(engine, winner, index);
                    self.winners.push_back(winner);
                }
            }
        }
    }

    /// The thread that must run next, if a meeting has decided that.
    pub fn winner(&mut self, engine: &Engine) -> Option<ThreadId> {
        std::iter::from_fn(|| self.winners.pop_front()).find(|&id| engine.thread(id).is_runnable())
    }

    /// Releases a postponed thread, because nothing else can run. False if there is none.
    ///
    /// Earlier candidates give way first, since they only set the scene for the last one. A thread
    /// that has had its meeting goes before one that still hopes for it.
    pub fn release_one(&mut self, engine: &mut Engine) -> bool {
        let Some(index) = self.goals.iter().position(Goal::holds_any) else { return false };
        let thread = self.goals[index].give_up_one(engine, &mut self.rng);
        self.let_go(engine, thread, index);
        true
    }

    /// Counts `steps` taken while a thread is postponed. Those that run may be spinning for it.
    pub fn tick(&mut self, engine: &mut Engine, steps: u64) {
        self.waited += steps;
        if self.waited > self.patience {
            self.waited = 0;
            self.lapses += 1;
            self.release_one(engine);
            if self.lapses == MAX_LAPSES {
                self.withdraw(engine);
            }
        }
    }

    /// Releases every thread, and holds none again.
    fn withdraw(&mut self, engine: &mut Engine) {
        self.sites = 0;
        while self.release_one(engine) {}
    }

    /// How far each candidate got, and the meetings, the latest last.
    pub fn finish(&mut self) -> (Vec<Progress>, Vec<Meeting>) {
        (self.goals.iter().map(Goal::progress).collect(), std::mem::take(&mut self.meetings))
    }

    /// Ends the hold that candidate `index`, and any before it, has on `thread`.
    fn let_go(&mut self, engine: &mut Engine, thread: ThreadId, index: usize) {
        let (earlier, later) = self.goals.split_at_mut(index + 1);
        earlier.iter_mut().for_each(|goal| goal.forget(thread));
        engine.set_postponed(thread, later.iter().any(|goal| goal.holds(thread)));
        if !engine.any_postponed() {
            self.waited = 0;
        }
    }

    /// Keeps `meeting` for the outcome.
    pub fn report(&mut self, meeting: Meeting) {
        let statement = |(_, op): &(ThreadId, Op)| op.statement;
        self.meetings.retain(|old| {
            old.candidate != meeting.candidate
                || !old.steps.iter().map(statement).eq(meeting.steps.iter().map(statement))
        });
        if self.meetings.len() == MAX_MEETINGS {
            self.meetings.remove(0);
        }
        self.meetings.push(meeting);
    }
}
