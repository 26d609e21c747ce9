//! From a finding's seed to its counterexample and its timeline.
//!
//! The seed's run is logged and its schedule shrunk. The log of the shortest run becomes a timeline,
//! and the few steps of that which matter become the counterexample. All of this is a function of
//! the seed, so a replay gives the counterexample that the campaign gave.

mod causes;
mod counterexample;
mod decisive;
mod draft;
mod folding;
mod minimise;
mod needs;
mod scenario;
mod sharing;
mod stale;
mod timeline;
mod visibility;

use std::sync::Arc;
use std::time::Instant;

use racefuzz_core::plan::{Plan, RunConfig, Seed};
use racefuzz_core::run::{End, Outcome};
use racefuzz_core::wire::Job;
use racefuzz_report::{Finding, Kind, Shortened, TestReport};

pub use self::minimise::leading_slices;
use self::minimise::{Cost, Effort, Minimiser};
pub use self::scenario::shrink_scenarios;
use crate::budget::backstop;
use crate::describe::{self, Describer, Objects, Unconfirmed};
use crate::{Executor, Target};

/// The steps in which a run that was cut short while it spun is shown. Its first iterations tell all.
const SHORT_SPIN: u64 = 1 << 14;

/// How many runs look for an order of threads that can stand in for a stale read, and about how much
/// work they may take.
const REORDERING_RUNS: u64 = 48;
const REORDERING_WORK: u64 = 1 << 20;

/// Gives each finding and warning of `report` its counterexample, as far as its runs can be made, and
/// puts consequences under their causes. No schedule is shrunk further after `deadline`.
pub fn explain(
    target: &Target<'_>,
    report: &mut TestReport,
    executor: &mut dyn Executor,
    deadline: Option<Instant>,
) {
    let mut explainer = Explainer { describer: Describer::new(target), executor, deadline };
    let errors = report.findings.iter_mut().map(|finding| (finding, false));
    for (finding, is_warning) in errors.chain(report.warnings.iter_mut().map(|it| (it, true))) {
        // No one run shows that a condition is never met.
        if finding.kind != Kind::Unreached {
            explainer.explain(finding, is_warning);
        }
    }
    causes::gather(&mut report.findings);
}

struct Explainer<'a> {
    describer: Describer<'a>,
    executor: &'a mut dyn Executor,
    deadline: Option<Instant>,
}

/// An observed and logged run that shows the finding.
struct FailingRun {
    plan: Plan,
    outcome: Outcome,
    objects: Objects,
    found: Unconfirmed,
}

/// Whether `found` shows what `original` does.
fn is_same(found: &Unconfirmed, original: &Unconfirmed) -> bool {
    // A race's notes say whether it did harm, which must not change either.
    found.identity == original.identity
        && found.is_warning == original.is_warning
        && found.is_unseen_panic() == original.is_unseen_panic()
        && found.remedy == original.remedy
        && (original.finding.kind != Kind::DataRace
            || found.finding.notes == original.finding.notes)
}

