//! Trying one saved failure in a build that may have changed.
//!
//! The attempts go from the exact to the general:
//!
//! 1. The seed, if this is its build.
//! 2. The schedule. A line's statements are known only once a run has been there, and some lines
//!    run only after an earlier pre-emption or stale read, so this is repeated while it teaches anything.
//! 3. In turn: the schedule at other occurrences, and its racing statements as candidates, for any
//!    thread and occurrence under a random schedule. If the file lists no answers, spurious
//!    events are left to chance here, since the bug may need some that the file could not hold.

use std::collections::BTreeSet;

use racefuzz_analysis::predict;
use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::choice::Answer;
use racefuzz_core::engine::{ActorKey, Rng, Stream};
use racefuzz_core::plan::{Checks, Plan, Policy};
use racefuzz_core::run::Outcome;
use racefuzz_core::schedule::{Schedule, TimeSlice, Until};
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::Job;
use racefuzz_report::files::candidates::{Line, Written, WrittenStep};
use racefuzz_report::files::failure::{
    self, Access, Anchor, Failure, Likeness, Preemption, StoredAnswer,
};
use racefuzz_report::{Finding, Kind, Recurrence, Regression};

use super::store::Saved;
use crate::describe::{Identity, locations};
use crate::findings::Findings;
use crate::sources::Sources;
use crate::user_candidates::UserCandidates;
use crate::{Executor, ExecutorError, yardstick};

/// The most runs for one file, and about the most events. The second attempt is always completed.
const MAX_RUNS: u64 = 64;
const MAX_EVENTS: u64 = 1 << 22;

/// What came of trying one file.
pub struct RegressionReplay {
    pub regression: Regression,
    pub steps: u64,
    /// Its last run that has a trace.
    pub latest: Option<(Plan, Outcome)>,
    /// The statements whose order the failure forces.
    pub forced: BTreeSet<Statement>,
    /// Its bug as this build has it, if it is still there.
    bug: Option<Identity>,
}

impl RegressionReplay {
    /// Tries `saved`. Whatever its runs show goes to `findings`.
    pub fn run(
        saved: &Saved,
        findings: &mut Findings<'_>,
        executor: &mut dyn Executor,
    ) -> Result<Self, ExecutorError> {
        let mut attempts = Attempts {
            failure: &saved.failure,
            sources: Sources::new(findings.describer.target.symbols),
            findings,
            executor,
            rng: Rng::new(0, Stream::Campaign),
            checks: saved.failure.seed.plan.checks,
            latest: None,
            runs: 0,
            steps: 0,
            events: 0,
            bug: None,
            fails_otherwise: false,
        };
        attempts.make()?;
        let (verdict, notes) = attempts.verdict();
        let mut sites: Vec<_> = forced(&saved.failure)
            .filter_map(|access| Some(attempts.sources.find(&access.at)?.1.to_string()))
            .collect();
        sites.sort();
        sites.dedup();
        let (file, kind, runs) = (saved.file.clone(), saved.failure.kind, attempts.runs);
        let regression = Regression { file, kind, verdict, runs, sites, notes };
        let forced = forced(&saved.failure).flat_map(|it| attempts.statements(it)).collect();
        let Attempts { steps, latest, bug, .. } = attempts;
        Ok(Self { regression, steps, latest, forced, bug })
    }

    /// Tells the finding of its bug which file it is from, and gives its entry in the report.
    pub fn conclude(self, findings: &mut Findings<'_>) -> Regression {
        if let Some(finding) = self.bug.and_then(|bug| findings.get_mut(&bug)) {
            finding.notes.push(format!("this is the bug of {}", self.regression.file));
            finding.file = Some(self.regression.file.clone());
        }
        self.regression
    }
}

/// The accesses whose order `failure` forces, and those that it makes stale.
fn forced(failure: &Failure) -> impl Iterator<Item = &Access> {
    let overtaken = failure.preemptions().flat_map(|it| it.overtaken_by.iter().chain([&it.before]));
    let stale = failure.answers.iter().filter_map(|answer| answer.access.as_ref());
    failure.hit.iter().chain(overtaken).chain(stale)
}

struct Attempts<'a, 'f> {
    failure: &'a Failure,
    findings: &'a mut Findings<'f>,
    executor: &'a mut dyn Executor,
    sources: Sources<'a>,
    rng: Rng,
    checks: Checks,
    /// The latest run that has a trace.
    latest: Option<(Plan, Outcome)>,
    runs: u64,
    steps: u64,
    events: u64,
    bug: Option<Identity>,
    fails_otherwise: bool,
}

