//! The paper's search for a counterexample (Algorithms 3 and 5).
//!
//! Each new path is put to the solver: can a unit of work be broken into, can a lock cycle close,
//! and which other paths begin like it? Every answer is a plan, and only its run shows anything.
//!
//! No verdict rests on this, so it may leave out a path that is too long or a question that is too
//! hard.

use std::collections::{BTreeSet, VecDeque};
use std::panic::resume_unwind;
use std::time::Instant;

use racefuzz_core::plan::{Pinned, Plan, Policy};
use racefuzz_core::run::{Input, Outcome};
use racefuzz_core::symbols::{Statement, Symbols};
use rustc_hash::FxHashSet;

use super::path::Path;
use super::prefixes::{Activity, Prefix, Split};
use super::process::{Setup, Solver, SolverError};
use super::{atomicity, cycles, encode, schedule, smt};

/// How many solvers work at once. It is fixed, since what one has been asked sways its answers.
const SOLVERS: usize = 4;

/// The most answers for one path's goals, and the most new prefixes before other paths get a turn.
const MAX_ATTEMPTS: usize = 4;
const PREFIXES_PER_TURN: usize = 16;

/// The most paths that wait their turn.
const MAX_INQUIRIES: usize = 1024;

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
    inquiries: VecDeque<Inquiry>,
    proposals: VecDeque<Proposal>,
}

/// What is still to be asked about one path.
struct Inquiry {
    plan: Plan,
    path: Path,
    /// The conditions for an intrusion, and those for a deadlock, where there are any.
    goals: Vec<Vec<String>>,
    split: Option<Split>,
    /// The answers so far: those that should fail, and those that lead to new paths.
    attacks: Vec<Proposal>,
    sequels: Vec<Proposal>,
}

impl SmtSearch {
    /// One that knows no path yet. Solvers are started when they are needed.
    pub fn new(setup: &Setup, deadline: Option<Instant>) -> Self {
        Self {
            suspects: BTreeSet::new(),
            unanswered: 0,
            solvers: (0..SOLVERS).map(|_| Solver::new(setup, deadline)).collect(),
            loop_bound: setup.unroll_bound as usize,
            paths: FxHashSet::default(),
            activity: Activity::default(),
            inquiries: VecDeque::new(),
            proposals: VecDeque::new(),
        }
    }

    /// Whether it knows no path.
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
        let mut goals = vec![atomicity::goals(&path, &self.suspects), cycles::goals(&path)];
        goals.retain(|goals| !goals.is_empty());
        let split = Split::new(&path, prefix, self.loop_bound);
        if (split.is_some() || !goals.is_empty()) && self.inquiries.len() < MAX_INQUIRIES {
            // Its finite inputs must stay as they are, whatever chose them.
            let inputs = outcome.annotated.inputs.iter().map(Input::pinned);
            let inputs = inputs.chain([Pinned::PLAINEST]).collect();
            let plan =
                Plan { inputs, ..Plan::undirected(plan.random, Policy::RANDOM, plan.config) };
            let (attacks, sequels) = (Vec::new(), Vec::new());
            self.inquiries.push_back(Inquiry { plan, path, goals, split, attacks, sequels });
        }
    }

    /// The next run to observe. There may be more once earlier ones have been taken in.
    pub fn propose(&mut self) -> Option<Proposal> {
        while self.proposals.is_empty()
            && !self.inquiries.is_empty()
            && self.unanswered < MAX_UNANSWERED
        {
            self.inquire();
        }
        self.proposals.pop_front()
    }

    fn inquire(&mut self) {
        let mut round: Vec<_> = self.inquiries.drain(..self.inquiries.len().min(SOLVERS)).collect();
        let activity = &self.activity;
        std::thread::scope(|scope| {
            let start =
                |(inquiry, solver)| scope.spawn(move || Inquiry::put(inquiry, solver, activity));
            let threads: Vec<_> = round.iter_mut().zip(&mut self.solvers).map(start).collect();
            for thread in threads {
                self.unanswered += thread.join().unwrap_or_else(|it| resume_unwind(it));
            }
        });
        self.proposals.extend(round.iter_mut().flat_map(|it| it.attacks.drain(..)));
        self.proposals.extend(round.iter_mut().flat_map(|it| it.sequels.drain(..)));
        self.inquiries.extend(round.into_iter().filter(|it| it.split.is_some()));
    }
}

