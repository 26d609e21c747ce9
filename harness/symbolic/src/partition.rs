//! Which inputs have been covered.
//!
//! Let every schedule be explored under one assignment of the inputs, and take all branches of all
//! those runs, each as a condition on the inputs alone. Any assignment that meets all these
//! conditions has the very same runs: go along any of them, and since only branches lead from a
//! value to behaviour, the first difference would be a branch that comes out the other way. The
//! exploration chooses each run by what earlier ones did, so it would make these runs and no others,
//! and end with the same claim. Nothing here needs to understand how actors communicate.
//!
//! Those assignments are one *class*. The solver is asked for an assignment outside every class so
//! far, and when there is none, all inputs are covered.

use std::collections::BTreeSet;
use std::time::Instant;

use racefuzz_core::plan::Pinned;
use racefuzz_core::symbolic::{Branch, Form, Loss, Record, Term, TermId, Variable, bits, number};
use racefuzz_core::symbols::Statement;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::process::{Setup, SolverError};
use crate::solver::Solver;
use crate::terms::{self, outcome};

/// The assumption that excludes the inputs under which a run would pass the loop bound.
const BOUNDED: &str = "bounded";

/// Why some inputs are not covered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// A question had no answer.
    Solver(SolverError),
    /// A run's record is incomplete.
    Lost(Loss),
    /// Under those inputs, a thread makes this comparison more often than the loop bound allows.
    Loop(Statement),
    /// This statement takes the value out of a symbolic one that has more values than that bound.
    Values(Statement),
}

/// A comparison, and how it came out.
type Condition = (TermId, bool);

/// The classes of inputs so far.
pub struct Partition {
    solver: Solver,
    loop_bound: usize,
    /// Terms over the inputs alone, each once, and whether the solver knows them.
    terms: Vec<Term>,
    ids: FxHashMap<Term, TermId>,
    defined: Vec<bool>,
    variables: Vec<Variable>,
    /// The values that have been taken out of each term at each statement.
    revealed: FxHashMap<(Statement, TermId), FxHashSet<TermId>>,
    class: Class,
    /// The assignment of each finished class.
    tried: FxHashSet<Vec<(u32, u64)>>,
    /// The latest place at which a run passed the loop bound.
    over_bound: Option<Shortfall>,
    /// The first reason why some run does not stand for its whole class.
    loss: Option<Shortfall>,
}

/// The class that is being explored.
#[derive(Default)]
struct Class {
    /// The bits that each input has had.
    values: FxHashMap<u32, u64>,
    conditions: BTreeSet<Condition>,
    /// The conditions that some run met before it passed the loop bound.
    within_bound: BTreeSet<Condition>,
}

impl Partition {
    /// Nothing is covered yet. The solver is started when it is needed.
    pub fn new(setup: &Setup, deadline: Option<Instant>) -> Self {
        let mut solver = Solver::new(setup, deadline);
        solver.command("set-logic", &[solver.atom("QF_BV")]);
        solver.declare(solver.atom(BOUNDED), solver.bool_sort());
        Self {
            solver,
            loop_bound: setup.unroll_bound as usize,
            terms: Vec::new(),
            ids: FxHashMap::default(),
            defined: Vec::new(),
            variables: Vec::new(),
            revealed: FxHashMap::default(),
            class: Class::default(),
            tried: FxHashSet::default(),
            over_bound: None,
            loss: None,
        }
    }

    /// The inputs that any run has asked for.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The input that has this key.
    pub fn variable(&self, key: u32) -> Option<&Variable> {
        self.variables.iter().find(|known| known.key == key)
    }

    /// Whether closing the current class needs the solver.
    pub fn needs_solver(&self) -> bool {
        !self.class.conditions.is_empty()
    }

    /// Takes in a run under the current assignment.
    pub fn absorb(&mut self, record: &Record) {
        match &record.loss {
            // Cells that hold only ordinary numbers fill a record too.
            Some(Loss::Overflow) if record.inputs.is_empty() => return,
            Some(loss) => _ = self.loss.get_or_insert_with(|| Shortfall::Lost(loss.clone())),
            None => {}
        }
        if !record.inputs.iter().all(|(variable, value)| self.admit(variable, *value)) {
            return;
        }
        let mut ids = Vec::with_capacity(record.terms.len());
        for &term in &record.terms {
            ids.push(self.import(term, &ids));
        }
        let (mut seen, mut visits) = (FxHashSet::default(), FxHashMap::<_, usize>::default());
        let mut is_within_bound = true;
        for (actor, Branch { at, condition, held, reveals }) in record.branches() {
            let condition = ids[condition.index()];
            let Form::Binary(_, left, right) = self.terms[condition.index()].form else { continue };
            if !seen.insert((actor, condition)) {
                continue;
            }
            let visits = visits.entry((actor, at)).or_default();
            *visits += 1;
            if is_within_bound && *visits > self.loop_bound {
                (is_within_bound, self.over_bound) = (false, Some(Shortfall::Loop(at)));
            }
            if is_within_bound && reveals && !self.may_reveal(at, left, right) {
                (is_within_bound, self.over_bound) = (false, Some(Shortfall::Values(at)));
            }
            self.class.conditions.insert((condition, held));
            if is_within_bound {
                self.class.within_bound.insert((condition, held));
            }
        }
    }

