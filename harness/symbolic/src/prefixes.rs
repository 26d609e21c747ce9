//! New path prefixes (section III-B2, Algorithm 4).
//!
//! The paper's `split` lists every way to negate at most one new branch of each actor, and asks the
//! solver about each. Most cannot happen, so here one formula describes them all, and the solver
//! lists those that can. `f7` says that the branch at point 7 is negated, and `k7` that it is not.
//!
//! The paper takes prefixes in any order. Here the prefix in which actors are busiest comes first,
//! since that is where most can go wrong.
//!
//! As in the paper, a prefix settles the branches that it keeps too. So a path is missed on which a
//! kept branch goes the other way only after a write that the new prefix leads to.

use easy_smt::SExpr;
use racefuzz_core::engine::ActorKey;
use racefuzz_core::symbols::Statement;
use rustc_hash::FxHashMap;

use crate::encode::{done, open, reached};
use crate::path::Path;
use crate::solver::Solver;
use crate::terms::outcome;

/// How many of each actor's first branches are settled. Their other sides are left to other runs.
#[derive(Clone, Debug, Default)]
pub struct Prefix(FxHashMap<ActorKey, u32>);

impl Prefix {
    /// The prefix of a run that decides the branches at the points which are `decided`.
    pub(super) fn of(path: &Path, decided: impl Fn(usize) -> bool) -> Self {
        let mut prefix = Self::default();
        for (point, _) in path.branches().filter(|&(point, _)| decided(point)) {
            *prefix.0.entry(path.actors[path.points[point].actor]).or_default() += 1;
        }
        prefix
    }
}

/// For each side of each actor's branches, the most accesses that the actor has made after it.
#[derive(Default)]
pub struct Activity(FxHashMap<(ActorKey, Statement, bool), usize>);

impl Activity {
    pub fn learn(&mut self, path: &Path) {
        let mut accesses = vec![0; path.actors.len()];
        for point in path.points.iter().rev() {
            accesses[point.actor] += usize::from(point.access().is_some());
            if let Some(branch) = point.branch() {
                let side = (path.actors[point.actor], branch.at, branch.held);
                let most = self.0.entry(side).or_default();
                *most = accesses[point.actor].max(*most);
            }
        }
    }

    /// Whether the other side of the branch at `point` is unknown, or busier.
    fn favours_negating(&self, path: &Path, point: usize) -> bool {
        let point = &path.points[point];
        let after = |held| self.0.get(&(path.actors[point.actor], point.at, held));
        point.branch().is_some_and(|it| after(!it.held).is_none_or(|n| Some(n) > after(it.held)))
    }
}

/// The combinations of one path's branches that are yet to be tried.
pub struct Split {
    /// The branches of the prefix, and those after it that are within the loop bound.
    settled: Vec<usize>,
    pub negatable: Vec<usize>,
    /// For each combination so far, the branches that it negates.
    tried: Vec<Vec<usize>>,
}

impl Split {
    /// None if the path has no branch to negate.
    pub fn new(path: &Path, Prefix(prefix): &Prefix, loop_bound: usize) -> Option<Self> {
        let mut split = Self { settled: Vec::new(), negatable: Vec::new(), tried: Vec::new() };
        let (mut left, mut visits) = (prefix.clone(), FxHashMap::<_, usize>::default());
        for (point, branch) in path.branches() {
            let actor = path.points[point].actor;
            let visits = visits.entry((actor, branch.at)).or_default();
            *visits += 1;
            match left.get_mut(&path.actors[actor]).filter(|left| **left > 0) {
                Some(left) => {
                    *left -= 1;
                    split.settled.push(point);
                }
                None if *visits <= loop_bound => split.negatable.push(point),
                None => {}
            }
        }
        (!split.negatable.is_empty()).then_some(split)
    }

    /// Asserts that the prefix is kept, that some branch is negated, and that all else runs as far
    /// as it can. Without the last, the same paths would be reached from several prefixes.
    pub fn assert(&self, smt: &mut Solver, path: &Path) {
        for (index, point) in path.points.iter().enumerate() {
            // The reasons for which a point that is reached may stay undone.
            let mut obstacles = Vec::new();
            let is_reached = reached(smt, path, index);
            if let Some(branch) = point.branch().filter(|_| self.negatable.contains(&index)) {
                let (negated, kept) = (smt.symbol('f', index), smt.symbol('k', index));
                let differs = smt.all([is_reached, outcome(smt, branch.condition, !branch.held)]);
                smt.declare(negated, smt.bool_sort());
                smt.declare(kept, smt.bool_sort());
                smt.assert(smt.and(smt.eq(negated, differs), smt.xor(negated, kept)));
                obstacles.push(negated);
            }
            if let Some(own) = path.sections.iter().find(|it| it.start == index && index > 0) {
                let others = path.sections.iter().filter(|it| it.start != index);
                let blockers = others.filter(|it| it.hold.excludes(own.hold));
                obstacles.extend(blockers.map(|section| open(smt, section)));
            }
            smt.assert(smt.imp(is_reached, smt.or(done(smt, index), smt.any(obstacles))));
        }
        smt.assert(smt.all(self.settled.iter().map(|&point| done(smt, point))));
        smt.assert(smt.any(self.negations(smt)));
        smt.assert(smt.all(self.tried.iter().map(|tried| self.other_than(smt, tried))));
    }

    /// The constants that say which of [`Self::negatable`] are negated.
    pub fn negations(&self, smt: &Solver) -> Vec<SExpr> {
        self.negatable.iter().map(|point| smt.symbol('f', point)).collect()
    }

    /// The assumptions that choose the busier side of each branch.
    pub fn busier_sides(&self, smt: &Solver, path: &Path, activity: &Activity) -> Vec<SExpr> {
        let side = |point| if activity.favours_negating(path, point) { 'f' } else { 'k' };
        self.negatable.iter().map(|&point| smt.symbol(side(point), point)).collect()
    }

    /// Rules out the combination in which just the branches at these points are `negated`.
    pub fn rule_out(&mut self, smt: &mut Solver, negated: Vec<usize>) {
        smt.assert(self.other_than(smt, &negated));
        self.tried.push(negated);
    }

    fn other_than(&self, smt: &Solver, negated: &[usize]) -> SExpr {
        let differs = |(point, is)| if negated.contains(point) { smt.not(is) } else { is };
        smt.any(self.negatable.iter().zip(self.negations(smt)).map(differs))
    }
}
