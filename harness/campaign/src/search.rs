//! The campaign's loop.
//!
//! Runs are planned ahead, so that several executors have work, and are taken in strictly in order.
//! The planner is called right after each run is taken in, until it is ahead by a number that
//! follows from the runs so far. What it knows for each plan is thus fixed by the seed, however the
//! runs are cut into batches, whoever executes them, and wherever the campaign is paused.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use racefuzz_core::plan::Seed;
use racefuzz_core::run::{End, Unsearched};
use racefuzz_core::scheduler::Strategy;
use racefuzz_core::wire::Job;
use racefuzz_report::{Kind, Status, TestReport};

use super::batch::{Batch, Executed};
use super::coverage::Coverage;
use super::exhaustive::{self, Circumstances};
use super::explain::explain;
use super::findings::Findings;
use super::planner::{Aim, Planner};
use super::regressions::Trial;
use super::repetition::Sample;
use super::settings::{Settings, Target, backstop};
use super::tally::Tally;
use super::{Executor, ExecutorError, unsearched};

/// A batch has at most this many runs, and about this much work.
const BATCH_RUNS: usize = 256;
const BATCH_WORK: u64 = 1 << 20;

/// A planner that learns is ahead by one run, and by one more for each [`RUNS_PER_LEAD`] after the
/// first [`CAREFUL_RUNS`]. Early runs are thus planned with all that the others have shown.
const CAREFUL_RUNS: u64 = 24;
const RUNS_PER_LEAD: u64 = 8;

/// No planner is ahead by more runs than this, nor, unless that leaves too few for the executors of
/// a large machine, by more work. Traces that wait their turn take memory.
const MAX_AHEAD: u64 = 2048;
const MAX_WORK_AHEAD: u64 = 1 << 26;
const ENOUGH_AHEAD: u64 = 64;

/// Those who share a campaign take batches so small that each could have this many. They then go on
/// while the oldest batch is still out.
const BATCHES_PER_SHARER: usize = 4;

/// How many further schedules a test that has never passed is given, and about how much work.
const SECOND_CHANCES: u64 = 64;
const SECOND_CHANCE_WORK: u64 = 1 << 22;

/// From fewer than these, nothing is concluded.
const FEWEST_CHANCES: u64 = 4;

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
    let deadline = settings.budget.time.and_then(|time| started.checked_add(time));
    let mut campaign = Campaign::new(target, settings);
    while let Some(batch) = campaign.hand_out(usize::MAX, 1) {
        campaign.take_in(batch.execute(executor, deadline), executor);
        progress(campaign.progress());
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            break;
        }
    }
    campaign.finish(executor, started.elapsed(), None)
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
    // Whoever asks for one run must hear that it was not made.
    let result = result.map_err(|error| ExecutorError::Failed(error.to_string()));
    let mut report = tally.report(target, findings, result);
    report.seconds = started.elapsed().as_secs_f64();
    explain(target, &mut report, executor, None);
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

/// A search that its caller advances batch by batch, and may pause or end at any point. Keeping to
/// [`super::Budget::time`] is up to the caller.
pub struct Campaign<'a> {
    target: &'a Target<'a>,
    settings: &'a Settings<'a>,
    planner: Planner<'a>,
    findings: Findings<'a>,
    tally: Tally,
    coverage: Coverage,
    /// What has come of the saved failures so far.
    trials: Vec<Trial>,
    /// A late run, to be made again at the end. The first may have prepared files for the others.
    sample: Option<Sample>,
    /// How many runs have been planned.
    planned: u64,
    /// The runs that are yet to be handed out, in order, each after the number of runs before it.
    waiting: VecDeque<(u64, Job, Option<Aim>)>,
    /// The batches that have come back before an earlier one, by their start.
    early: BTreeMap<u64, Executed>,
    ending: Option<Ending>,
}

/// Why a campaign wants no more runs.
enum Ending {
    /// It has what it came for.
    Found,
    /// Its runs are used up, or more would be of no use.
    Spent,
    Failed(ExecutorError),
}

