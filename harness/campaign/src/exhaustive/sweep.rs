//! Going through the classes of symbolic inputs, with every schedule of each. A test without such
//! inputs has one class.
//!
//! Only the [`Explorer`]'s runs count towards a claim. When a test is verified, [`Shortcuts`] have a
//! share of the runs too.

use std::time::Instant;

use racefuzz_core::plan::{Pinned, Plan, Policy};
use racefuzz_core::run::Outcome;
use racefuzz_core::symbolic::{Loss, Record};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_report::text::numbers::{counted, grouped};
use racefuzz_report::verification::Exploration;
use racefuzz_symbolic::{Partition, Setup, Shortfall};

use super::explorer::{Explorer, Ticket};
use super::shortcuts::Shortcuts;
use super::verdict::{self, Circumstances};
use crate::Settings;

/// What a sweep wants next.
pub enum Errand {
    Explore(Plan, Ticket),
    /// A run that must be observed.
    Hunt(Plan),
    /// Any run under [`Shortcuts::sampled_inputs`].
    Sample,
}

pub struct Sweep<'a> {
    symbols: &'a dyn Symbols,
    /// It is at the current class.
    pub explorer: Explorer,
    partition: Partition,
    pub shortcuts: Option<Shortcuts<'a>>,
    setup: Setup,
    has_begun: bool,
    /// How many classes are finished, and their schedules.
    classes: u64,
    schedules: u64,
    /// Present once there is no next class.
    ending: Option<Result<(), Shortfall>>,
}

impl<'a> Sweep<'a> {
    pub fn new(settings: &Settings<'_>, symbols: &'a dyn Symbols) -> Self {
        // The same for every seed, so that one test has one tree of schedules.
        let base = Plan::undirected(0, Policy::RANDOM, settings.config);
        let deadline = settings.budget.time.and_then(|time| Instant::now().checked_add(time));
        Self {
            symbols,
            explorer: Explorer::new(base, settings.bounds),
            partition: Partition::new(&settings.solver, deadline),
            shortcuts: settings
                .verifies
                .then(|| Shortcuts::new(&settings.solver, deadline, symbols)),
            setup: settings.solver.clone(),
            has_begun: false,
            classes: 0,
            schedules: 0,
            ending: None,
        }
    }

    /// Another run. None if it is done, or must first hear of those that are out.
    pub fn next(&mut self) -> Option<Errand> {
        if self.ending.is_some() {
            return None;
        }
        let explore = |explorer: &mut Explorer| {
            explorer.next().map(|(plan, ticket)| Errand::Explore(plan, ticket))
        };
        let Some(shortcuts) = &mut self.shortcuts else { return explore(&mut self.explorer) };
        if !std::mem::replace(&mut self.has_begun, true) {
            self.explorer.begin_with(shortcuts.inputs.clone());
        }
        let has_variables = !self.partition.variables().is_empty();
        shortcuts.next_or(has_variables, || explore(&mut self.explorer))
    }

    /// Takes in a run of the explorer; see [`Explorer::learn`].
    pub fn learn(&mut self, ticket: Ticket, plan: &mut Plan, outcome: &mut Outcome) {
        if let Some(record) = &outcome.annotated.symbolic {
            self.partition.absorb(record);
        }
        self.explorer.learn(ticket, plan, outcome);
        self.advance();
    }

    /// Hears that one has no outcome.
    pub fn lose(&mut self, ticket: Ticket) {
        self.explorer.lose(ticket);
        self.advance();
    }

    fn advance(&mut self) {
        if !self.explorer.is_done() || self.ending.is_some() {
            return;
        }
        self.classes += 1;
        self.schedules += self.explorer.schedules;
        self.shortcuts.iter_mut().for_each(Shortcuts::end_class);
        match self.partition.advance() {
            Ok(Some(inputs)) => self.explorer.begin_with(inputs),
            ending => self.ending = Some(ending.map(drop)),
        }
    }

    /// The account of a search that has ended.
    pub fn summarise(&self, circumstances: &Circumstances) -> Exploration {
        let mut account = verdict::summarise(&self.explorer, circumstances);
        let (variables, shortfall) = (self.partition.variables(), self.shortfall());
        if variables.is_empty() && shortfall.is_none() {
            return account;
        }
        let unfinished = if self.ending.is_some() { 0 } else { self.explorer.schedules };
        account.schedules = self.schedules + unfinished;
        account.complete &= self.ending.is_some() && shortfall.is_none();
        account.gap = shortfall.map(|it| self.describe(&it)).or(account.gap);
        let names: Vec<_> = variables.iter().map(|it| format!("`{}`", it.name)).collect();
        let names = if names.is_empty() { "its inputs".into() } else { names.join(", ") };
        let classes = match self.classes {
            1 => "1 class".into(),
            classes => format!("{} classes", grouped(classes)),
        };
        if account.complete {
            let term = format!("covers every value of the symbolic {names}, in {classes}");
            account.terms.insert(1, term);
        } else {
            // What the explorer claims holds for its latest class alone.
            let schedules = counted(account.schedules, "schedule");
            account.terms = vec![format!("covers only {schedules}, and {classes} of {names}")];
            account.preemptions = None;
            // A verdict would give this as its reason.
            let gap = account.gap.iter().filter(|_| self.shortcuts.is_none());
            account.terms.extend(gap.map(|gap| format!("leaves some out: {gap}")));
        }
        account
    }

    /// What keeps inputs from being covered, however long the search goes on.
    fn shortfall(&self) -> Option<Shortfall> {
        let mut finite = self.explorer.met.inputs.iter().map(|(name, _)| name);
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
            Shortfall::Solver(trouble) => trouble.to_string(),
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
