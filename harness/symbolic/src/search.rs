//! The paper's search for a counterexample (Algorithms 3 and 5).
//!
//! Each new path is put to the solver: can a unit of work be broken into, can a lock cycle close,
//! and which other paths begin like it? Every answer is a plan, and only its run shows anything.
//!
//! No verdict rests on this search, so it may leave out a path that is too long or a question
//! that is too hard.

use std::collections::{BTreeSet, VecDeque};
use std::panic::resume_unwind;
use std::time::Instant;

use racefuzz_core::plan::{Pinned, Plan, Policy};
use racefuzz_core::run::{Input, Outcome};
use racefuzz_core::symbols::{Statement, Symbols};
use rustc_hash::FxHashSet;

use crate::goals::{self, Goal};
use crate::path::Path;
use crate::prefixes::{Activity, Prefix, Split};
use crate::process::{Setup, SolverError};
use crate::solver::Solver;
use crate::terms::find_inputs;
use crate::{encode, schedule};

/// How many solvers work at once. The number is fixed, so that results repeat: a solver's
/// answers depend on what it has been asked before.
const SOLVERS: usize = 4;

/// The most answers for one path's goals, and the most new prefixes that it gets in one round.
const MAX_ATTEMPTS: usize = 4;
const PREFIXES_PER_ROUND: usize = 16;

/// The most paths on the work list.
const MAX_WORK_ITEMS: usize = 1024;

/// The effort for one question, in Z3's own units, which do not depend on the machine's speed.
const EFFORT: u32 = 2_000_000;

/// After this many questions without an answer, no more are asked.
const MAX_UNANSWERED: usize = 4;

/// A run that the solver proposes, with the branches that it is meant to settle.
pub type Proposal = (Plan, Prefix);

/// The paper's work list.
pub struct SmtSearch {
    /// The statements whose order a saved failure forces.
    pub suspects: BTreeSet<Statement>,
    unanswered: usize,
    solvers: Vec<Solver>,
    loop_bound: usize,
    paths: FxHashSet<u64>,
    activity: Activity,
    work_list: VecDeque<WorkItem>,
    proposals: VecDeque<Proposal>,
}

/// What is still to be asked about one path.
struct WorkItem {
    plan: Plan,
    path: Path,
    /// The atomicity violations and the deadlocks, as one list each. Neither list is empty.
    goals: Vec<Vec<Goal>>,
    split: Option<Split>,
    /// The answers so far: runs that should fail, and runs that lead to new paths.
    to_bugs: Vec<Proposal>,
    to_new_paths: Vec<Proposal>,
}

impl SmtSearch {
    /// A search that knows no path yet. Solvers are started when they are needed.
    pub fn new(setup: &Setup, deadline: Option<Instant>) -> Self {
        Self {
            suspects: BTreeSet::new(),
            unanswered: 0,
            solvers: (0..SOLVERS).map(|_| Solver::new(setup, deadline)).collect(),
            loop_bound: setup.unroll_bound as usize,
            paths: FxHashSet::default(),
            activity: Activity::default(),
            work_list: VecDeque::new(),
            proposals: VecDeque::new(),
        }
    }

    /// Whether the search knows no path.
    pub fn is_blank(&self) -> bool {
        self.paths.is_empty()
    }

    /// Takes in an observed run, and the prefix that it was proposed with.
    pub fn learn(
        &mut self,
        plan: &Plan,
        prefix: &Prefix,
        outcome: &Outcome,
        symbols: &dyn Symbols,
    ) {
        let Some(path) = Path::of(outcome, symbols) else { return };
        if !self.paths.insert(path.signature()) || !encode::is_affordable(&path) {
            return;
        }
        self.activity.learn(&path);
        let mut goals = vec![goals::violations(&path, &self.suspects), goals::deadlocks(&path)];
        goals.retain(|goals| !goals.is_empty());
        let split = Split::new(&path, prefix, self.loop_bound);
        if (split.is_some() || !goals.is_empty()) && self.work_list.len() < MAX_WORK_ITEMS {
            // The run's finite inputs must stay as they are, whatever chose them.
            let inputs = outcome.annotated.inputs.iter().map(Input::pinned);
            let inputs = inputs.chain([Pinned::PLAINEST]).collect();
            let plan =
                Plan { inputs, ..Plan::undirected(plan.random, Policy::RANDOM, plan.config) };
            let (to_bugs, to_new_paths) = (Vec::new(), Vec::new());
            self.work_list.push_back(WorkItem { plan, path, goals, split, to_bugs, to_new_paths });
        }
    }

