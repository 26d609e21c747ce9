//! Going through the classes of symbolic inputs, with every schedule of each. A test without such
//! inputs has one class. [`Partition`] says why that covers all values.

use racefuzz_core::plan::Pinned;
use racefuzz_core::symbolic::{Loss, Record};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::wire::Job;
use racefuzz_report::text::numbers::{counted, grouped};
use racefuzz_report::verification::Exploration;
use racefuzz_symbolic::{Partition, Setup, Shortfall};

use crate::Settings;
use crate::search::exhaustive::Exhaustive;
use crate::search::{Conclusion, Finished, Search, Shared};

pub struct InputEnumeration<'a> {
    symbols: &'a dyn Symbols,
    setup: Setup,
    verifies: bool,
    /// The search of the current class.
    exhaustive: Exhaustive,
    pub partition: Partition,
    /// How many runs had been planned when the current class began.
    pub class_start: u64,
    /// How many classes are finished, and their schedules.
    classes: u64,
    schedules: u64,
    /// Present once there is no next class.
    pub ending: Option<Result<(), Shortfall>>,
}

impl Search for InputEnumeration<'_> {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        self.exhaustive.next(shared)
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        if let Some(record) = &run.outcome.annotated.symbolic {
            self.partition.absorb(record);
        }
        self.exhaustive.learn(run, shared);
        self.advance(shared);
    }

    fn lose(&mut self, run: u64, shared: &Shared) {
        self.exhaustive.lose(run, shared);
        self.advance(shared);
    }

    fn footprint(&self) -> usize {
        self.exhaustive.footprint()
    }

    fn conclude(&self, end: &Conclusion) -> Option<Exploration> {
        self.exhaustive.conclude(end).map(|claim| self.widen(claim))
    }
}

impl<'a> InputEnumeration<'a> {
    pub fn new(exhaustive: Exhaustive, settings: &Settings<'_>, symbols: &'a dyn Symbols) -> Self {
        Self {
            symbols,
            setup: settings.solver.clone(),
            verifies: settings.verifies,
            exhaustive,
            partition: Partition::new(&settings.solver, settings.budget.deadline()),
            class_start: 0,
            classes: 0,
            schedules: 0,
            ending: None,
        }
    }

    /// Begins the class that has these `inputs`.
    pub fn begin_class(&mut self, inputs: Vec<Pinned>, shared: &Shared) {
        (self.exhaustive.base.inputs, self.class_start) = (inputs, shared.planned);
        self.exhaustive.restart();
    }

    /// Goes on to the next class, if the current one is finished.
    fn advance(&mut self, shared: &Shared) {
        if !self.exhaustive.is_done() || self.ending.is_some() {
            return;
        }
        self.classes += 1;
        self.schedules += self.exhaustive.schedules();
        match self.partition.advance() {
            Ok(Some(inputs)) => self.begin_class(inputs, shared),
            ending => self.ending = Some(ending.map(drop)),
        }
    }

    /// The claim about all classes, given the `claim` about the latest.
    fn widen(&self, mut claim: Exploration) -> Exploration {
        let (variables, shortfall) = (self.partition.variables(), self.shortfall());
        if variables.is_empty() && shortfall.is_none() {
            return claim;
        }
        let unfinished = if self.ending.is_some() { 0 } else { claim.schedules };
        claim.schedules = self.schedules + unfinished;
        claim.complete &= self.ending.is_some() && shortfall.is_none();
        claim.gap = shortfall.map(|it| self.describe(&it)).or(claim.gap);
        let names: Vec<_> = variables.iter().map(|it| format!("`{}`", it.name)).collect();
        let names = if names.is_empty() { "its inputs".into() } else { names.join(", ") };
        let classes = match self.classes {
            1 => "1 class".into(),
            classes => format!("{} classes", grouped(classes)),
        };
        if claim.complete {
            let term = format!("covers every value of the symbolic {names}, in {classes}");
            claim.terms.insert(1, term);
        } else {
            // The terms so far hold for the latest class alone.
            let schedules = counted(claim.schedules, "schedule");
            claim.terms = vec![format!("covers only {schedules}, and {classes} of {names}")];
            claim.preemptions = None;
            // A verdict gives the gap as its reason, which need not be said twice.
            let gap = claim.gap.iter().filter(|_| !self.verifies);
            claim.terms.extend(gap.map(|gap| format!("leaves some out: {gap}")));
        }
        claim
    }

    /// What keeps inputs from being covered, however long the search goes on.
    fn shortfall(&self) -> Option<Shortfall> {
        let mut finite = self.exhaustive.inputs.iter().map(|(name, _)| name);
        let is_symbolic =
            |name: &&String| self.partition.variable(Pinned::new(name, 0).name).is_some();
        match (finite.find(is_symbolic), &self.ending) {
            (Some(name), _) => Some(Shortfall::Lost(Loss::Unsteady(name.clone()))),
            (None, Some(ending)) => ending.clone().err(),
            _ if self.partition.needs_solver() => self.setup.absence().map(Shortfall::Solver),
            _ => None,
        }
    }

    fn describe(&self, shortfall: &Shortfall) -> String {
        let place = |at: &Statement| {
            let frames = self.symbols.frames(at.site);
            frames.first().map(|frame| format!("{}:{}", frame.file, frame.line))
        };
        let (bound, remedy) = (self.setup.unroll_bound, "`Config::unroll_bound` allows more");
        match shortfall {
            Shortfall::Solver(error) => error.to_string(),
            Shortfall::Lost(Loss::Overflow) => {
                format!("a run has over {} symbolic operations", grouped(Record::CAPACITY as u64))
            }
            Shortfall::Lost(Loss::Stray) => {
                "a symbolic value has come from outside its run, or is used outside it".into()
            }
            Shortfall::Lost(Loss::Unsteady(name)) => {
                format!("the input `{name}` does not always have the same type and range")
            }
            Shortfall::Loop(at) => format!(
                "under some inputs, a thread makes over {bound} comparisons at {}; {remedy}",
                place(at).as_deref().unwrap_or("one place"),
            ),
            Shortfall::Values(at) => format!(
                "{} takes the value of a symbolic integer that can have over {bound}; {remedy}",
                place(at).as_deref().unwrap_or("formatting"),
            ),
        }
    }
}
