//! The campaign's loop, and its verdict.

use std::time::Instant;

use super::findings::Findings;
use super::planner::Planner;
use super::settings::{Search, Settings, Target};
use super::{Executor, ExecutorError};
use crate::plan::Seed;
use crate::report::{Kind, Status, TestReport};
use crate::run::{End, Outcome};
use crate::wire::Job;

/// A batch has at most this many runs, about this much work, and this share of the runs so far.
/// Early runs thus go one by one, each planned with all that the others have shown.
const BATCH_RUNS: u64 = 256;
const BATCH_WORK: u64 = 1 << 20;
const BATCH_SHARE: u64 = 16;

/// A test is given up once this many runs, and over half of all, have been cut short.
const MAX_CUT_SHORT: u64 = 4;

/// How many runs a test gets to spawn a thread, if what it does may depend on chance.
const RUNS_TO_SPAWN: u64 = 64;

/// How many further schedules a test that has never passed is given, and about how much work.
const SECOND_CHANCES: u64 = 64;
const SECOND_CHANCE_WORK: u64 = 1 << 22;

/// How far a campaign has got.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Runs so far.
    pub runs: u64,
    /// Candidates so far, before those at the same lines are merged.
    pub predicted: u64,
    /// Findings so far.
    pub findings: usize,
}

/// Searches `target` for bugs. `progress` hears of each batch.
pub fn fuzz(
    target: &Target<'_>,
    settings: &Settings<'_>,
    executor: &mut dyn Executor,
    progress: &mut dyn FnMut(Progress),
) -> TestReport {
    let started = Instant::now();
    let mut campaign = Campaign {
        settings,
        executor,
        planner: Planner::new(settings, target.symbols),
        findings: Findings::new(target, settings.is_suppressed),
        tally: Tally::default(),
    };
    let deadline = settings.budget.time.and_then(|time| started.checked_add(time));
    let result = campaign.search(deadline, progress);
    let seconds = started.elapsed().as_secs_f64();
    let result = result.and_then(|()| campaign.check_whether_it_ever_passes());
    let candidates = campaign.planner.fates.report(&campaign.findings.places);
    TestReport { seconds, candidates, ..campaign.tally.report(target, campaign.findings, result) }
}

/// Repeats the run of `seed`, which must be for `target`.
pub fn replay(target: &Target<'_>, seed: &Seed, executor: &mut dyn Executor) -> TestReport {
    let started = Instant::now();
    let mut findings = Findings::new(target, &|_| false);
    let mut tally = Tally::default();
    let job = Job { plan: seed.plan.clone(), observe: seed.check_ordering };
    let result = executor.execute_afresh(&job).and_then(|outcome| {
        tally.count(&outcome, &findings)?;
        findings.accept(seed, &outcome);
        Ok(())
    });
    let mut report = tally.report(target, findings, result);
    report.seconds = started.elapsed().as_secs_f64();
    // Only findings and warnings have seeds, so a replay that shows neither has failed.
    if report.findings.is_empty() && report.warnings.is_empty() && report.status != Status::Error {
        report.status = Status::Error;
        report.reason = Some(
            "the run did not repeat; the test depends on something that has changed since, such \
             as a file or an environment variable"
                .into(),
        );
    }
    report
}

struct Campaign<'a> {
    settings: &'a Settings<'a>,
    executor: &'a mut dyn Executor,
    planner: Planner<'a>,
    findings: Findings<'a>,
    tally: Tally,
}

