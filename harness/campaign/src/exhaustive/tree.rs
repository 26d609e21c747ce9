//! The schedules that have been explored, as far as some that branch off them have not.
//!
//! Each run adds a *branch*: its choices after the one at which it left an earlier run. At a choice
//! among threads the others are tried one after another, each with those before it asleep. Any
//! number of choices can be worked on at once, since the result of partial-order reduction depends
//! on the order among siblings alone. The deepest come first, which keeps the tree small.

use std::collections::{BTreeMap, BinaryHeap};

use racefuzz_core::engine::{ActorId, Actors};
use racefuzz_core::footprint::{Access, Footprint, UNSEEN};
use racefuzz_core::scheduler::{
    BacktrackPoint, BacktrackSet, ChoicePoint, Deviation, Options, SleepEntry,
};
use rustc_hash::FxHashMap;

type BranchId = u64;

/// A choice, in the branch that first made it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    choice: u32,
    branch: BranchId,
}

/// Where a run that has been handed out leaves the tree. The first leaves it nowhere.
#[derive(Clone, Copy)]
pub struct Offshoot(Option<Node>);

/// A run has not come to its last detour in the way that an earlier one did.
pub struct Strayed;

struct Branch {
    parent: Option<Node>,
    /// The detours of its run.
    detours: Vec<Deviation>,
    /// Its run's choices from the parent's on.
    choices: Vec<ChoicePoint>,
    /// Each with the first choice at which it is awake.
    sleepers: Vec<(SleepEntry, u32)>,
    /// A run pre-empts only at detours, so this holds at all of the branch's own choices.
    preemptions: u32,
    forks: BTreeMap<u32, Fork>,
    /// Its children, and its choices that are ready or have a run out.
    users: u32,
}

/// What has been and will be tried at one choice.
#[derive(Default)]
struct Fork {
    /// The threads to try, in order, the first run's first.
    threads: Actors,
    /// How many options have been handed out, the first run's included.
    tried: u64,
    /// Those of the threads whose moves are known, and can be put to sleep.
    sleepers: Vec<SleepEntry>,
    /// Whether it is ready or has a run out.
    is_active: bool,
}

impl Branch {
    /// The choices from number `choice` on.
    fn from(&self, choice: u32) -> &[ChoicePoint] {
        &self.choices[(choice - self.parent.map_or(0, |node| node.choice)) as usize..]
    }

    fn sleepers_at(&self, choice: u32) -> impl Iterator<Item = &SleepEntry> {
        self.sleepers.iter().filter(move |(_, awake)| *awake > choice).map(|(sleeper, _)| sleeper)
    }
}

pub struct Tree {
    /// The most pre-emptions in a run.
    pub bound: Option<u32>,
    /// Whether that has kept any schedule out.
    pub is_pruned: bool,
    branches: FxHashMap<BranchId, Branch>,
    next_id: BranchId,
    ready: BinaryHeap<Node>,
    has_begun: bool,
    /// How many runs have been handed out and have not come back.
    out: usize,
}

impl Tree {
    pub fn new(bound: Option<u32>) -> Self {
        let (branches, ready) = Default::default();
        Self { bound, is_pruned: false, branches, next_id: 0, ready, has_begun: false, out: 0 }
    }

    pub fn is_exhausted(&self) -> bool {
        self.has_begun && self.ready.is_empty() && self.out == 0
    }

    /// About how many bytes it holds.
    pub fn footprint(&self) -> usize {
        self.branches.values().map(|branch| size_of_val(&branch.choices[..])).sum()
    }

    fn branch(&mut self, id: BranchId) -> &mut Branch {
        self.branches.get_mut(&id).expect("a branch stays while it has users")
    }