    /// The next run to observe. There may be more once earlier ones have been taken in.
    pub fn propose(&mut self) -> Option<Proposal> {
        while self.proposals.is_empty()
            && !self.work_list.is_empty()
            && self.unanswered < MAX_UNANSWERED
        {
            self.solve_round();
        }
        self.proposals.pop_front()
    }

    fn solve_round(&mut self) {
        let mut round: Vec<_> = self.work_list.drain(..self.work_list.len().min(SOLVERS)).collect();
        let activity = &self.activity;
        std::thread::scope(|scope| {
            let start =
                |(item, solver)| scope.spawn(move || WorkItem::solve(item, solver, activity));
            let threads: Vec<_> = round.iter_mut().zip(&mut self.solvers).map(start).collect();
            for thread in threads {
                self.unanswered += thread.join().unwrap_or_else(|it| resume_unwind(it));
            }
        });
        self.proposals.extend(round.iter_mut().flat_map(|it| it.to_bugs.drain(..)));
        self.proposals.extend(round.iter_mut().flat_map(|it| it.to_new_paths.drain(..)));
        self.work_list.extend(round.into_iter().filter(|it| it.split.is_some()));
    }
}

impl WorkItem {
    /// Asks the questions that are due, and says how many had no answer.
    fn solve(&mut self, smt: &mut Solver, activity: &Activity) -> usize {
        smt.free_formulas();
        smt.set_option(":rlimit", EFFORT);
        smt.scoped(|smt| {
            encode::encode(smt, &self.path);
            let mut unanswered = 0;
            for goals in std::mem::take(&mut self.goals) {
                unanswered += usize::from(smt.scoped(|smt| self.solve_goals(smt, &goals)).is_err());
            }
            unanswered + usize::from(self.solve_prefixes(smt, activity).is_err())
        })
    }

    /// Finds runs that reach some of `goals`, each run other goals than the runs before.
    fn solve_goals(&mut self, smt: &mut Solver, goals: &[Goal]) -> Result<(), SolverError> {
        let names: Vec<_> = (0..goals.len()).map(|index| smt.symbol('g', index)).collect();
        for (&name, goal) in names.iter().zip(goals) {
            smt.define(name, smt.bool_sort(), goal.formula(smt, &self.path));
        }
        smt.assert(smt.any(names.iter().copied()));
        for _ in 0..MAX_ATTEMPTS {
            let Some(inputs) = find_inputs(smt, &self.path.variables, &[])? else { break };
            let (orders, met) = (self.orders(smt)?, smt.values(&names)?);
            // If the run takes a new path in place of failing, none of its branches is settled.
            self.to_bugs.push((self.plan(inputs, &orders, &[]), Prefix::default()));
            for (&name, _) in names.iter().zip(met).filter(|(_, met)| *met == 1) {
                smt.assert(smt.not(name));
            }
        }
        Ok(())
    }

    /// Finds runs that begin like this path and then leave it.
    fn solve_prefixes(&mut self, smt: &mut Solver, activity: &Activity) -> Result<(), SolverError> {
        let Some(mut split) = self.split.take() else { return Ok(()) };
        split.assert(smt, &self.path);
        let busier = split.busier_sides(smt, &self.path, activity);
        let Some(mut busiest) = smt.relax(&[], busier)? else { return Ok(()) };
        for _ in 0..PREFIXES_PER_ROUND {
            // Only the first answer of a round is held to the busier sides.
            let found = find_inputs(smt, &self.path.variables, &std::mem::take(&mut busiest))?;
            let Some(inputs) = found else { return Ok(()) };
            let (orders, values) = (self.orders(smt)?, smt.values(&split.negations(smt))?);
            let negated = split.negatable.iter().zip(values).filter(|(_, value)| *value == 1);
            let negated: Vec<_> = negated.map(|(&point, _)| point).collect();
            let prefix = Prefix::of(&self.path, |it| orders[it] < 0 || negated.contains(&it));
            self.to_new_paths.push((self.plan(inputs, &orders, &negated), prefix));
            split.rule_out(smt, negated);
        }
        self.split = Some(split);
        Ok(())
    }

    fn orders(&self, smt: &mut Solver) -> Result<Vec<i128>, SolverError> {
        smt.values(&Vec::from_iter((0..self.path.points.len()).map(|it| encode::order(smt, it))))
    }

    /// The path's own plan, with other inputs and another schedule.
    fn plan(&self, mut inputs: Vec<Pinned>, orders: &[i128], negated: &[usize]) -> Plan {
        let is_other = |old: &&Pinned| self.path.variables.iter().all(|it| it.key != old.name);
        inputs.extend(self.plan.inputs.iter().filter(is_other));
        let policy = Policy::Replay(Box::new(schedule::from_orders(&self.path, orders, negated)));
        Plan { inputs, policy, ..self.plan.clone() }
    }
}
