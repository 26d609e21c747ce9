//! The findings of a campaign. None gets in until it has been seen again, from its seed's plan
//! alone, where no earlier run can have left a trace.

use std::collections::BTreeMap;

use racefuzz_analysis::predict::{self, Unordered};
use racefuzz_core::engine::{OpKind, Step};
use racefuzz_core::plan::{Plan, Seed};
use racefuzz_core::run::{Condition, Outcome};
use racefuzz_core::wire::Job;
use racefuzz_report::{Finding, Kind};

use super::conditions::Conditions;
use super::describe::{self, Identity, Sighting};
use super::parties::{Cast, Places};
use super::settings::Target;
use super::{Executor, ExecutorError, repetition};

/// How many runs a data race that was seen in a trace waits to be forced instead. Forcing shows
/// what harm it does, and gives the plainer story.
const RUNS_TO_FORCE: u64 = 4;

/// Where a bug stands.
enum Standing {
    /// An index into [`Findings::confirmed`].
    Confirmed(usize),
    /// It was seen in the trace of this plan, in the run of this number.
    Suspected(Plan, u64),
    Suppressed,
}

pub(super) struct Findings<'a> {
    target: &'a Target<'a>,
    pub places: Places<'a>,
    is_suppressed: &'a (dyn Fn(&Finding) -> bool + Sync),
    bugs: BTreeMap<Identity, Standing>,
    /// In the order in which they were confirmed, with the last run that showed each.
    confirmed: Vec<(Sighting, u64)>,
    suspects: usize,
    conditions: Conditions,
}

impl<'a> Findings<'a> {
    pub fn new(
        target: &'a Target<'a>,
        is_suppressed: &'a (dyn Fn(&Finding) -> bool + Sync),
    ) -> Self {
        Self {
            target,
            places: Places::new(target.symbols),
            is_suppressed,
            bugs: BTreeMap::new(),
            confirmed: Vec::new(),
            suspects: 0,
            conditions: Conditions::default(),
        }
    }

    pub fn cast<'b>(&'b self, outcome: &'b Outcome) -> Cast<'b> {
        Cast { places: &self.places, threads: &outcome.actors, root_name: self.target.root_thread }
    }

    /// The quoted name of the thread of `act`, and the `file:line` that it is at.
    pub fn whereabouts(&self, outcome: &Outcome, (thread, op): Step) -> (String, String) {
        let (location, caller) = self.places.of(op.statement);
        let place = caller.unwrap_or(location);
        (self.cast(outcome).quoted(thread), format!("{}:{}", place.file, place.line))
    }

    /// How many findings there are that are no warnings.
    pub fn errors(&self) -> usize {
        self.confirmed.iter().filter(|(sighting, _)| !sighting.is_warning).count()
    }

    /// Whether any has been left out at the user's wish.
    pub fn has_suppressed(&self) -> bool {
        self.bugs.values().any(|standing| matches!(standing, Standing::Suppressed))
    }

    /// Whether the search has what it came for: a finding, and no test failure that a data race,
    /// seen but not yet forced, might explain.
    pub fn is_complete(&self) -> bool {
        let mut errors =
            self.confirmed.iter().filter(|(sighting, _)| !sighting.is_warning).peekable();
        let unexplained = |(s, _): &(Sighting, u64)| {
            s.finding.kind == Kind::Panic && s.finding.likely_cause.is_empty()
        };
        errors.peek().is_some() && !(self.suspects > 0 && errors.all(unexplained))
    }

