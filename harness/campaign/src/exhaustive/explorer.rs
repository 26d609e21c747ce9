//! Going through every schedule and every finite input, in as many passes as it takes.
//!
//! Under a bound on pre-emptions there is a pass for none, then for one, and so on. Simple bugs are
//! thus found first, and a search that is cut off can say what it has covered. A pass begins again
//! if it learns that it has taken too much for one step.

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::choice::Domain;
use racefuzz_core::plan::{Pinned, Plan, Policy};
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::{Caveat, SchedulePrefix};
use racefuzz_core::symbols::Site;

use super::Bounds;
use super::spurious::SpuriousEvents;
use super::tree::{Offshoot, Strayed, Tree};

/// The steps for which a thread may repeat itself before it is taken to wait: at first, how much
/// more each time that this proves too few, and at most.
const FIRST_PATIENCE: u32 = 256;
const PATIENCE_FACTOR: u32 = 16;
const MOST_PATIENCE: u32 = 1 << 20;

/// Tells an [`Explorer`] which of its runs an outcome is of.
#[derive(Clone, Copy)]
pub struct Ticket {
    pass: u32,
    offshoot: Offshoot,
}

/// Why some schedules or inputs may have been left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// A run has no outcome, or hit the step budget.
    CutShort,
    /// A run had too many choices.
    TooLong,
    /// The same choices gave two different runs.
    Strayed,
    /// A loop ended by itself after more than the most patience.
    LongLoop,
    /// The test sends signals or cancels threads.
    Interruption,
    /// One run has asked for the input of this name with two numbers of values.
    Unsteady(String),
    /// The test draws random values.
    Random,
    /// It has an input, of this name, with too many values to try and no record for a solver.
    Symbolic(String),
}

/// What an exploration has come across, and what its claim must therefore mention.
#[derive(Clone, Debug, Default)]
pub struct Met {
    pub gap: Option<Gap>,
    pub caveats: BTreeSet<Caveat>,
    /// The names of the finite inputs, with their numbers of values.
    pub inputs: Vec<(String, u64)>,
}

pub struct Explorer {
    /// What all its plans have in common.
    base: Plan,
    pub bounds: Bounds,
    stops: Vec<Site>,
    short_loops: BTreeMap<Site, u16>,
    patience: u32,
    pass: u32,
    tree: Tree,
    /// Whether the bound has kept a schedule out under earlier symbolic inputs.
    was_pruned: bool,
    /// The bound of the latest pass that came to its end, and was not the last.
    pub covered: Option<u32>,
    /// The runs of the current pass.
    pub schedules: u64,
    pub met: Met,
    pub spurious: SpuriousEvents,
}

impl Explorer {
    /// An explorer for `base`, whose policy is of no account.
    pub fn new(base: Plan, bounds: Bounds) -> Self {
        Self {
            base,
            bounds,
            stops: Vec::new(),
            short_loops: BTreeMap::new(),
            patience: FIRST_PATIENCE,
            pass: 0,
            tree: Tree::new(bounds.preemptions.map(|_| 0)),
            was_pruned: false,
            covered: None,
            schedules: 0,
            met: Met::default(),
            spurious: SpuriousEvents::default(),
        }
    }

    /// Whether it has no more runs to give, nor any out.
    pub fn is_done(&self) -> bool {
        self.tree.is_exhausted()
    }

    /// Whether the bound on pre-emptions has kept any schedule out.
    pub fn is_pruned(&self) -> bool {
        self.tree.is_pruned || self.was_pruned
    }

    /// How long a thread may repeat itself before it is taken to wait.
    pub fn patience(&self) -> u32 {
        self.patience
    }

    /// About how many bytes it holds.
    pub fn footprint(&self) -> usize {
        self.tree.footprint()
    }

    /// Begins anew, with these values for symbolic inputs.
    pub fn begin_with(&mut self, inputs: Vec<Pinned>) {
        (self.base.inputs, self.was_pruned) = (inputs, self.is_pruned());
        self.begin_again();
    }

