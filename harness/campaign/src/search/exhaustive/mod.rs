//! The exhaustive search: every schedule and every finite input, by dynamic partial-order reduction
//! with source sets and sleep sets. Each run finds its own races, and sends back a [`BacktrackSet`].
//!
//! Under a bound on pre-emptions there is a pass for none, then for one, and so on. Simple bugs are
//! thus found first, and a search that is cut off can say what it has covered. The search begins
//! again if a run shows that it has taken too much of the program for one step, or has left out a
//! [spurious event](spurious) that matters.

mod claim;
mod exhaustion;
mod spurious;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use racefuzz_core::choice::Domain;
use racefuzz_core::plan::{Plan, Policy};
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::scheduler::{BacktrackSet, Caveat, SchedulePrefix};
use racefuzz_core::symbols::Site;
use racefuzz_core::wire::Job;
use racefuzz_report::verification::Exploration;

use self::claim::Gap;
pub use self::exhaustion::Exhaustion;
use self::spurious::SpuriousEvents;
use self::tree::{Diverged, Parent, Tree};
use super::pending::Pending;
use super::{Conclusion, Finished, Search, Shared};
use crate::{Bounds, Settings};

/// The steps for which an actor may repeat itself before it is taken to wait: at first, how much
/// more each time that this proves too few, and at most.
const FIRST_SPIN_LIMIT: u32 = 256;
const SPIN_LIMIT_FACTOR: u32 = 16;
const MAX_SPIN_LIMIT: u32 = 1 << 20;

pub struct Exhaustive {
    /// What all its plans have in common.
    pub base: Plan,
    bounds: Bounds,
    verifies: bool,
    /// See [`SchedulePrefix::extra_points`].
    extra_points: Vec<Site>,
    /// See [`SchedulePrefix::short_loops`].
    short_loops: BTreeMap<Site, u16>,
    /// See [`SchedulePrefix::spin_limit`].
    spin_limit: u32,
    pass: Pass,
    /// The bound of the latest pass that came to its end, and was not the last.
    covered: Option<u32>,
    /// Whether the bound had kept a schedule out before the latest [restart](Self::restart).
    was_pruned: bool,
    /// The first reason why the search cannot be complete.
    gap: Option<Gap>,
    caveats: BTreeSet<Caveat>,
    /// The names of the finite inputs, with their numbers of values.
    pub inputs: Vec<(String, u64)>,
    spurious: SpuriousEvents,
}

/// Going through the schedules within one bound on pre-emptions.
#[derive(Default)]
struct Pass {
    tree: Tree,
    /// The runs that are out. Those of an earlier pass are of no use, and are forgotten with it.
    pending: Pending<Parent>,
    schedules: u64,
}

impl Pass {
    fn new(bound: Option<u32>) -> Self {
        Self { tree: Tree::new(bound), ..Self::default() }
    }
}

impl Search for Exhaustive {
    fn next(&mut self, shared: &mut Shared) -> Option<Job> {
        if let Some(plan) = self.spurious.next_probe(shared.next_run()) {
            return Some(Job { plan, observe: false });
        }
        let (deviations, sleep_set, parent) = self.pass.tree.next()?;
        self.pass.pending.push(shared.next_run(), parent);
        let prefix = SchedulePrefix {
            deviations,
            sleep_set,
            extra_points: self.extra_points.clone(),
            loop_bound: self.bounds.loops,
            short_loops: self.short_loops.iter().map(|(&site, &bound)| (site, bound)).collect(),
            spin_limit: self.spin_limit,
            is_bounded: self.pass.tree.bound.is_some(),
            not_retried: self.spurious.not_retried.iter().copied().collect(),
        };
        let plan = Plan { policy: Policy::Dpor(Box::new(prefix)), ..self.base.clone() };
        Some(Job { plan, observe: shared.observer.is_due(shared.tick(), self.verifies) })
    }

    fn learn(&mut self, run: &mut Finished<'_>, shared: &mut Shared) {
        shared.observer.learn(run);
        if self.conclude_probe(run.number, Some(run.outcome)) {
            return;
        }
        let (Policy::Dpor(prefix), Some(backtrack)) =
            (&mut run.plan.policy, run.outcome.backtrack.take())
        else {
            return self.lose(run.number, shared);
        };
        // A seed has no sleep set. The run's own deviations make the run again without one.
        let sleep_set = std::mem::take(&mut prefix.sleep_set);
        prefix.deviations.clone_from(&backtrack.deviations);
        let Some(parent) = self.pass.pending.take(run.number) else { return };
        self.pass.schedules += 1;
        self.note_inputs(run.outcome);
        // A run that ends in a suppressed finding could not show an event to be harmless.
        if run.outcome.end == End::Passed {
            self.spurious.learn(run.plan, &backtrack);
        }
        if self.refine_steps(&backtrack) {
            return self.begin_again();
        }
        if matches!(run.outcome.end, End::CutShort(_)) {
            self.leave_gap(if backtrack.is_full { Gap::TooLong } else { Gap::CutShort });
        }
        if let Err(Diverged) = self.pass.tree.grow(parent, sleep_set, *backtrack) {
            self.leave_gap(Gap::Diverged);
        }
        self.deepen();
    }