    /// Whether `variable` is what it has always been, and has had no other value in this class.
    fn admit(&mut self, variable: &Variable, value: u64) -> bool {
        let known = self.variables.iter().find(|known| known.key == variable.key);
        let is_steady = known.is_none_or(|known| known == variable)
            && *self.class.values.entry(variable.key).or_insert(value) == value;
        if known.is_none() {
            terms::declare_input(&mut self.solver, variable);
            self.variables.push(variable.clone());
        }
        if !is_steady {
            self.loss.get_or_insert_with(|| Shortfall::Lost(Loss::Unsteady(variable.name.clone())));
        }
        is_steady
    }

    fn may_reveal(&mut self, at: Statement, term: TermId, value: TermId) -> bool {
        let values = self.revealed.entry((at, term)).or_default();
        values.contains(&value) || values.len() < self.loop_bound && values.insert(value)
    }

    /// A run's `term` with each read replaced by what it found, given the `ids` of earlier terms.
    fn import(&mut self, Term { width, form }: Term, ids: &[TermId]) -> TermId {
        let constant = |id: TermId| match self.terms[id.index()] {
            Term { width, form: Form::Constant(bits) } => Some((bits, width)),
            _ => None,
        };
        let form = match form {
            Form::Constant(_) | Form::Input(_) => form,
            Form::Read(found) => return ids[found.index()],
            Form::Binary(operator, left, right) => {
                let (left, right) = (ids[left.index()], ids[right.index()]);
                match constant(left).zip(constant(right)) {
                    Some(((left, width), (right, _))) => {
                        Form::Constant(operator.apply(left, right, width))
                    }
                    None => Form::Binary(operator, left, right),
                }
            }
            Form::Resized { from, signed } => match constant(ids[from.index()]) {
                Some((old, was)) => Form::Constant(bits(number(old, was, signed), width)),
                None => Form::Resized { from: ids[from.index()], signed },
            },
        };
        *self.ids.entry(Term { width, form }).or_insert_with(|| {
            self.terms.push(Term { width, form });
            TermId(self.terms.len() as u32 - 1)
        })
    }

    /// Closes the current class, whose schedules must all have been explored. Gives an assignment
    /// for the next one, or none if every input is covered.
    pub fn advance(&mut self) -> Result<Option<Vec<Pinned>>, Shortfall> {
        let Class { values, conditions, within_bound } = std::mem::take(&mut self.class);
        if conditions.is_empty() {
            return self.loss.clone().map_or(Ok(None), Err);
        }
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_unstable();
        if !self.tried.insert(values) {
            let error = self.solver.setup.broken("gave inputs that had been ruled out");
            return Err(self.loss.clone().unwrap_or(Shortfall::Solver(error)));
        }
        let smt = &mut self.solver;
        terms::define(smt, &self.terms, conditions.iter().map(|it| it.0), &mut self.defined);
        let outside = |smt: &Solver, class: &BTreeSet<Condition>| {
            smt.any(class.iter().map(|&(condition, held)| outcome(smt, condition, !held)))
        };
        let bounded = smt.atom(BOUNDED);
        smt.assert(outside(smt, &conditions));
        if within_bound.len() < conditions.len() {
            smt.assert(smt.imp(bounded, outside(smt, &within_bound)));
        }
        let next = terms::find_inputs(smt, &self.variables, &[bounded]);
        if let Some(inputs) = next.map_err(Shortfall::Solver)? {
            return Ok(Some(inputs));
        }
        match (self.loss.clone(), self.over_bound.clone()) {
            (Some(loss), _) => Err(loss),
            // A long loop need not have kept any input out.
            (None, Some(over_bound)) if self.solver.check(&[]).map_err(Shortfall::Solver)? => {
                Err(over_bound)
            }
            _ => Ok(None),
        }
    }
}
