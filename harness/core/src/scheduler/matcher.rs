//! What RaceFuzzer waits for: which actors are at which steps of one candidate, and whether they
//! complete it. For a racing pair this is Algorithm 2 of the paper. A lock cycle and an atomicity
//! pattern differ only in the [links](Link) between their steps.

use rustc_hash::FxHashMap;

use super::hits::Progress;
use crate::candidate::{Candidate, Link};
use crate::engine::{ActorId, Actors, Engine, Op, Rng, Step};
use crate::symbols::StatementKey;

/// Steps of a candidate, as one bit each.
type StepSet = u128;

/// How many actors one call of [`Matcher::racing`] may try. Many actors at the same few statements
/// would otherwise make it exponential.
const SEARCH_BUDGET: u32 = 4096;

/// An actor that is postponed for a candidate.
struct Postponed {
    actor: ActorId,
    /// The steps that its pending operation could be.
    steps: StepSet,
    /// Whether it has already lost a race here.
    has_lost: bool,
}

pub(super) struct Matcher {
    pub candidate: Candidate,
    /// Who took the steps so far. Its length is the index of the next step.
    taken: Vec<Step>,
    postponed: Vec<Postponed>,
    /// How often each actor has passed the statements of each step that names an occurrence.
    arrivals: FxHashMap<(ActorId, usize), u32>,
    reached: StepSet,
    is_hit: bool,
}

impl Matcher {
    pub fn new(candidate: Candidate) -> Self {
        Self {
            candidate,
            taken: Vec::new(),
            postponed: Vec::new(),
            arrivals: FxHashMap::default(),
            reached: 0,
            is_hit: false,
        }
    }

    pub fn progress(&self) -> Progress {
        match self.reached.count_ones() as usize == self.candidate.steps.len() {
            _ if self.is_hit => Progress::Hit,
            true => Progress::Reached,
            false => Progress::Unreached,
        }
    }

    pub fn postpones_any(&self) -> bool {
        !self.postponed.is_empty()
    }

    pub fn postpones(&self, actor: ActorId) -> bool {
        self.postponed.iter().any(|postponed| postponed.actor == actor)
    }

    pub fn forget(&mut self, actor: ActorId) {
        self.postponed.retain(|postponed| postponed.actor != actor);
    }

    /// Whether `actor` must be postponed, because `op` could be one of the steps still to come.
    pub fn arrive(&mut self, engine: &Engine, (actor, op): Step) -> bool {
        let statement = op.statement.key();
        if self.begins_again(actor, statement) {
            // Its first step and a later last one would belong to different iterations.
            self.taken.clear();
        }
        let mut steps = 0;
        for (index, step) in self.candidate.steps.iter().enumerate() {
            if !step.statements.contains(&statement)
                || step.actor.is_some_and(|key| key != engine.actor(actor).lineage.key)
            {
                continue;
            }
            if let Some(occurrence) = step.occurrence {
                let arrivals = self.arrivals.entry((actor, index)).or_default();
                *arrivals += 1;
                if *arrivals != occurrence + 1 {
                    continue;
                }
            }
            self.reached |= 1 << index;
            if self.is_next_of_party(index) && self.fits(engine, &self.taken, index, actor, &op) {
                steps |= 1 << index;
            }
        }
        if steps != 0 {
            self.postponed.push(Postponed { actor, steps, has_lost: false });
        }
        steps != 0
    }