impl Explainer<'_> {
    fn explain(&mut self, finding: &mut Finding, is_warning: bool) -> Option<()> {
        let seed: Seed = finding.seed.parse().ok()?;
        let mut plan = Plan { logged: true, ..seed.plan.clone() };
        let is_cut_short = is_warning && finding.kind == Kind::Livelock;
        if is_cut_short {
            plan.config.max_steps = plan.config.max_steps.min(SHORT_SPIN);
        }
        plan.abridges_hangs = finding.kind == Kind::Hang;
        let ends_elsewhere = is_cut_short || plan.abridges_hangs;
        let original = self.observe(&seed, plan, |found| {
            found.is(finding) || ends_elsewhere && found.finding.kind == finding.kind
        })?;
        // This run has names for the cause, if the search has kept one. A shorter run forces no race.
        if !finding.likely_cause.is_empty() {
            finding.likely_cause.clone_from(&original.found.finding.likely_cause);
        }
        let follows_a_bug =
            original.outcome.hits.iter().any(|it| it.forbidden || it.data_race().is_some());
        let shorter = self.shrink(&seed, &original, is_warning);
        let shorter = shorter.filter(|(run, _)| {
            !run.plan.abridges_hangs || self.hangs_in_full(&run.plan, seed.plan.config.max_steps)
        });
        let shortest = shorter.unwrap_or((original, Shortened::No));
        let (run, shortened) =
            self.without_stale_reads(&seed, &shortest.0, is_warning).unwrap_or(shortest);
        let mut draft = timeline::draft(&run, &self.describer)?;
        let (counterexample, preemptions) = counterexample::select(&mut draft, shortened);
        // Without a pre-emption, nothing in the counterexample says which order matters.
        let is_telling = shortened != Shortened::No && preemptions > 0;
        if is_telling
            && !follows_a_bug
            && !causes::is_borne_out(&finding.likely_cause, &counterexample)
        {
            finding.likely_cause.clear();
        }
        let Self { describer, executor, .. } = self;
        let is_native = executor.is_native();
        let mut attempt = |plan, observe| executor.try_once(&Job { plan, observe }).ok()?;
        let (needs, on_needs) = needs::of(&run, describer, &mut attempt);
        let names = describer.names_with(&run.outcome, &run.objects);
        let described = run.outcome.stale_accesses.iter().zip(&draft.stale_values);
        finding.stale_reads = described
            .map(|(it, &values)| stale::describe(it, values, &draft.timeline, &names))
            .collect();
        finding.spurious_events = needs::spurious_events(&run.outcome, &names);
        let Finding { message, sites, output, mut notes, fix, .. } = run.found.finding;
        notes.retain(|note| run.found.needs_log && !finding.notes.contains(note));
        finding.notes.splice(..0, notes);
        finding.notes.extend(on_needs);
        (finding.needs, finding.fix) = (needs, fix);
        // Other threads may take part now, and the report must agree with its counterexample.
        (finding.message, finding.sites, finding.output) = (message, sites, output);
        (finding.counterexample, finding.preemptions) = (Some(counterexample), Some(preemptions));
        finding.timeline = Some(Arc::new(draft.timeline));
        finding.scenario = describe::scenario(&run.outcome, &describer.places, is_native);
        if run.outcome.annotated.details().is_some_and(|it| it.is_replaying) {
            finding
                .notes
                .push("it happens as the scenario's calls are replayed in another order".into());
        }
        Some(())
    }

    /// The shortest run that can be found to show what the run of `seed` does.
    fn shrink(
        &mut self,
        seed: &Seed,
        FailingRun { plan, outcome, found: original, .. }: &FailingRun,
        is_warning: bool,
    ) -> Option<(FailingRun, Shortened)> {
        let is_race = original.finding.kind == Kind::DataRace;
        let is_same = |found: &Unconfirmed| is_same(found, original);
        let racing = original.steps.iter().filter(|_| is_race && !seed.check_ordering);
        let extra_points = racing.map(|(_, op)| op.statement.key()).collect();
        let effort = if is_warning { Effort::WARNING } else { Effort::FINDING };
        let deadline = backstop(self.deadline);
        let mut attempt = |plan: Plan| {
            let outcome = self.run(plan, seed.check_ordering || original.needs_log)?;
            Some((self.describer.of_seed(seed, &outcome).iter().any(is_same), outcome))
        };
        let (plan, shortened) =
            Minimiser::new(plan, outcome, extra_points, effort, deadline, &mut attempt).run()?;
        Some((self.observe(seed, plan, is_same)?, shortened))
    }

    /// A run that shows what `stale` does by the order of threads alone, and is no harder to follow.
    /// Shrinking cannot find one, since to drop a stale read it would have to add a pre-emption.
    fn without_stale_reads(
        &mut self,
        seed: &Seed,
        stale: &FailingRun,
        is_warning: bool,
    ) -> Option<(FailingRun, Shortened)> {
        let FailingRun { outcome, found, .. } = stale;
        // Only a stale read makes a finding of this kind a warning.
        if outcome.stale_accesses.is_empty() || is_warning {
            return None;
        }
        let runs = (REORDERING_WORK / outcome.work.max(1)).clamp(1, REORDERING_RUNS);
        for plan in stale::reorderings(&stale.plan, outcome).take(runs as usize) {
            let outcome = self.run(plan.clone(), seed.check_ordering)?;
            if self.describer.of_seed(seed, &outcome).iter().any(|it| it.identity == found.identity)
            {
                let plan = Plan { logged: true, ..plan };
                let reordered = self.observe(seed, plan, |it| it.identity == found.identity)?;
                let shrunk = self.shrink(seed, &reordered, is_warning)?;
                return (Cost::of(&shrunk.0.outcome) < Cost::of(&stale.outcome)).then_some(shrunk);
            }
        }
        None
    }

    /// Whether the run of `plan`, which seems to hang when it is abridged, really does.
    fn hangs_in_full(&mut self, plan: &Plan, max_steps: u64) -> bool {
        let config = RunConfig { max_steps, ..plan.config };
        let plan = Plan { abridges_hangs: false, logged: false, config, ..plan.clone() };
        self.run(plan, false).is_some_and(|outcome| matches!(outcome.end, End::Hang(_)))
    }

    /// Runs `plan` with a full log. `None` unless it shows a finding that `is_wanted`.
    fn observe(
        &mut self,
        seed: &Seed,
        plan: Plan,
        is_wanted: impl Fn(&Unconfirmed) -> bool,
    ) -> Option<FailingRun> {
        let outcome = self.run(plan.clone(), true)?;
        let objects = self.describer.objects(&outcome);
        let mut shown = self.describer.of_seed_with(seed, &outcome, &objects).into_iter();
        Some(FailingRun { plan, found: shown.find(is_wanted)?, outcome, objects })
    }

    /// `None` if the executor fails, or the user has asked to stop.
    fn run(&mut self, plan: Plan, observe: bool) -> Option<Outcome> {
        self.executor.try_once(&Job { plan, observe }).ok()?
    }
}