impl Inquiry {
    /// Asks what is due, and says how many questions had no answer.
    fn put(&mut self, solver: &mut Solver, activity: &Activity) -> usize {
        solver.say(format_args!("(set-option :rlimit {EFFORT}) (push)"));
        encode::encode(&self.path, solver);
        let mut unanswered = 0;
        for goals in std::mem::take(&mut self.goals) {
            solver.say("(push)");
            unanswered += usize::from(self.pursue(&goals, solver).is_err());
            solver.say("(pop)");
        }
        unanswered += usize::from(self.branch_out(solver, activity).is_err());
        solver.say("(pop)");
        unanswered
    }

    fn pursue(&mut self, goals: &[String], solver: &mut Solver) -> Result<(), SolverError> {
        let names: Vec<_> = (0..goals.len()).map(|index| format!("g{index}")).collect();
        for (name, goal) in names.iter().zip(goals) {
            solver.say(format_args!("(define-fun {name} () Bool {goal})"));
        }
        solver.assert(smt::any(&names));
        for _ in 0..MAX_ATTEMPTS {
            let Some(inputs) = solver.find_inputs(&self.path.variables, &[])? else { break };
            let (orders, met) = (self.orders(solver)?, solver.values(&names)?);
            // Should it take a new path in place of failing, none of its branches is spoken for.
            self.attacks.push((self.plan(inputs, &orders, &[]), Prefix::default()));
            for (name, _) in names.iter().zip(met).filter(|(_, met)| *met == 1) {
                solver.assert(format_args!("(not {name})"));
            }
        }
        Ok(())
    }

    fn branch_out(&mut self, solver: &mut Solver, activity: &Activity) -> Result<(), SolverError> {
        let Some(mut split) = self.split.take() else { return Ok(()) };
        split.assert(&self.path, solver);
        let Some(mut granted) = solver.grant(&[], split.wishes(&self.path, activity))? else {
            return Ok(());
        };
        for _ in 0..PREFIXES_PER_TURN {
            let found = solver.find_inputs(&self.path.variables, &std::mem::take(&mut granted))?;
            let Some(inputs) = found else { return Ok(()) };
            let (orders, values) = (self.orders(solver)?, solver.values(&split.names())?);
            let turned = split.turnable.iter().zip(values).filter(|(_, value)| *value == 1);
            let turned: Vec<_> = turned.map(|(&point, _)| point).collect();
            let prefix = Prefix::of(&self.path, |it| orders[it] < 0 || turned.contains(&it));
            self.sequels.push((self.plan(inputs, &orders, &turned), prefix));
            split.rule_out(&turned, solver);
        }
        self.split = Some(split);
        Ok(())
    }

    fn orders(&self, solver: &mut Solver) -> Result<Vec<i128>, SolverError> {
        solver.values(&(0..self.path.points.len()).map(|it| format!("o{it}")).collect::<Vec<_>>())
    }

    /// The path's own plan, with other inputs and another schedule.
    fn plan(&self, mut inputs: Vec<Pinned>, orders: &[i128], turned: &[usize]) -> Plan {
        let Plan { random, config: world, .. } = self.plan;
        let is_other = |old: &&Pinned| self.path.variables.iter().all(|it| it.key != old.name);
        inputs.extend(self.plan.inputs.iter().filter(is_other));
        let script = schedule::script(&self.path, orders, turned);
        Plan { inputs, ..Plan::undirected(random, Policy::Replay(Box::new(script)), world) }
    }
}
