//! One candidate's progress in one run: who stands at which step, and whether they meet.

use rustc_hash::FxHashMap;

use super::Progress;
use crate::engine::{Engine, Op, Rng, ThreadId, Threads};
use crate::plan::{Candidate, Link};
use crate::symbols::StatementKey;

/// Steps of a candidate, as one bit each.
pub(super) type StepSet = u128;

/// How many threads one search for a meeting may try. Many threads at the same few statements
/// would otherwise make it exponential.
const SEARCH_BUDGET: u32 = 4096;

/// A thread that is postponed for a candidate.
struct Standing {
    thread: ThreadId,
    /// The steps that its pending operation could be.
    steps: StepSet,
    /// Whether it has already lost a meeting here.
    lost: bool,
}

pub(super) struct Goal {
    pub candidate: Candidate,
    /// Who took the steps so far. Its length is the index of the next step.
    taken: Vec<(ThreadId, Op)>,
    standing: Vec<Standing>,
    /// How often each thread has passed the statements of each step that names an occurrence.
    passes: FxHashMap<(ThreadId, usize), u32>,
    reached: StepSet,
    met: bool,
}

impl Goal {
    pub fn new(candidate: Candidate) -> Self {
        Self {
            candidate,
            taken: Vec::new(),
            standing: Vec::new(),
            passes: FxHashMap::default(),
            reached: 0,
            met: false,
        }
    }

    pub fn progress(&self) -> Progress {
        match self.reached.count_ones() as usize == self.candidate.steps.len() {
            _ if self.met => Progress::Met,
            true => Progress::Reached,
            false => Progress::Unreached,
        }
    }

    pub fn holds_any(&self) -> bool {
        !self.standing.is_empty()
    }

    pub fn holds(&self, thread: ThreadId) -> bool {
        self.standing.iter().any(|standing| standing.thread == thread)
    }

    pub fn forget(&mut self, thread: ThreadId) {
        self.standing.retain(|standing| standing.thread != thread);
    }

    /// Makes `thread` stand here if `op` could be one of the steps still to come.
    pub fn arrive(&mut self, engine: &Engine, thread: ThreadId, op: &Op) -> bool {
        let statement = op.statement.key();
        if self.begins_again(thread, statement) {
            // Its first step and a later last one would belong to different passes.
            self.taken.clear();
        }
        let mut steps = 0;
        for (index, step) in self.candidate.steps.iter().enumerate() {
            if !step.statements.contains(&statement)
                || step.thread.is_some_and(|key| key != engine.thread(thread).lineage.key)
            {
                continue;
            }
            if let Some(occurrence) = step.occurrence {
                let passes = self.passes.entry((thread, index)).or_default();
                *passes += 1;
                if *passes != occurrence + 1 {
                    continue;
                }
            }
            self.reached |= 1 << index;
            if self.is_next_of_party(index) && self.fits(engine, &self.taken, index, thread, op) {
                steps |= 1 << index;
            }
        }
        if steps != 0 {
            self.standing.push(Standing { thread, steps, lost: false });
        }
        steps != 0
    }

    /// Whether the thread that took the first step is back there, instead of at its next one.
    fn begins_again(&self, thread: ThreadId, statement: StatementKey) -> bool {
        let steps = &self.candidate.steps;
        let next = steps[self.taken.len()..].iter().find(|step| step.party == steps[0].party);
        self.taken.first().is_some_and(|&(first, _)| first == thread)
            && steps[0].occurrence.is_none()
            && steps[0].statements.contains(&statement)
            && next.is_some_and(|next| !next.statements.contains(&statement))
    }

    /// Whether step `index` is still to come, and its party has no other step to take first.
    fn is_next_of_party(&self, index: usize) -> bool {
        let steps = &self.candidate.steps;
        let before = steps.get(self.taken.len()..index);
        before.is_some_and(|before| before.iter().all(|step| step.party != steps[index].party))
    }