impl Attempts<'_, '_> {
    fn make(&mut self) -> Result<(), ExecutorError> {
        let (failure, target) = (self.failure, self.findings.describer.target);
        if failure.seed.subject == target.subject {
            self.run(failure.seed.plan.clone())?;
        }
        // The test may have been made longer since.
        if self.bug.is_none() && self.checks.usual.is_some() {
            self.checks.usual =
                yardstick::measure(self.executor, failure.config, &failure.pinned())?;
        }
        let mut tried = Vec::new();
        while self.bug.is_none() && tried.len() < forced(failure).count() + 2 {
            let plan = self.scheduled(false);
            if tried.contains(&plan) {
                break;
            }
            tried.push(plan.clone());
            self.run(plan)?;
        }
        // The run that the file was made of may have had its spurious events from this same chance.
        if self.bug.is_none() && failure.answers.is_empty() {
            let plan = Plan { answers: None, ..self.scheduled(false) };
            self.run(plan)?;
        }
        let written = self.candidates();
        let mut candidates = UserCandidates::new(&written, target.symbols);
        while self.bug.is_none() && self.runs < MAX_RUNS && self.events < MAX_EVENTS {
            let Some((_, Outcome { trace: Some(trace), actors, work, .. })) = &self.latest else {
                break;
            };
            candidates.absorb(trace, &predict::analyse(trace, actors, target.symbols).contended);
            let plan = if self.runs.is_multiple_of(3) {
                self.scheduled(true)
            } else {
                let (count, random) =
                    (1 + self.rng.below(written.len().clamp(1, 4)), self.rng.bits());
                let chosen = (0..count).filter_map(|_| candidates.next());
                chosen.fold(self.plan(random, Policy::POS), |plan, (_, it)| plan.forcing(it, *work))
            };
            self.run(plan)?;
        }
        Ok(())
    }

    fn run(&mut self, plan: Plan) -> Result<(), ExecutorError> {
        let job = Job { plan, observe: true };
        self.runs += 1;
        let Some(outcome) = self.executor.try_once(&job)? else {
            self.events += MAX_EVENTS / 2;
            return Ok(());
        };
        self.steps += outcome.steps;
        if let Some(trace) = &outcome.trace {
            self.events += outcome.work.max(trace.events.len() as u64);
            self.sources.absorb(trace);
        }
        let seed = self.findings.describer.target.seed(job.plan, self.failure.seed.check_ordering);
        for found in self.findings.adopt(self.executor, &seed, &outcome)? {
            if self.is_its_bug(&found.finding) {
                self.bug = Some(found.identity);
            } else {
                self.fails_otherwise |= !found.is_warning;
            }
        }
        if outcome.trace.is_some() {
            self.latest = Some((seed.plan, outcome));
        }
        Ok(())
    }

    /// Whether `finding` is of the failure's kind, and at all those of its sites that are still there.
    fn is_its_bug(&mut self, finding: &Finding) -> bool {
        let lines: Vec<_> =
            locations(&finding.sites).filter_map(|at| self.sources.line(at)).collect();
        let (sources, kind) = (&self.sources, self.failure.kind);
        let essence = |line: &Line| sources.anchor(line.clone()).essence(kind);
        let mut sites = self.failure.sites.iter().filter_map(|site| sources.find(site));
        finding.kind == kind
            && sites.all(|(_, site)| lines.iter().any(|line| essence(line) == essence(&site)))
    }

    fn statements(&self, access: &Access) -> BTreeSet<Statement> {
        let spot = self.sources.locate(access);
        spot.map(|spot| self.sources.statements(&spot, access)).unwrap_or_default()
    }

    /// A replay of the schedule, as far as its statements are known. With `vary`, pre-emptions may be
    /// at other occurrences.
    fn scheduled(&mut self, vary: bool) -> Plan {
        let failure = self.failure;
        let slice = |slice: &failure::StoredSlice| {
            let actor = slice.actor.key();
            let until = match &slice.until {
                failure::Until::Waits => Until::Stuck,
                failure::Until::Yields => Until::GivesWay,
                failure::Until::Steps(steps) => Until::Steps(*steps),
                failure::Until::Preempted(preemption) => {
                    self.end(actor, preemption, vary).unwrap_or(Until::GivesWay)
                }
            };
            TimeSlice { actor, until }
        };
        let slices = failure.schedule.iter().map(slice).collect();
        let racing = failure.hit.iter().filter(|_| failure.kind == Kind::DataRace);
        let extra_points =
            racing.flat_map(|access| self.statements(access)).map(Statement::key).collect();
        let schedule = Schedule { slices, extra_points, stops_time: failure.stops_time };
        let is_left_to_chance = vary && failure.answers.is_empty();
        let answers = failure.answers.iter().map(|answer| self.answer(answer, vary)).collect();
        // The same random number suits a program that draws any. Chance needs others too.
        let is_redrawn = is_left_to_chance && self.rng.one_in(2);
        let random = if is_redrawn { self.rng.bits() } else { failure.seed.plan.random };
        let plan = self.plan(random, Policy::Replay(Box::new(schedule)));
        Plan { answers: (!is_left_to_chance).then_some(answers), ..plan }
    }

