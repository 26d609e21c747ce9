//! New path prefixes (section III-B2, Algorithm 4).
//!
//! The paper's `split` lists every way to turn at most one new branch of each thread, and asks the
//! solver about each. Most cannot happen, so here one formula describes them all, and the solver
//! lists those that can. `f7` says that the branch at point 7 is turned, and `k7` that it is not.
//!
//! The paper takes prefixes in any order. Here the one in which threads are busiest comes first,
//! since that is where most can go wrong.
//!
//! As in the paper, a prefix settles the branches that it keeps too. So a path is missed on which one
//! of those turns only after a write that the prefix has newly led to.

use racefuzz_core::engine::ActorKey;
use racefuzz_core::symbols::Statement;
use rustc_hash::FxHashMap;

use super::encode::{due, open};
use super::path::Path;
use super::process::Solver;
use super::smt::{self, all, any};

/// How many of each thread's first branches are settled. Their other sides are left to other runs.
#[derive(Clone, Debug, Default)]
pub struct Prefix(FxHashMap<ActorKey, u32>);

impl Prefix {
    /// The prefix of a run that decides the branches at the points which are `decided`.
    pub(super) fn of(path: &Path, decided: impl Fn(usize) -> bool) -> Self {
        let mut prefix = Self::default();
        for (point, _) in path.branches().filter(|&(point, _)| decided(point)) {
            *prefix.0.entry(path.threads[path.points[point].thread]).or_default() += 1;
        }
        prefix
    }
}

/// For each side of each thread's branches, the most accesses that the thread has made after it.
#[derive(Default)]
pub(super) struct Activity(FxHashMap<(ActorKey, Statement, bool), usize>);

impl Activity {
    pub fn learn(&mut self, path: &Path) {
        let mut accesses = vec![0; path.threads.len()];
        for point in path.points.iter().rev() {
            accesses[point.thread] += usize::from(point.access().is_some());
            if let Some(branch) = point.branch() {
                let side = (path.threads[point.thread], branch.at, branch.held);
                let most = self.0.entry(side).or_default();
                *most = accesses[point.thread].max(*most);
            }
        }
    }

    /// Whether the other side of the branch at `point` is unknown, or busier.
    fn favours_turning(&self, path: &Path, point: usize) -> bool {
        let point = &path.points[point];
        let after = |held| self.0.get(&(path.threads[point.thread], point.at, held));
        point.branch().is_some_and(|it| after(!it.held).is_none_or(|n| Some(n) > after(it.held)))
    }
}

/// The combinations of one path's branches that are yet to be tried.
pub(super) struct Split {
    /// The branches of the prefix, and those after it that are within the loop bound.
    settled: Vec<usize>,
    pub turnable: Vec<usize>,
    /// For each combination so far, that it is not this one again.
    tried: Vec<String>,
}

impl Split {
    /// None if the path has no branch to turn.
    pub fn new(path: &Path, Prefix(prefix): &Prefix, loop_bound: usize) -> Option<Self> {
        let mut split = Self { settled: Vec::new(), turnable: Vec::new(), tried: Vec::new() };
        let (mut left, mut passes) = (prefix.clone(), FxHashMap::<_, usize>::default());
        for (point, branch) in path.branches() {
            let thread = path.points[point].thread;
            let passes = passes.entry((thread, branch.at)).or_default();
            *passes += 1;
            match left.get_mut(&path.threads[thread]).filter(|left| **left > 0) {
                Some(left) => {
                    *left -= 1;
                    split.settled.push(point);
                }
                None if *passes <= loop_bound => split.turnable.push(point),
                None => {}
            }
        }
        (!split.turnable.is_empty()).then_some(split)
    }

    /// Asserts that the prefix is kept, that some branch is turned, and that all else runs as far
    /// as it can. Without the last, the same paths would be reached from several prefixes.
    pub fn assert(&self, path: &Path, solver: &mut Solver) {
        for (index, point) in path.points.iter().enumerate() {
            let mut excuses = Vec::new();
            if let Some(branch) = point.branch().filter(|_| self.turnable.contains(&index)) {
                let turned = all([due(path, index), smt::outcome(branch.condition, !branch.held)]);
                solver.say(format_args!(
                    "(declare-const f{index} Bool) (declare-const k{index} Bool)"
                ));
                solver.assert(format_args!("(and (= f{index} {turned}) (xor f{index} k{index}))"));
                excuses.push(format!("f{index}"));
            }
            if let Some(own) = path.sections.iter().find(|it| it.start == index && index > 0) {
                let rivals =
                    path.sections.iter().filter(|it| it.start != index && it.excludes(own));
                excuses.extend(rivals.map(open));
            }
            solver.assert(format_args!("(=> {} (or d{index} {}))", due(path, index), any(excuses)));
        }
        solver.assert(all(self.settled.iter().map(|point| format!("d{point}"))));
        solver.assert(any(self.names()));
        solver.assert(all(&self.tried));
    }

    /// The formulas that say which of [`Self::turnable`] are turned.
    pub fn names(&self) -> Vec<String> {
        self.turnable.iter().map(|point| format!("f{point}")).collect()
    }

    /// The formulas that choose the busier side of each.
    pub fn wishes(&self, path: &Path, activity: &Activity) -> Vec<String> {
        let side = |point| if activity.favours_turning(path, point) { 'f' } else { 'k' };
        self.turnable.iter().map(|&point| format!("{}{point}", side(point))).collect()
    }

    /// Rules out the combination in which just these points are `turned`.
    pub fn rule_out(&mut self, turned: &[usize], solver: &mut Solver) {
        let otherwise = |point| match turned.contains(point) {
            true => format!("(not f{point})"),
            false => format!("f{point}"),
        };
        let another = any(self.turnable.iter().map(otherwise));
        solver.assert(&another);
        self.tried.push(another);
    }
}