    /// The detours and the sleepers of another run. None until those that are out have come back.
    pub fn next(&mut self) -> Option<(Vec<Deviation>, Vec<SleepEntry>, Offshoot)> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.out += 1;
            return Some((Vec::new(), Vec::new(), Offshoot(None)));
        }
        let node @ Node { choice, branch } = self.ready.pop()?;
        self.out += 1;
        let branch = self.branch(branch);
        let earlier = branch.detours.iter().copied().take_while(|detour| detour.choice < choice);
        let mut detours: Vec<_> = earlier.collect();
        let mut sleepers: Vec<_> = branch.sleepers_at(choice).cloned().collect();
        let values = match branch.from(choice)[0].options {
            Options::Values(count) => Some(count),
            Options::Actors(_) => None,
        };
        let fork = branch.forks.get_mut(&choice).expect("only a fork is ready");
        let index = fork.tried;
        fork.tried += 1;
        let option = if values.is_some() { index } else { fork.threads[index as usize].0.into() };
        detours.push(Deviation { choice, option });
        sleepers.extend(fork.sleepers.iter().cloned());
        // Values do not put each other to sleep, so the next need not wait for this one.
        if values.is_some_and(|count| fork.tried < count) {
            branch.users += 1;
            self.ready.push(node);
        }
        Some((detours, sleepers, Offshoot(Some(node))))
    }

    /// Takes in a run that [`Self::next`] has given with these `sleepers`.
    pub fn grow(
        &mut self,
        offshoot @ Offshoot(parent): Offshoot,
        sleepers: Vec<SleepEntry>,
        chart: BacktrackSet,
    ) -> Result<(), Strayed> {
        let attached = parent.map_or(Ok(0), |node| self.attach(node, &chart.choices));
        if let Ok(preemptions) = attached {
            let id = self.next_id;
            self.next_id += 1;
            let BacktrackSet {
                deviations: detours, choices, awakenings, points: reversals, ..
            } = chart;
            let first = parent.map_or(0, |node| node.choice);
            let numbered = (first..).zip(&choices).skip(parent.is_some().into());
            let values = numbered.filter(|(_, it)| matches!(it.options, Options::Values(_)));
            let values: Vec<_> = values.map(|(choice, _)| Node { choice, branch: id }).collect();
            let sleepers = sleepers.into_iter().zip(awakenings).collect();
            let forks = BTreeMap::new();
            let branch =
                Branch { parent, detours, choices, sleepers, preemptions, forks, users: 1 };
            self.branches.insert(id, branch);
            for node in values {
                self.branch(id).forks.insert(node.choice, Fork { tried: 1, ..Fork::default() });
                self.activate(node);
            }
            // From the last, so that the way up the tree is made once.
            reversals.iter().rfold(id, |branch, reversal| self.reverse(branch, reversal));
            self.release(id);
        }
        self.give_up(offshoot);
        attached.map(drop)
    }

    /// Goes on without anything that may branch off a run that [`Self::next`] has given.
    pub fn give_up(&mut self, Offshoot(parent): Offshoot) {
        self.out -= 1;
        let Some(node) = parent else { return };
        let fork = self.branch(node.branch).forks.get_mut(&node.choice).expect("it has a run out");
        fork.is_active = false;
        if fork.tried < fork.threads.len() as u64 {
            self.activate(node);
        }
        self.release(node.branch);
    }

    /// Makes a run with these `choices` a child of `node`, and gives its pre-emptions.
    fn attach(&mut self, node: Node, choices: &[ChoicePoint]) -> Result<u32, Strayed> {
        let is_bounded = self.bound.is_some();
        let branch = self.branch(node.branch);
        let (known, made) = (&branch.from(node.choice)[0], choices.first().ok_or(Strayed)?);
        let preempts = match (&known.options, &made.options) {
            _ if known.schedule != made.schedule => return Err(Strayed),
            (Options::Values(known), Options::Values(made)) if known == made => false,
            (Options::Actors(_), Options::Actors(crossing)) => {
                let fork = branch.forks.get_mut(&node.choice).expect("it has a run out");
                if crossing.actors[0] != fork.threads[fork.tried as usize - 1] {
                    return Err(Strayed);
                }
                fork.sleepers.extend(sleeper(choices, is_bounded));
                crossing.is_mid_slice
            }
            _ => return Err(Strayed),
        };
        branch.users += 1;
        Ok(branch.preemptions + u32::from(preempts))
    }

    /// Sees to it that `reversal` is tried. Its choice is in branch `id` or above; this says where.
    fn reverse(&mut self, mut id: BranchId, reversal: &BacktrackPoint) -> BranchId {
        let BacktrackPoint { choice, initials } = reversal;
        while let Some(parent) = self.branch(id).parent.filter(|node| *choice <= node.choice) {
            id = parent.branch;
        }
        let bound = self.bound;
        let branch = self.branch(id);
        let choices = branch.from(*choice);
        let Options::Actors(crossing) = &choices[0].options else { return id };
        let tried = branch.forks.get(choice).map_or(&crossing.actors[..1], |fork| &fork.threads);
        let is_covered = |thread: &ActorId| {
            tried.contains(thread) || branch.sleepers_at(*choice).any(|it| it.actor == *thread)
        };
        let wanted: Actors = match initials.first() {
            Some(_) if initials.iter().any(is_covered) => return id,
            Some(&first) => Actors::from_slice(&[first]),
            None => crossing.actors.iter().copied().filter(|it| !is_covered(it)).collect(),
        };
        if wanted.is_empty() {
            return id;
        }
        if crossing.is_mid_slice && bound.is_some_and(|bound| branch.preemptions >= bound) {
            self.is_pruned = true;
            return id;
        }
        if !branch.forks.contains_key(choice) {
            // To go on with the running thread is free, so its one step can be moved ahead of others.
            let sleepers = sleeper(choices, bound.is_some() && !crossing.is_mid_slice);
            let (threads, sleepers) = (crossing.actors[..1].into(), sleepers.into_iter().collect());
            branch.forks.insert(*choice, Fork { threads, tried: 1, sleepers, is_active: false });
        }
        branch.forks.entry(*choice).or_default().threads.extend(wanted);
        self.activate(Node { choice: *choice, branch: id });
        id
    }

    fn activate(&mut self, node: Node) {
        let branch = self.branch(node.branch);
        let fork = branch.forks.entry(node.choice).or_default();
        if !std::mem::replace(&mut fork.is_active, true) {
            branch.users += 1;
            self.ready.push(node);
        }
    }

    fn release(&mut self, id: BranchId) {
        let mut next = Some(id);
        while let Some(id) = next.take() {
            self.branch(id).users -= 1;
            if self.branch(id).users == 0 {
                next = self.branches.remove(&id).and_then(|it| it.parent).map(|node| node.branch);
            }
        }
    }
}

/// The move that begins with the first of `choices`: one step, or else the whole turn. None if it
/// has a choice of values in it, and so may touch other things another time.
fn sleeper(choices: &[ChoicePoint], is_whole_turn: bool) -> Option<SleepEntry> {
    let Options::Actors(first) = &choices.first()?.options else { return None };
    let mut footprint = Footprint::default();
    for (index, choice) in choices.iter().enumerate() {
        let Options::Actors(crossing) = &choice.options else { return None };
        if index > 0 && !(is_whole_turn && crossing.is_mid_slice) {
            break;
        }
        for &touch in crossing.footprint.accesses() {
            footprint.add(match first.first_unnamed {
                Some(start) if (start..UNSEEN).contains(&touch.start) => {
                    Access { start, length: UNSEEN - start, ..touch }
                }
                _ => touch,
            });
        }
    }
    Some(SleepEntry { actor: first.actors[0], footprint })
}