    /// `stored` as this build has it. An edit may have added or removed atomic accesses before a stale
    /// read, so that goes to the nearest choice that the latest run had at its line, or with `vary` to any.
    fn answer(&mut self, stored: &StoredAnswer, vary: bool) -> Answer {
        let answer @ Answer { choice: old, .. } = stored.answer();
        let (Some(access), Some((_, run))) = (&stored.access, &self.latest) else { return answer };
        let alike = self.statements(access);
        let choices: Vec<_> = (run.trace.iter().flat_map(|trace| &trace.alternatives))
            .filter(|it| (it.choice.actor, it.choice.kind) == (old.actor, old.kind))
            .filter(|it| alike.contains(&it.step.1.statement))
            .map(|it| it.choice)
            .collect();
        let new = match vary && self.rng.one_in(2) {
            true => choices.get(self.rng.below(choices.len().max(1))),
            false => choices.iter().min_by_key(|it| it.occurrence.abs_diff(old.occurrence)),
        };
        Answer { choice: *new.unwrap_or(&old), ..answer }
    }

    /// A plan with the failure's inputs and run configuration.
    fn plan(&self, random: u32, policy: Policy) -> Plan {
        Plan {
            inputs: self.failure.pinned(),
            checks: self.checks,
            ..Plan::undirected(random, policy, self.failure.config)
        }
    }

    /// Where `actor` must stop for `preemption`, going by the way that it took in the latest run.
    fn end(&mut self, actor: ActorKey, preemption: &Preemption, vary: bool) -> Option<Until> {
        let (alike, (_, run)) = (self.statements(&preemption.before), self.latest.as_ref()?);
        let visits: Vec<_> = (run.trace.iter().flat_map(|trace| &trace.events))
            .filter(|event| !event.quiet && alike.contains(&event.op.statement))
            .filter(|it| run.actors.get(it.actor.index()).is_some_and(|t| t.lineage.key == actor))
            .map(|event| event.op.statement.key())
            .collect();
        let mut earlier = preemption.occurrence as usize - 1;
        if vary && self.rng.one_in(2) {
            earlier = self.rng.below(visits.len().max(1));
        }
        let statement = *visits.get(earlier).or(visits.last()).unwrap_or(&alike.first()?.key());
        let others = visits.iter().take(earlier).filter(|&&visit| visit != statement).count();
        Some(Until::Reaches { statement, occurrence: (earlier - others) as u32 })
    }

    /// The failure's racing accesses and its pre-emptions as candidates, at the lines that they have now.
    fn candidates(&self) -> Vec<Written> {
        let failure = self.failure;
        let written = |kind, accesses: Vec<&Access>| {
            let step = |access: &Access| {
                let (at, caller) = self.sources.locate(access)?;
                Some(WrittenStep { caller, ..at.into() })
            };
            let steps = accesses.into_iter().map(step).collect::<Option<_>>()?;
            Some(Written { atomic: kind == CandidateKind::Atomicity, ..Written::new(kind, steps) })
        };
        let is_race = failure.kind == Kind::DataRace;
        let kind = if is_race { CandidateKind::Race } else { CandidateKind::Atomicity };
        let hit = (!failure.hit.is_empty()).then(|| (kind, failure.hit.iter().collect()));
        let races = failure.preemptions().filter_map(|preemption| {
            Some((CandidateKind::Race, vec![preemption.overtaken_by.as_ref()?, &preemption.before]))
        });
        races.chain(hit).filter_map(|(kind, accesses)| written(kind, accesses)).collect()
    }

    /// The verdict, and what has become of lines that are not as they were.
    fn verdict(&self) -> (Recurrence, Vec<String>) {
        if self.bug.is_some() {
            return (Recurrence::Reproduced, Vec::new());
        }
        let (mut verdict, mut notes) = (Recurrence::Tried, Vec::new());
        for access in forced(self.failure) {
            let Anchor { line, text, .. } = &access.at;
            let mut was =
                if text.is_empty() { line.to_string() } else { format!("`{text}` of {line}") };
            // All the awaits of one kind share a line of their crate, which tells the user nothing.
            if let Some(caller) = &access.caller {
                was += &format!(" (called from {})", caller.line);
            }
            let (state, note) = match self.sources.find(&access.at) {
                None if self.sources.has_file_of(&access.at) => {
                    (Recurrence::Gone, format!("{was} is gone"))
                }
                None => (Recurrence::Gone, format!("{was} is gone, or its file no longer runs")),
                Some((_, now)) if self.statements(access).is_empty() => {
                    (Recurrence::Unreached, format!("no run reached {was}, which is now at {now}"))
                }
                Some((Likeness::Edited(_), now)) => {
                    (Recurrence::Tried, format!("{was} has changed, and {now} was taken for it"))
                }
                Some(_) => continue,
            };
            verdict = verdict.max(state);
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        // A schedule that pre-empts no thread has only its sites to go by.
        if forced(self.failure).next().is_none() {
            for site in self.failure.sites.iter().filter(|site| self.sources.has_file_of(site)) {
                if self.sources.find(site).is_none() {
                    verdict = Recurrence::Gone;
                    notes.push(format!("`{}` of {} is gone", site.text, site.line));
                }
            }
        }
        (if self.fails_otherwise { Recurrence::FailsOtherwise } else { verdict }, notes)
    }
}