impl Campaign<'_> {
    fn search(
        &mut self,
        deadline: Option<Instant>,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), ExecutorError> {
        let max_runs = self.settings.budget.runs.unwrap_or(u64::MAX);
        loop {
            let Tally { runs, work, .. } = self.tally;
            let affordable = BATCH_WORK / (work / runs.max(1)).max(1);
            let size =
                (runs / BATCH_SHARE).min(affordable).clamp(1, BATCH_RUNS).min(max_runs - runs);
            let (jobs, aims): (Vec<_>, Vec<_>) = (0..size).map(|_| self.planner.next()).unzip();
            let outcomes = self.executor.execute(&jobs, deadline)?;
            for ((job, aim), outcome) in jobs.iter().zip(aims).zip(&outcomes) {
                self.tally.count(outcome, &self.findings)?;
                let unordered = self.planner.learn(&job.plan, aim, outcome);
                let run = (self.tally.runs, &job.plan, outcome);
                self.findings.examine(self.executor, run, &unordered)?;
                if !self.settings.keep_going && self.findings.is_complete() {
                    return Ok(());
                }
            }
            let Tally { runs, cut_short, concurrent, read_random, .. } = self.tally;
            progress(Progress {
                runs,
                predicted: self.planner.fates.len(),
                findings: self.findings.errors(),
            });
            if !concurrent && (!read_random || runs >= RUNS_TO_SPAWN)
                || runs >= max_runs
                || cut_short >= MAX_CUT_SHORT && self.tally.is_inconclusive()
                || deadline.is_some_and(|deadline| Instant::now() >= deadline)
            {
                if !self.tally.is_inconclusive() {
                    self.findings.settle_conditions(self.executor, runs)?;
                }
                return self.findings.settle(self.executor, runs);
            }
        }
    }

    /// A test that fails under every schedule is broken in the ordinary way, and no race is to blame.
    fn check_whether_it_ever_passes(&mut self) -> Result<(), ExecutorError> {
        let Tally { runs, work, passed, .. } = self.tally;
        let concurrent = self.tally.concurrent || self.tally.read_random;
        let ends_a_run =
            |kind| !matches!(kind, Kind::DataRace | Kind::AtomicityViolation | Kind::Unreached);
        if passed > 0 || !self.findings.errors_mut().any(|finding| ends_a_run(finding.kind)) {
            return Ok(());
        }
        let chances = (SECOND_CHANCE_WORK / (work / runs).max(1)).clamp(4, SECOND_CHANCES);
        let mut tried = runs;
        while concurrent && tried < runs + chances {
            // The first is observed, since some strategies need to know how long threads are.
            let job = Job { plan: self.planner.undirected(Search::Auto), observe: tried == runs };
            for outcome in self.executor.execute(std::slice::from_ref(&job), None)? {
                if matches!(outcome.end, End::Passed | End::Uncontrolled { .. }) {
                    return Ok(());
                }
                self.planner.measure(&job.plan, &outcome);
            }
            tried += 1;
        }
        let note = match concurrent {
            true => {
                format!("this fails on every schedule: none of the {tried} that were tried passed")
            }
            false => "this fails on every schedule: it starts no thread".into(),
        };
        for finding in self.findings.errors_mut().filter(|finding| ends_a_run(finding.kind)) {
            finding.notes.push(note.clone());
            finding.likely_cause.clear();
        }
        Ok(())
    }
}

/// Sums over the runs so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    runs: u64,
    passed: u64,
    cut_short: u64,
    steps: u64,
    work: u64,
    concurrent: bool,
    read_random: bool,
}

impl Tally {
    /// Counts a run. One that could not be controlled ends the campaign.
    fn count(&mut self, outcome: &Outcome, findings: &Findings<'_>) -> Result<(), ExecutorError> {
        self.runs += 1;
        self.passed += u64::from(outcome.end == End::Passed);
        self.cut_short += u64::from(matches!(outcome.end, End::CutShort(_)));
        self.steps += outcome.steps;
        self.work += outcome.work;
        self.read_random |= outcome.read_random;
        self.concurrent |= outcome.concurrent || outcome.annotated.drew;
        let End::Uncontrolled { what, at } = &outcome.end else { return Ok(()) };
        let (location, caller) = findings.places.of(at.1.statement);
        let place = caller.unwrap_or(location);
        let thread = findings.cast(outcome).quoted(at.0);
        Err(ExecutorError::Failed(format!("at {}:{}, {thread} {what}", place.file, place.line)))
    }

    fn is_inconclusive(&self) -> bool {
        self.cut_short * 2 > self.runs
    }

    fn report(
        &self,
        target: &Target<'_>,
        findings: Findings<'_>,
        result: Result<(), ExecutorError>,
    ) -> TestReport {
        let (findings, warnings) = findings.into_lists();
        let (status, reason) = match result {
            Err(error) if !findings.is_empty() => (Status::Findings, Some(error.to_string())),
            Ok(()) if !findings.is_empty() => (Status::Findings, None),
            Err(error) => (Status::Error, Some(error.to_string())),
            Ok(()) if self.is_inconclusive() => {
                let (cut, runs) = (self.cut_short, self.runs);
                let reason = format!(
                    "{cut} of {runs} runs were cut short; `--max-steps` allows longer ones"
                );
                (Status::Inconclusive, Some(reason))
            }
            Ok(()) if !self.concurrent => (Status::Skipped, Some("it starts no thread".into())),
            Ok(()) => (Status::Clean, None),
        };
        TestReport {
            name: target.name.into(),
            status,
            reason,
            runs: self.runs,
            cut_short: self.cut_short,
            steps: self.steps,
            warnings,
            findings,
            ..TestReport::default()
        }
    }
}
