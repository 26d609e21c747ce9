//! From a finding's seed to its story and its timeline.
//!
//! All of it is a function of the seed's run, so a replay tells the story that the campaign told.

mod minimise;
mod parts;
mod steps;
mod story;
mod timeline;

use std::sync::Arc;
use std::time::Instant;

use racefuzz_core::plan::{Plan, Seed};
use racefuzz_core::run::Outcome;
use racefuzz_core::wire::Job;
use racefuzz_report::{Finding, Kind, Shortened, TestReport};

use self::minimise::{Budget, Minimiser};
use super::describe::Sighting;
use super::findings::Findings;
use super::settings::backstop;
use super::{Executor, Target};

/// The steps in which a run that was cut short while it spun is shown. Its first laps tell all.
const SHORT_SPIN: u64 = 1 << 14;

/// Gives each finding and warning of `report` its story. One that cannot get it stands without.
/// No schedule is shortened further after `deadline`.
pub(super) fn explain(
    target: &Target<'_>,
    report: &mut TestReport,
    executor: &mut dyn Executor,
    deadline: Option<Instant>,
) {
    let judge = Findings::new(target, &|_| false);
    let mut explainer = Explainer { target, judge, executor, deadline };
    let errors = report.findings.iter_mut().map(|finding| (finding, false));
    for (finding, is_warning) in errors.chain(report.warnings.iter_mut().map(|it| (it, true))) {
        // No one run shows that a condition is never met.
        if finding.kind != Kind::Unreached {
            explainer.explain(finding, is_warning);
        }
    }
}

struct Explainer<'a> {
    target: &'a Target<'a>,
    judge: Findings<'a>,
    executor: &'a mut dyn Executor,
    deadline: Option<Instant>,
}

/// A run that shows the finding.
struct Showing {
    plan: Plan,
    outcome: Outcome,
    sighting: Sighting,
}

impl Explainer<'_> {
    fn explain(&mut self, finding: &mut Finding, is_warning: bool) -> Option<()> {
        let seed: Seed = finding.seed.parse().ok()?;
        let mut plan = Plan { logged: true, ..seed.plan.clone() };
        let is_cut_short = is_warning && finding.kind == Kind::Livelock;
        if is_cut_short {
            plan.config.max_steps = plan.config.max_steps.min(SHORT_SPIN);
        }
        let original = self.observe(&seed, plan, |sighting| {
            sighting.finding.kind == finding.kind
                && (is_cut_short || sighting.finding.sites == finding.sites)
        })?;
        let is_same = |sighting: &Sighting| {
            // A race's notes say whether it did harm, which must not change either.
            sighting.identity == original.sighting.identity
                && sighting.is_warning == original.sighting.is_warning
                && (finding.kind != Kind::DataRace
                    || sighting.finding.notes == original.sighting.finding.notes)
        };
        let acts = self.parts(&seed, &original);
        let (judge, executor) = (&self.judge, &mut *self.executor);
        let mut attempt = |plan: Plan| {
            let outcome = run(executor, plan, seed.check_ordering)?;
            Some((judge.sightings(&seed, &outcome).iter().any(is_same), outcome))
        };
        let racing = acts.iter().flatten().map(|(_, op)| op.statement.key());
        let is_forced_race = finding.kind == Kind::DataRace && !seed.check_ordering;
        let stops = racing.filter(|_| is_forced_race).collect();
        let budget = if is_warning { Budget::WARNING } else { Budget::FINDING };
        let shorter =
            Minimiser::new(&original.plan, &original.outcome, stops, budget, &mut attempt)
                .until(backstop(self.deadline))
                .run();
        let shorter =
            shorter.and_then(|(plan, how)| Some((self.observe(&seed, plan, is_same)?, how)));
        let (showing, shortened) = shorter.unwrap_or((original, Shortened::No));

        let acts = self.parts(&seed, &showing);
        let cast = self.judge.cast(&showing.outcome);
        let mut draft = timeline::draft(&showing, &acts, &cast, self.target.symbols)?;
        let (story, preemptions) = story::tell(&mut draft, shortened);
        // Other threads may play the parts now, and the report must agree with its story.
        let Finding { message, sites, output, .. } = showing.sighting.finding;
        (finding.message, finding.sites, finding.output) = (message, sites, output);
        (finding.story, finding.preemptions) = (Some(story), Some(preemptions));
        finding.timeline = Some(Arc::new(draft.timeline));
        Some(())
    }

    /// Runs `plan` with a full log. None unless it shows a finding that `is_wanted`.
    fn observe(
        &mut self,
        seed: &Seed,
        plan: Plan,
        is_wanted: impl Fn(&Sighting) -> bool,
    ) -> Option<Showing> {
        let outcome = run(self.executor, plan.clone(), true)?;
        let sighting = self.judge.sightings(seed, &outcome).into_iter().find(is_wanted)?;
        Some(Showing { plan, outcome, sighting })
    }

    fn parts(&self, seed: &Seed, showing: &Showing) -> Vec<Option<racefuzz_core::engine::Step>> {
        let cast = self.judge.cast(&showing.outcome);
        parts::of(showing, seed.check_ordering, &cast, self.target.symbols)
    }
}

/// None if the executor fails, or the user has asked to stop.
fn run(executor: &mut dyn Executor, plan: Plan, observe: bool) -> Option<Outcome> {
    executor.execute(&[Job { plan, observe }], None).ok()?.pop()
}