    /// Whether the actor that took the first step is back there, instead of at its next one.
    fn begins_again(&self, actor: ActorId, statement: StatementKey) -> bool {
        let steps = &self.candidate.steps;
        let next = steps[self.taken.len()..].iter().find(|step| step.party == steps[0].party);
        self.taken.first().is_some_and(|&(first, _)| first == actor)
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

    /// Whether `actor` may take step `index` by doing `op`, as far as the `earlier` steps tell.
    fn fits(
        &self,
        engine: &Engine,
        earlier: &[Step],
        index: usize,
        actor: ActorId,
        op: &Op,
    ) -> bool {
        let steps = &self.candidate.steps;
        let parties_agree = earlier.iter().zip(steps).all(|((other, _), other_step)| {
            (*other == actor) == (other_step.party == steps[index].party)
        });
        let step = |to: u8| earlier.get(usize::from(to));
        parties_agree
            && match steps[index].link {
                Link::None => true,
                Link::SameObject(to) => step(to).is_none_or(|(_, other)| op.overlaps(other)),
                Link::Conflicts(to) => step(to).is_none_or(|(_, other)| op.conflicts_with(other)),
                // These can be judged only once every earlier step has its actor.
                Link::ClosesRing(_) | Link::Encloses(_) if earlier.len() < index => true,
                Link::ClosesRing(from) => is_ring(engine, &earlier[from.into()..], (actor, *op)),
                Link::Encloses(from) => {
                    let ((_, first), between) =
                        (earlier[usize::from(from)], &earlier[usize::from(from) + 1..]);
                    [&first, op]
                        .iter()
                        .all(|local| between.iter().any(|(_, remote)| remote.overlaps(local)))
                }
            }
    }

    /// Postponed actors that are at the next step and at those adjacent to it, one for each, in
    /// order.
    pub fn racing(&self, engine: &Engine) -> Option<Actors> {
        let next = self.taken.len();
        let adjacent = self.candidate.steps[next + 1..].iter().take_while(|step| step.adjacent);
        let end = next + 1 + adjacent.count();
        let occupied = self.postponed.iter().fold(0, |steps, postponed| steps | postponed.steps);
        if (next..end).any(|index| occupied >> index & 1 == 0) {
            return None;
        }
        let mut assignment = self.taken.clone();
        let found = self.assign(engine, &mut assignment, end, &mut { SEARCH_BUDGET });
        found.then(|| assignment[next..].iter().map(|&(actor, _)| actor).collect())
    }

    /// Extends `assignment` to `end` steps with postponed actors, by backtracking.
    fn assign(
        &self,
        engine: &Engine,
        assignment: &mut Vec<Step>,
        end: usize,
        budget: &mut u32,
    ) -> bool {
        let index = assignment.len();
        if index == end {
            return true;
        }
        // Newest first: the others have failed to race with each other before.
        for postponed in self.postponed.iter().rev().filter(|s| s.steps >> index & 1 != 0) {
            let Some(left) = budget.checked_sub(1) else { return false };
            *budget = left;
            let op = engine.actor(postponed.actor).pending;
            if self.fits(engine, assignment, index, postponed.actor, &op) {
                assignment.push((postponed.actor, op));
                if self.assign(engine, assignment, end, budget) {
                    return true;
                }
                assignment.pop();
            }
        }
        false
    }

    /// Counts the steps of the `racing` actors as taken. If they were the last, gives all the steps
    /// and starts over, so that a candidate in a loop is forced again.
    pub fn advance(&mut self, engine: &Engine, racing: &[ActorId]) -> Option<Vec<Step>> {
        self.taken.extend(racing.iter().map(|&actor| (actor, engine.actor(actor).pending)));
        if self.taken.len() < self.candidate.steps.len() {
            return None;
        }
        self.is_hit = true;
        // A plain read does not race with a compare-and-swap that is about to fail.
        if let ([first, second], 2) = (self.taken.as_mut_slice(), racing.len())
            && first.1.races_with(&second.1)
        {
            for (actor, op) in [first, second] {
                *op = engine.actor(*actor).imminent();
            }
        }
        Some(std::mem::take(&mut self.taken))
    }

    /// Keeps the loser of a race postponed. If the candidate's steps are `simultaneous`, it can race
    /// with a later arrival too. If not, it has ended a sequence and cannot take part in the next.
    pub fn keep_postponed(&mut self, loser: ActorId, simultaneous: bool) {
        for postponed in self.postponed.iter_mut().filter(|postponed| postponed.actor == loser) {
            postponed.has_lost = true;
            postponed.steps &= if simultaneous { StepSet::MAX } else { 0 };
        }
    }

    /// Chooses the postponed actor whose release spoils least. There must be one. An actor that has
    /// had its race goes before one that still waits for it.
    pub fn give_up_on_one(&mut self, engine: &Engine, rng: &mut Rng) -> ActorId {
        // Releasing an actor that waits for a lock would not help anyone to run.
        let harm = |s: &Postponed| (engine.actor(s.actor).block.is_some(), !s.has_lost);
        let least = self.postponed.iter().map(harm).min();
        let choices = self.postponed.iter().filter(|postponed| Some(harm(postponed)) == least);
        let actor = rng.pick(&choices.map(|postponed| postponed.actor).collect::<Actors>());
        if self.taken.iter().any(|&(party, _)| party == actor) {
            // It walks out of a sequence that it had begun.
            self.taken.clear();
        }
        actor
    }
}

/// Whether following each request to the actor that holds its lock leads through all the `others`
/// and back to `last`.
fn is_ring(engine: &Engine, others: &[Step], last: Step) -> bool {
    let mut left = others.to_vec();
    let mut wanted = last.1.address;
    let holds = |actor: ActorId, lock| engine.actor(actor).holds(lock).is_some();
    while let Some(index) = left.iter().position(|&(actor, _)| holds(actor, wanted)) {
        wanted = left.swap_remove(index).1.address;
    }
    left.is_empty() && holds(last.0, wanted)
}