    /// The findings that are no warnings.
    pub fn errors_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.confirmed.iter_mut().filter(|(s, _)| !s.is_warning).map(|(s, _)| &mut s.finding)
    }

    /// Drops all findings, at the end of a search whose runs have turned out not to be trusted.
    pub fn disown(&mut self) {
        self.bugs.clear();
        self.confirmed.clear();
    }

    /// The findings, and the warnings.
    pub fn into_lists(self) -> (Vec<Finding>, Vec<Finding>) {
        let (warnings, errors): (Vec<_>, _) =
            self.confirmed.into_iter().partition(|(s, _)| s.is_warning);
        let list = |all: Vec<(Sighting, u64)>| all.into_iter().map(|(s, _)| s.finding).collect();
        (list(errors), list(warnings))
    }

    /// All that a run of `seed` shows, given its outcome.
    pub fn sightings(&self, seed: &Seed, outcome: &Outcome) -> Vec<Sighting> {
        let mut sightings = describe::sightings(outcome, &self.cast(outcome));
        if let Some(trace) = outcome.trace.as_ref().filter(|_| seed.check_ordering) {
            let analysis = predict::analyse(trace, &outcome.actors, self.target.symbols);
            sightings
                .extend(analysis.unordered.iter().filter_map(|race| self.unordered(race, outcome)));
        }
        let word = seed.to_string();
        sightings.iter_mut().for_each(|sighting| sighting.finding.seed.clone_from(&word));
        sightings
    }

    fn unordered(&self, race: &Unordered, outcome: &Outcome) -> Option<Sighting> {
        let mut sighting = describe::unordered(race, outcome, &self.cast(outcome));
        if self.target.has_unseen_atomics {
            // The pthread locks of such code are seen, and the atomics that hand them over are not.
            let is_lock = |(_, op): Step| op.kind.is_request() || op.kind == OpKind::Unlock;
            if is_lock(race.earlier) || is_lock(race.later) {
                return None;
            }
            sighting.is_warning = true;
            let why = "the program has atomics in assembly or C, which may order them unseen";
            sighting.finding.notes.push(why.into());
        }
        Some(sighting)
    }

    /// Takes in everything that a run of `seed` shows, without running it again.
    pub fn accept(&mut self, seed: &Seed, outcome: &Outcome) {
        for sighting in self.sightings(seed, outcome) {
            if !self.bugs.contains_key(&sighting.identity) {
                self.admit(sighting, 1);
            }
        }
        // A seed that shows nothing else is that of a condition which no run has met.
        if self.confirmed.is_empty() {
            for condition in outcome.annotated.conditions.iter().filter(|c| !c.held) {
                self.admit(self.unreached(condition, "this run", seed, outcome), 1);
            }
        }
    }

    /// Takes in a run of `seed` that was made before the search, and gives all that it shows.
    pub fn adopt(
        &mut self,
        executor: &mut dyn Executor,
        seed: &Seed,
        outcome: &Outcome,
    ) -> Result<Vec<Sighting>, ExecutorError> {
        let sightings = self.sightings(seed, outcome);
        for sighting in &sightings {
            if !self.bugs.contains_key(&sighting.identity) && !self.suppress(sighting) {
                self.confirm(executor, seed, &sighting.identity, 1)?;
            }
        }
        Ok(sightings)
    }

    /// Takes in run number `run`, with the data races that its trace has.
    pub fn examine(
        &mut self,
        executor: &mut dyn Executor,
        (run, plan, outcome): (u64, &Plan, &Outcome),
        unordered: &[Unordered],
    ) -> Result<(), ExecutorError> {
        self.conditions.learn(run, plan, outcome);
        for sighting in describe::sightings(outcome, &self.cast(outcome)) {
            match self.bugs.get(&sighting.identity) {
                Some(&Standing::Confirmed(index)) => {
                    self.count_hit(index, run);
                    let known = &self.confirmed[index].0.finding;
                    if known.likely_cause.is_empty() && !sighting.finding.likely_cause.is_empty() {
                        self.explain(executor, plan, index)?;
                    }
                }
                Some(Standing::Suppressed) => {}
                Some(Standing::Suspected(..)) | None => {
                    if !self.suppress(&sighting) {
                        let seed = self.simplify(executor, plan, &sighting.identity)?;
                        self.confirm(executor, &seed, &sighting.identity, run)?;
                    }
                }
            }
        }
        for race in unordered {
            let Some(sighting) = self.unordered(race, outcome) else { continue };
            if !self.bugs.contains_key(&sighting.identity) && !self.suppress(&sighting) {
                self.bugs.insert(sighting.identity, Standing::Suspected(plan.clone(), run));
                self.suspects += 1;
            }
        }
        self.settle(executor, run.saturating_sub(RUNS_TO_FORCE))
    }

    /// Confirms the races seen up to run `run` that have not been forced since.
    pub fn settle(&mut self, executor: &mut dyn Executor, run: u64) -> Result<(), ExecutorError> {
        if self.suspects == 0 {
            return Ok(());
        }
        let due = self.bugs.iter().filter_map(|(identity, standing)| match standing {
            Standing::Suspected(plan, seen) if *seen <= run => {
                Some((identity.clone(), plan.clone(), *seen))
            }
            _ => None,
        });
        for (identity, plan, seen) in due.collect::<Vec<_>>() {
            self.confirm(
                executor,
                &Seed { check_ordering: true, ..self.seed(plan) },
                &identity,
                seen,
            )?;
        }
        Ok(())
    }

    /// Reports each `sometimes!` that was true in none of the campaign's `runs`.
    pub fn settle_conditions(
        &mut self,
        executor: &mut dyn Executor,
        runs: u64,
    ) -> Result<(), ExecutorError> {
        let scope = if runs == 1 { "the only run".into() } else { format!("any of {runs} runs") };
        for (condition, witness) in std::mem::take(&mut self.conditions).into_unmet() {
            // Observed, so that the outcome names its threads.
            let job = Job { plan: witness.plan, observe: true };
            let outcome = executor.execute_afresh(&job)?;
            let again = outcome.annotated.conditions.iter().find(|again| again.is(&condition));
            if let Some(condition) = again.filter(|again| !again.held) {
                let sighting = self.unreached(condition, &scope, &self.seed(job.plan), &outcome);
                if !self.suppress(&sighting) {
                    self.admit(sighting, witness.run);
                }
            }
        }
        Ok(())
    }

    fn unreached(&self, unmet: &Condition, scope: &str, seed: &Seed, run: &Outcome) -> Sighting {
        let mut sighting = describe::unreached(unmet, scope, run, &self.cast(run));
        sighting.finding.seed = seed.to_string();
        sighting
    }

    fn seed(&self, plan: Plan) -> Seed {
        Seed { subject: self.target.subject.clone(), plan, check_ordering: false }
    }

    fn suppress(&mut self, sighting: &Sighting) -> bool {
        let suppressed = (self.is_suppressed)(&sighting.finding);
        if suppressed {
            self.set(sighting.identity.clone(), Standing::Suppressed);
        }
        suppressed
    }

    fn set(&mut self, identity: Identity, standing: Standing) {
        if let Some(Standing::Suspected(..)) = self.bugs.insert(identity, standing) {
            self.suspects -= 1;
        }
    }

    fn count_hit(&mut self, index: usize, run: u64) {
        let (sighting, last_run) = &mut self.confirmed[index];
        sighting.finding.hits += u64::from(std::mem::replace(last_run, run) != run);
    }

    /// Drops the candidates that the bug can do without, for a shorter seed and a truer cause.
    fn simplify(
        &self,
        executor: &mut dyn Executor,
        plan: &Plan,
        identity: &Identity,
    ) -> Result<Seed, ExecutorError> {
        let mut best = self.seed(plan.clone());
        for index in (0..plan.candidates.len().saturating_sub(1)).rev() {
            let mut shorter = best.clone();
            shorter.plan.candidates.remove(index);
            let job = Job { plan: shorter.plan.clone(), observe: false };
            let outcome = executor.try_once(&job)?;
            let mut sightings =
                outcome.iter().flat_map(|outcome| self.sightings(&shorter, outcome));
            if sightings.any(|sighting| sighting.identity == *identity) {
                best = shorter;
            }
        }
        Ok(best)
    }

    /// Replaces the run of a finding that came by chance with one of `plan`, which shows its cause.
    fn explain(
        &mut self,
        executor: &mut dyn Executor,
        plan: &Plan,
        index: usize,
    ) -> Result<(), ExecutorError> {
        let (known, run) = &self.confirmed[index];
        let (first_run, hits) = (known.finding.first_run, known.finding.hits);
        let seed = self.simplify(executor, plan, &known.identity)?;
        let explained = self.repeat(executor, &seed, &known.identity, *run)?.finding;
        self.confirmed[index].0.finding = Finding { first_run, hits, ..explained };
        Ok(())
    }

    fn confirm(
        &mut self,
        executor: &mut dyn Executor,
        seed: &Seed,
        identity: &Identity,
        run: u64,
    ) -> Result<(), ExecutorError> {
        let sighting = self.repeat(executor, seed, identity, run)?;
        self.admit(sighting, run);
        Ok(())
    }

    /// The bug of run number `run`, as a fresh run of `seed` shows it.
    fn repeat(
        &self,
        executor: &mut dyn Executor,
        seed: &Seed,
        identity: &Identity,
        run: u64,
    ) -> Result<Sighting, ExecutorError> {
        let job = Job { plan: seed.plan.clone(), observe: seed.check_ordering };
        let outcome = executor.execute_afresh(&job)?;
        let again = self.sightings(seed, &outcome).into_iter().find(|s| s.identity == *identity);
        again.ok_or_else(|| {
            let place = identity.1.first().map(|(file, line)| format!(" at {file}:{line}"));
            let place = place.unwrap_or_default();
            let symptom = format!("run {run} went wrong{place}, but did not do so again");
            repetition::failure(&symptom, &seed.plan, executor, self)
        })
    }

    fn admit(&mut self, mut sighting: Sighting, run: u64) {
        // Races that one weak ordering leaves open are one bug.
        let is_same = |(known, _): &(Sighting, u64)| {
            !known.remedy.is_empty() && known.remedy == sighting.remedy
        };
        if let Some(index) = self.confirmed.iter().position(is_same) {
            return self.set(sighting.identity, Standing::Confirmed(index));
        }
        sighting.finding.first_run = run;
        self.set(sighting.identity.clone(), Standing::Confirmed(self.confirmed.len()));
        self.confirmed.push((sighting, run));
    }
}