    /// Another run. None if it is done, or must first hear of those that are out.
    pub fn next(&mut self) -> Option<(Plan, Ticket)> {
        let (detours, sleepers, offshoot) = self.tree.next()?;
        let course = SchedulePrefix {
            deviations: detours,
            sleep_set: sleepers,
            extra_points: self.stops.clone(),
            loop_bound: self.bounds.loops,
            short_loops: self.short_loops.iter().map(|(&site, &laps)| (site, laps)).collect(),
            spin_limit: self.patience,
            is_bounded: self.tree.bound.is_some(),
        };
        let plan = Plan { policy: Policy::Dpor(Box::new(course)), ..self.base.clone() };
        Some((plan, Ticket { pass: self.pass, offshoot }))
    }

    /// Takes the chart out of a run's outcome, and leaves `plan` as a seed should have it.
    pub fn learn(&mut self, ticket: Ticket, plan: &mut Plan, outcome: &mut Outcome) {
        let (Policy::Dpor(course), Some(chart)) = (&mut plan.policy, outcome.backtrack.take())
        else {
            return self.lose(ticket);
        };
        let sleepers = std::mem::take(&mut course.sleep_set);
        course.deviations.clone_from(&chart.deviations);
        if ticket.pass != self.pass {
            return;
        }
        self.schedules += 1;
        self.note_inputs(outcome);
        // A run that ends in a suppressed finding could not show an event to be harmless.
        if outcome.end == End::Passed {
            self.spurious.learn(plan, &chart);
        }
        if !chart.extra_points.is_empty() || !chart.short_loops.is_empty() {
            self.stops.extend(chart.extra_points);
            for (site, laps) in chart.short_loops {
                // Other schedules may have a few laps more, and each would mean another beginning.
                let bound = self.short_loops.entry(site).or_default();
                *bound = laps.next_power_of_two().max(*bound);
            }
            return self.begin_again();
        }
        self.met.caveats.extend(chart.caveats.iter().copied());
        if chart.caveats.contains(&Caveat::Interruption) {
            self.leave_gap(Gap::Interruption);
        }
        if chart.misjudged_a_loop && self.patience < MOST_PATIENCE {
            self.patience *= PATIENCE_FACTOR;
            return self.begin_again();
        }
        if chart.misjudged_a_loop {
            self.leave_gap(Gap::LongLoop);
        }
        if matches!(outcome.end, End::CutShort(_)) {
            self.leave_gap(if chart.is_full { Gap::TooLong } else { Gap::CutShort });
        }
        if let Err(Strayed) = self.tree.grow(ticket.offshoot, sleepers, *chart) {
            self.leave_gap(Gap::Strayed);
        }
        self.deepen();
    }

    /// Hears that a run has no outcome.
    pub fn lose(&mut self, ticket: Ticket) {
        if ticket.pass == self.pass {
            self.leave_gap(Gap::CutShort);
            self.tree.give_up(ticket.offshoot);
            self.deepen();
        }
    }

    fn note_inputs(&mut self, outcome: &Outcome) {
        if outcome.annotated.drew {
            self.leave_gap(Gap::Random);
        }
        for input in &outcome.annotated.inputs {
            match input.domain {
                Domain::Finite(_) if input.is_unsteady => {
                    self.leave_gap(Gap::Unsteady(input.name.clone()));
                }
                Domain::Finite(_) if self.met.inputs.iter().any(|it| it.0 == input.name) => {}
                Domain::Finite(count) => self.met.inputs.push((input.name.clone(), count)),
                Domain::Bits(_) if outcome.annotated.symbolic.is_some() => {}
                Domain::Bits(_) => self.leave_gap(Gap::Symbolic(input.name.clone())),
            }
        }
    }

    fn leave_gap(&mut self, gap: Gap) {
        self.met.gap.get_or_insert(gap);
    }

    fn deepen(&mut self) {
        let is_last = !self.tree.is_pruned || self.tree.bound == self.bounds.preemptions;
        if self.tree.is_exhausted() && !is_last {
            self.covered = self.tree.bound;
            self.begin_pass(self.tree.bound.map(|bound| bound + 1));
        }
    }

    fn begin_again(&mut self) {
        self.covered = None;
        self.begin_pass(self.bounds.preemptions.map(|_| 0));
    }

    fn begin_pass(&mut self, bound: Option<u32>) {
        (self.pass, self.schedules, self.tree) = (self.pass + 1, 0, Tree::new(bound));
    }
}