    fn lose(&mut self, run: u64, _: &Shared) {
        if !self.conclude_probe(run, None)
            && let Some(parent) = self.pass.pending.take(run)
        {
            self.leave_gap(Gap::CutShort);
            self.pass.tree.give_up(parent);
            self.deepen();
        }
    }

    fn footprint(&self) -> usize {
        self.pass.tree.footprint()
    }

    fn conclude(&self, end: &Conclusion) -> Option<Exploration> {
        Some(claim::claim(self, end))
    }
}

impl Exhaustive {
    pub fn new(settings: &Settings<'_>) -> Self {
        Self {
            // The same for every seed, so that one test has one tree of schedules.
            base: Plan {
                inputs: settings.pinned.into(),
                ..Plan::undirected(0, Policy::RANDOM, settings.config)
            },
            bounds: settings.bounds,
            verifies: settings.verifies,
            extra_points: Vec::new(),
            short_loops: BTreeMap::new(),
            spin_limit: FIRST_SPIN_LIMIT,
            pass: Pass::new(settings.bounds.preemptions.map(|_| 0)),
            covered: None,
            was_pruned: false,
            gap: None,
            caveats: BTreeSet::new(),
            inputs: Vec::new(),
            spurious: SpuriousEvents::default(),
        }
    }

    /// Whether it has no more runs to give, nor any out.
    pub fn is_done(&self) -> bool {
        self.pass.tree.is_exhausted() && self.spurious.is_settled()
    }

    /// The runs of the current pass.
    pub fn schedules(&self) -> u64 {
        self.pass.schedules
    }

    /// Whether the bound on pre-emptions has kept any schedule out.
    fn is_pruned(&self) -> bool {
        self.pass.tree.is_pruned || self.was_pruned
    }

    /// Goes through all schedules once more, since [`Self::base`] has changed.
    #[cfg(feature = "symbolic")]
    pub fn restart(&mut self) {
        self.was_pruned = self.is_pruned();
        self.begin_again();
    }

    /// Hears what came of a run, if that is a probe of a spurious event. False if it is none.
    fn conclude_probe(&mut self, run: u64, outcome: Option<&Outcome>) -> bool {
        let Some(adds_choices) = self.spurious.conclude_probe(run, outcome) else { return false };
        match adds_choices {
            true => self.begin_again(),
            false => self.deepen(),
        }
        true
    }

    /// Takes in what a run has learned of the program's races and loops. True if that changes what
    /// a step is, which makes the tree useless.
    fn refine_steps(&mut self, backtrack: &BacktrackSet) -> bool {
        if !backtrack.extra_points.is_empty() || !backtrack.short_loops.is_empty() {
            self.extra_points.extend(&backtrack.extra_points);
            for &(site, iterations) in &backtrack.short_loops {
                // Other schedules may have a few iterations more, and each would mean a new beginning.
                let bound = self.short_loops.entry(site).or_default();
                *bound = iterations.next_power_of_two().max(*bound);
            }
            return true;
        }
        self.caveats.extend(&backtrack.caveats);
        if backtrack.caveats.contains(&Caveat::Interruption) {
            self.leave_gap(Gap::Interruption);
        }
        if backtrack.caveats.contains(&Caveat::OutgrewMemoryModel) {
            self.leave_gap(Gap::OutgrewMemoryModel);
        }
        if backtrack.misjudged_a_loop {
            if self.spin_limit < MAX_SPIN_LIMIT {
                self.spin_limit *= SPIN_LIMIT_FACTOR;
                return true;
            }
            self.leave_gap(Gap::LongLoop);
        }
        false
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
                Domain::Finite(_) if self.inputs.iter().any(|it| it.0 == input.name) => {}
                Domain::Finite(count) => self.inputs.push((input.name.clone(), count)),
                Domain::Bits(_)
                    if cfg!(feature = "symbolic") && outcome.annotated.symbolic.is_some() => {}
                Domain::Bits(_) => self.leave_gap(Gap::Symbolic(input.name.clone())),
            }
        }
    }

    fn leave_gap(&mut self, gap: Gap) {
        self.gap.get_or_insert(gap);
    }

    /// Begins the pass with one more pre-emption, if the current one is over and was not the last.
    fn deepen(&mut self) {
        let Tree { bound, is_pruned, .. } = self.pass.tree;
        if self.is_done() && is_pruned && bound != self.bounds.preemptions {
            (self.covered, self.pass) = (bound, Pass::new(bound.map(|bound| bound + 1)));
        }
    }

    fn begin_again(&mut self) {
        (self.covered, self.pass) = (None, Pass::new(self.bounds.preemptions.map(|_| 0)));
    }
}