    /// Whether `thread` may take step `index` by doing `op`, as far as the `earlier` steps tell.
    fn fits(
        &self,
        engine: &Engine,
        earlier: &[(ThreadId, Op)],
        index: usize,
        thread: ThreadId,
        op: &Op,
    ) -> bool {
        let steps = &self.candidate.steps;
        let parties_agree = earlier.iter().zip(steps).all(|((other, _), other_step)| {
            (*other == thread) == (other_step.party == steps[index].party)
        });
        let step = |to: u8| earlier.get(usize::from(to));
        parties_agree
            && match steps[index].link {
                Link::None => true,
                Link::SameObject(to) => step(to).is_none_or(|(_, other)| op.overlaps(other)),
                Link::Conflicts(to) => step(to).is_none_or(|(_, other)| op.conflicts_with(other)),
                // These can be judged only once every earlier step has its thread.
                Link::ClosesRing(_) | Link::Encloses(_) if earlier.len() < index => true,
                Link::ClosesRing(from) => is_ring(engine, &earlier[from.into()..], (thread, *op)),
                Link::Encloses(from) => {
                    let ((_, first), between) =
                        (earlier[usize::from(from)], &earlier[usize::from(from) + 1..]);
                    [&first, op]
                        .iter()
                        .all(|local| between.iter().any(|(_, remote)| remote.overlaps(local)))
                }
            }
    }

    /// Threads that stand at the next step and at those adjacent to it, one for each, in order.
    pub fn meeting(&self, engine: &Engine) -> Option<Threads> {
        let next = self.taken.len();
        let adjacent = self.candidate.steps[next + 1..].iter().take_while(|step| step.adjacent);
        let end = next + 1 + adjacent.count();
        let manned = self.standing.iter().fold(0, |steps, standing| steps | standing.steps);
        if (next..end).any(|index| manned >> index & 1 == 0) {
            return None;
        }
        let mut cast = self.taken.clone();
        let found = self.cast(engine, &mut cast, end, &mut { SEARCH_BUDGET });
        found.then(|| cast[next..].iter().map(|&(thread, _)| thread).collect())
    }

    /// Extends `cast` to `end` steps with standing threads, by backtracking.
    fn cast(
        &self,
        engine: &Engine,
        cast: &mut Vec<(ThreadId, Op)>,
        end: usize,
        budget: &mut u32,
    ) -> bool {
        let index = cast.len();
        if index == end {
            return true;
        }
        // Newest first: the others have failed to meet each other before.
        for standing in self.standing.iter().rev().filter(|s| s.steps >> index & 1 != 0) {
            let Some(left) = budget.checked_sub(1) else { return false };
            *budget = left;
            let op = engine.thread(standing.thread).pending;
            if self.fits(engine, cast, index, standing.thread, &op) {
                cast.push((standing.thread, op));
                if self.cast(engine, cast, end, budget) {
                    return true;
                }
                cast.pop();
            }
        }
        false
    }

    /// Counts the steps of a meeting as taken. If they were the last, gives all the steps and
    /// starts over, so that a candidate in a loop is forced again.
    pub fn take(&mut self, engine: &Engine, met: &[ThreadId]) -> Option<Vec<(ThreadId, Op)>> {
        self.taken.extend(met.iter().map(|&thread| (thread, engine.thread(thread).pending)));
        let complete = self.taken.len() == self.candidate.steps.len();
        self.met |= complete;
        complete.then(|| std::mem::take(&mut self.taken))
    }

    /// Keeps the loser of a meeting standing. It can meet others again at the steps of `keep`.
    pub fn linger(&mut self, loser: ThreadId, keep: StepSet) {
        for standing in self.standing.iter_mut().filter(|standing| standing.thread == loser) {
            standing.lost = true;
            standing.steps &= keep;
        }
    }

    /// Chooses the standing thread whose release spoils least. There must be one.
    pub fn give_up_one(&mut self, engine: &Engine, rng: &mut Rng) -> ThreadId {
        // Releasing a thread that waits for a lock would not help anyone to run.
        let harm = |s: &Standing| (engine.thread(s.thread).block.is_some(), !s.lost);
        let least = self.standing.iter().map(harm).min();
        let choices = self.standing.iter().filter(|standing| Some(harm(standing)) == least);
        let thread = rng.pick(&choices.map(|standing| standing.thread).collect::<Threads>());
        if self.taken.iter().any(|&(party, _)| party == thread) {
            // It walks out of a sequence that it had begun.
            self.taken.clear();
        }
        thread
    }
}

/// Whether following each request to the thread that holds its lock leads through all the `others`
/// and back to `last`.
fn is_ring(engine: &Engine, others: &[(ThreadId, Op)], last: (ThreadId, Op)) -> bool {
    let mut left = others.to_vec();
    let mut wanted = last.1.address;
    let holds = |thread: ThreadId, lock| engine.thread(thread).holds(lock).is_some();
    while let Some(index) = left.iter().position(|&(thread, _)| holds(thread, wanted)) {
        wanted = left.swap_remove(index).1.address;
    }
    left.is_empty() && holds(last.0, wanted)
}