impl<'a> Campaign<'a> {
    /// A campaign that has made no run yet.
    pub fn new(target: &'a Target<'a>, settings: &'a Settings<'a>) -> Self {
        let mut campaign = Self {
            target,
            settings,
            planner: Planner::new(settings, target.symbols),
            findings: Findings::new(target, settings.is_suppressed),
            tally: Tally::default(),
            coverage: Coverage::default(),
            trials: Vec::new(),
            sample: None,
            planned: 0,
            waiting: VecDeque::new(),
            early: BTreeMap::new(),
            ending: None,
        };
        campaign.plan_ahead();
        campaign
    }

    /// At most `most` of the next runs, for one of `sharers` executors. There are none if the
    /// campaign is over, or must first see those that are out.
    pub fn hand_out(&mut self, most: usize, sharers: usize) -> Option<Batch<'a>> {
        let &(start, ..) = self.waiting.front().filter(|_| !self.is_over())?;
        let parts = if sharers > 1 { sharers * BATCHES_PER_SHARER } else { 1 };
        let affordable = (BATCH_WORK / self.tally.work_per_run()) as usize;
        let most = most.min(self.lead() as usize / parts).min(affordable).clamp(1, BATCH_RUNS);
        let consecutive = self.waiting.iter().zip(start..).take_while(|(run, next)| run.0 == *next);
        let size = consecutive.take(most).count();
        let (jobs, aims) = self.waiting.drain(..size).map(|(_, job, aim)| (job, aim)).unzip();
        let symbols = self.planner.predicts().then_some(self.target.symbols);
        Some(Batch { start, jobs, aims, symbols, predictor: self.planner.predictor })
    }

    /// Takes a batch back. The runs that it has not made are handed out again. `executor` confirms
    /// findings.
    pub fn take_in(&mut self, mut batch: Executed, executor: &mut dyn Executor) {
        // A batch that waits for an earlier one may never be learned from, so this comes first.
        let made = batch.runs();
        let runs_waited_for = if batch.is_late { 1 } else { made.max(1) as u32 };
        self.tally.count_wait(batch.waited / runs_waited_for, batch.is_late);
        let next = batch.start + made as u64;
        let place = self.waiting.partition_point(|&(number, ..)| number < next);
        let left = batch.jobs.drain(made..).zip(batch.aims.drain(made..));
        for (offset, (job, aim)) in left.enumerate() {
            self.waiting.insert(place + offset, (next + offset as u64, job, aim));
        }
        self.early.insert(batch.start, batch);
        while !self.is_over()
            && let Some(batch) = self.early.remove(&self.tally.runs)
        {
            if let Err(error) = self.learn(batch, executor) {
                self.ending = Some(Ending::Failed(error));
            }
        }
    }

    fn learn(&mut self, batch: Executed, executor: &mut dyn Executor) -> Result<(), ExecutorError> {
        // Before the first run counts. They draw no random number of the search, and leave it as it is.
        for saved in &self.settings.saved[self.trials.len()..] {
            let mut trial = Trial::hold(self.target, saved, &mut self.findings, executor)?;
            if let (Some(origin), Some(shortcuts)) = (trial.origin.take(), self.planner.shortcuts())
            {
                shortcuts.begin_at(origin);
            }
            self.trials.push(trial);
        }
        let mut outcomes = match batch.outcomes {
            Err(loss @ (ExecutorError::Lost(_) | ExecutorError::Late(_))) => {
                self.tally.count_lost(loss);
                self.coverage.count(None);
                self.planner.lose(batch.aims.first().copied().flatten());
                self.go_on();
                return Ok(());
            }
            outcomes => outcomes?,
        };
        let mut analyses = batch.analyses.into_iter();
        for ((mut job, aim), outcome) in batch.jobs.into_iter().zip(batch.aims).zip(&mut outcomes) {
            self.coverage.count(Some(outcome.schedule_hash));
            self.tally.count(outcome, &self.findings)?;
            if self.sample.is_none() || self.tally.runs.is_power_of_two() {
                self.sample = Sample::of(&job.plan, outcome).or(self.sample.take());
            }
            let analysis = outcome.trace.as_ref().and_then(|_| analyses.next());
            let unordered = self.planner.learn(&mut job.plan, aim, outcome, analysis);
            self.findings.examine(executor, (self.tally.runs, &job.plan, outcome), &unordered)?;
            self.go_on();
            if self.is_over() {
                break;
            }
        }
        Ok(())
    }

    /// Decides what follows the run that has just been counted.
    fn go_on(&mut self) {
        if !self.settings.keep_going && self.findings.is_complete() {
            self.ending = Some(Ending::Found);
        } else if self.tally.runs >= self.max_runs() || self.is_pointless() {
            self.ending = Some(Ending::Spent);
        } else {
            self.plan_ahead();
            if self.planned == self.tally.runs {
                self.ending = Some(Ending::Spent);
            }
        }
    }

    /// Whether further runs would be of no use. An exhaustive search sees for itself when it has
    /// had every schedule.
    fn is_pointless(&self) -> bool {
        self.tally.is_hopeless() || self.planner.sweep.is_none() && self.tally.is_sequential()
    }

    fn plan_ahead(&mut self) {
        let goal = (self.tally.runs + self.lead()).min(self.max_runs());
        while self.planned < goal
            && let Some((job, aim)) = self.planner.next()
        {
            self.waiting.push_back((self.planned, job, aim));
            self.planned += 1;
        }
    }

    /// How many runs may be planned beyond those that have been taken in.
    fn lead(&self) -> u64 {
        let runs = self.tally.runs;
        let wanted = match self.planner.predicts() {
            true => runs.saturating_sub(CAREFUL_RUNS) / RUNS_PER_LEAD,
            false => runs,
        };
        (1 + wanted)
            .min((MAX_WORK_AHEAD / self.tally.work_per_run()).clamp(ENOUGH_AHEAD, MAX_AHEAD))
    }

    fn max_runs(&self) -> u64 {
        self.settings.budget.runs.unwrap_or(u64::MAX).max(1)
    }

    /// Whether it wants no more runs.
    pub fn is_over(&self) -> bool {
        self.ending.is_some()
    }

    /// How far it has got.
    pub fn progress(&self) -> Progress {
        let (predicted, findings) = (self.planner.fates.len(), self.findings.errors());
        Progress { runs: self.tally.runs, predicted, findings }
    }

    /// The share of its latest runs that had an interleaving not seen before, from 0 to 1.
    pub fn novelty(&self) -> f64 {
        self.coverage.novelty()
    }

    /// About how many bytes it holds while it is paused.
    pub fn footprint(&self) -> usize {
        let waiting = self.waiting.capacity() * 2 * size_of::<Job>();
        self.planner.footprint() + self.coverage.footprint() + waiting
    }

    /// Ends the search, which has taken `spent`, and gives the verdict. At least one batch must have
    /// been taken in. After `deadline`, only those runs are made that the verdict needs.
    pub fn finish(
        mut self,
        executor: &mut dyn Executor,
        spent: Duration,
        deadline: Option<Instant>,
    ) -> TestReport {
        let started = Instant::now();
        let result = match self.ending.take() {
            Some(Ending::Found) => Ok(()),
            Some(Ending::Failed(error)) => Err(error),
            Some(Ending::Spent) | None => self.settle(executor),
        };
        let seconds = (spent + started.elapsed()).as_secs_f64();
        let result =
            result.and_then(|()| self.check_whether_it_ever_passes(executor, backstop(deadline)));
        let result = result.and_then(|()| self.check_whether_it_repeats(executor));
        let result = result.and_then(|()| self.try_spurious_events(executor));
        let unsearched = unsearched::terms(&self.tally.unsearched, &self.findings.places);
        let candidates = self.planner.fates.report(&self.findings.places);
        let circumstances = Circumstances {
            early_timeouts: self.settings.config.early_timeouts,
            is_native: executor.lets_the_world_in(),
            has_unseen_atomics: self.target.has_unseen_atomics,
            has_suppressed: self.findings.has_suppressed(),
        };
        let has_account =
            result.is_ok() && (self.settings.keep_going || self.findings.errors() == 0);
        let sweep = self.planner.sweep.as_ref().filter(|_| has_account);
        let mut report = self.tally.report(self.target, self.findings, result);
        report.unsearched = if has_account { unsearched } else { Vec::new() };
        report.exploration = sweep.map(|it| it.summarise(&circumstances));
        if self.settings.verifies {
            exhaustive::judge(&mut report, &circumstances);
        }
        explain(self.target, &mut report, executor, deadline);
        self.trials.into_iter().for_each(|trial| trial.enter(&mut report));
        TestReport { seconds, candidates, coverage: self.coverage.series(), ..report }
    }

    /// Confirms what was left open in the hope of further runs.
    fn settle(&mut self, executor: &mut dyn Executor) -> Result<(), ExecutorError> {
        if !self.tally.is_mostly_cut_short() {
            self.findings.settle_conditions(executor, self.tally.runs)?;
        }
        self.findings.settle(executor, self.tally.runs)
    }

    /// Checks that the spurious events which a verdict has left out would have changed nothing.
    fn try_spurious_events(&mut self, executor: &mut dyn Executor) -> Result<(), ExecutorError> {
        let decides = self.settings.verifies && self.findings.errors() == 0;
        let explorer = self.planner.sweep.as_ref().map(|sweep| &sweep.explorer);
        if let Some(explorer) = explorer.filter(|it| decides && it.is_done())
            && let Some(at) = explorer.spurious.first_not_retried(executor)?
        {
            self.tally.unsearched.insert(Unsearched::Spurious, at);
        }
        Ok(())
    }

    /// A finding has been replayed, and so needs no such check, unless it may come of what earlier
    /// runs have left behind.
    fn check_whether_it_repeats(
        &mut self,
        executor: &mut dyn Executor,
    ) -> Result<(), ExecutorError> {
        let is_needed = |sample: &Sample| self.findings.errors() == 0 || sample.side_effects;
        let sample = self.sample.take().filter(|it| executor.lets_the_world_in() && is_needed(it));
        let result = sample.map_or(Ok(()), |sample| sample.check(executor, &self.findings));
        if let Err(ExecutorError::Failed(_)) = result {
            self.findings.disown();
        }
        result
    }

    /// A test that fails under every schedule is broken in the ordinary way, and no race is to blame.
    fn check_whether_it_ever_passes(
        &mut self,
        executor: &mut dyn Executor,
        deadline: Instant,
    ) -> Result<(), ExecutorError> {
        let Tally { runs, passed, .. } = self.tally;
        let concurrent = self.tally.concurrent || self.tally.read_random;
        let ends_a_run = |kind| {
            !matches!(
                kind,
                Kind::DataRace | Kind::AtomicityViolation | Kind::Unreached | Kind::Leak
            )
        };
        if passed > 0 || !self.findings.errors_mut().any(|finding| ends_a_run(finding.kind)) {
            return Ok(());
        }
        let chances =
            (SECOND_CHANCE_WORK / self.tally.work_per_run()).clamp(FEWEST_CHANCES, SECOND_CHANCES);
        let mut tried = runs;
        while concurrent && tried < runs + chances {
            match (Instant::now() >= deadline, tried - runs) {
                (true, ..FEWEST_CHANCES) => return Ok(()),
                (true, _) => break,
                (false, _) => {}
            }
            // The first is observed, since some strategies need to know how long threads are.
            let job = Job { plan: self.planner.undirected(Strategy::Auto), observe: tried == runs };
            if let Some(outcome) = executor.try_once(&job)? {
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
