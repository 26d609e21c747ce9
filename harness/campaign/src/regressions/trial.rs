//! Trying one saved failure in a build that may have changed.
//!
//! The attempts go from the exact to the general:
//!
//! 1. The seed, if this is its build.
//! 2. The schedule. A line's statements are known only once a run has been there, and some lines
//!    run only after an earlier hold, so this is repeated while it teaches anything.
//! 3. In turn: the schedule at other occurrences, and the held statements as candidates, for any
//!    thread and occurrence under a random schedule.

use std::collections::BTreeSet;

use racefuzz_analysis::predict;
use racefuzz_core::candidate::CandidateKind;
use racefuzz_core::engine::{ActorKey, Rng, Stream};
use racefuzz_core::plan::{Plan, Policy, Seed};
use racefuzz_core::run::Outcome;
use racefuzz_core::schedule::{Schedule, TimeSlice, Until};
use racefuzz_core::symbols::{Statement, Symbols};
use racefuzz_core::wire::Job;
use racefuzz_report::files::candidates::{Line, Written, WrittenStep};
use racefuzz_report::files::failure::{self, Access, Anchor, Failure, Likeness, Preemption};
use racefuzz_report::{Finding, Kind, Location, Recurrence, Regression, TestReport};

use super::Saved;
use super::sources::Sources;
use crate::describe::Identity;
use crate::exhaustive::Origin;
use crate::fates::Fates;
use crate::findings::Findings;
use crate::given::Given;
use crate::{Executor, ExecutorError, Target};

/// The most runs for one file, and about the most events. The second attempt is always completed.
const MAX_RUNS: u64 = 64;
const MAX_EVENTS: u64 = 1 << 22;

/// What came of trying one file.
pub(crate) struct Trial {
    pub regression: Regression,
    pub steps: u64,
    /// Its last run that has a trace.
    pub origin: Option<Origin>,
    /// Its bug as this build has it, if it is still there.
    bug: Option<Identity>,
}

/// Where the parties to `finding` stand, and where they were called from.
pub(super) fn places(finding: &Finding) -> impl Iterator<Item = &Location> {
    finding.sites.iter().flat_map(|party| party.caller.iter().chain([&party.location]))
}

/// Whether `finding` is of the bug with this identity. Line 0 there marks a name, which for a
/// livelock is a function's.
pub(super) fn is((kind, lines): &Identity, finding: &Finding) -> bool {
    let has = |(name, line): &(String, u32)| match line {
        0 => *kind != Kind::Livelock || places(finding).any(|at| at.function == *name),
        _ => places(finding).any(|at| at.line == *line && at.file == *name),
    };
    *kind == finding.kind && lines.iter().all(has)
}

impl Trial {
    /// Tries `saved`. Whatever its runs show goes to `findings`.
    pub fn hold(
        target: &Target<'_>,
        saved: &Saved,
        findings: &mut Findings<'_>,
        executor: &mut dyn Executor,
    ) -> Result<Self, ExecutorError> {
        let mut attempts = Attempts {
            failure: &saved.failure,
            target,
            findings,
            executor,
            sources: Sources::new(target.symbols),
            rng: Rng::new(0, Stream::Campaign),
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
        let suspects = forced(&saved.failure).flat_map(|it| attempts.statements(it)).collect();
        let origin = attempts.latest.map(|(plan, outcome)| Origin { plan, outcome, suspects });
        Ok(Self { regression, steps: attempts.steps, origin, bug: attempts.bug })
    }

    /// Puts it into `report`, and tells its finding which file it is from.
    pub fn enter(self, report: &mut TestReport) {
        let is_its = |finding: &&mut Finding| self.bug.as_ref().is_some_and(|bug| is(bug, finding));
        if let Some(finding) = report.findings.iter_mut().find(is_its) {
            finding.notes.push(format!("this is the bug of {}", self.regression.file));
            finding.file = Some(self.regression.file.clone());
        }
        report.regressions.push(self.regression);
    }
}

/// The accesses whose order `failure` forces.
fn forced(failure: &Failure) -> impl Iterator<Item = &Access> {
    let held = failure.holds().flat_map(|hold| hold.overtaken_by.iter().chain([&hold.before]));
    failure.meeting.iter().chain(held)
}

struct Attempts<'a, 'f> {
    failure: &'a Failure,
    target: &'a Target<'a>,
    findings: &'a mut Findings<'f>,
    executor: &'a mut dyn Executor,
    sources: Sources<'a>,
    rng: Rng,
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
        let failure = self.failure;
        if failure.seed.subject == self.target.subject {
            self.run(failure.seed.plan.clone())?;
        }
        let mut tried = Vec::new();
        while self.bug.is_none() && tried.len() < failure.holds().count() + 2 {
            let plan = self.scripted(false);
            if tried.contains(&plan) {
                break;
            }
            tried.push(plan.clone());
            self.run(plan)?;
        }
        let (written, mut fates) = (self.candidates(), Fates::default());
        let symbols: &dyn Symbols = self.target.symbols;
        let mut given = Given::new(&written, symbols, &mut fates);
        while self.bug.is_none() && self.runs < MAX_RUNS && self.events < MAX_EVENTS {
            let Some((_, Outcome { trace: Some(trace), actors: threads, work, .. })) = &self.latest
            else {
                break;
            };
            given.absorb(trace, &predict::analyse(trace, threads, symbols).contended, &mut fates);
            // A thread may have to wait for nearly all the work of all the others.
            let patience = (2 * work).max(256).next_power_of_two().ilog2() as u8;
            let plan = if self.runs.is_multiple_of(3) {
                self.scripted(true)
            } else {
                let count = 1 + self.rng.below(written.len().clamp(1, 4));
                let candidates = (0..count).filter_map(|_| Some(given.next()?.1)).collect();
                let base = Plan::undirected(self.rng.bits(), Policy::POS, failure.world);
                Plan {
                    candidates,
                    postponement_timeout: patience,
                    inputs: failure.pinned(),
                    ..base
                }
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
        let check_ordering = self.failure.seed.check_ordering;
        let seed = Seed { subject: self.target.subject.clone(), plan: job.plan, check_ordering };
        for sighting in self.findings.adopt(self.executor, &seed, &outcome)? {
            if self.is_its_bug(&sighting.finding) {
                self.bug = Some(sighting.identity);
            } else {
                self.fails_otherwise |= !sighting.is_warning;
            }
        }
        if outcome.trace.is_some() {
            self.latest = Some((seed.plan, outcome));
        }
        Ok(())
    }

    /// A bug of its kind is its own if it is at all of its sites that are still there.
    fn is_its_bug(&mut self, finding: &Finding) -> bool {
        let lines: Vec<_> = places(finding).filter_map(|at| self.sources.line(at)).collect();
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

    /// The schedule, as far as its statements are known, and perhaps at other occurrences.
    fn scripted(&mut self, vary: bool) -> Plan {
        let failure = self.failure;
        let turn = |turn: &failure::StoredSlice| {
            let thread = ActorKey::of_path(&turn.thread);
            let until = match &turn.until {
                failure::Until::Waits => Until::Stuck,
                failure::Until::Yields => Until::GivesWay,
                failure::Until::Steps(steps) => Until::Steps(*steps),
                failure::Until::Held(hold) => {
                    self.end(thread, hold, vary).unwrap_or(Until::GivesWay)
                }
            };
            TimeSlice { actor: thread, until }
        };
        let turns = failure.schedule.iter().map(turn).collect();
        let racing = failure.meeting.iter().filter(|_| failure.kind == Kind::DataRace);
        let stops = racing.flat_map(|access| self.statements(access)).map(Statement::key).collect();
        let script = Schedule { slices: turns, extra_points: stops, stops_time: failure.timeless };
        // The same random numbers, for a program that draws any.
        let (random, policy) = (failure.seed.plan.random, Policy::Replay(Box::new(script)));
        Plan { inputs: failure.pinned(), ..Plan::undirected(random, policy, failure.world) }
    }

    /// Where `thread` must stop for `hold`, going by the way that it took in the latest run.
    fn end(&mut self, thread: ActorKey, hold: &Preemption, vary: bool) -> Option<Until> {
        let (alike, (_, run)) = (self.statements(&hold.before), self.latest.as_ref()?);
        let visits: Vec<_> = (run.trace.iter().flat_map(|trace| &trace.events))
            .filter(|event| !event.quiet && alike.contains(&event.op.statement))
            .filter(|it| run.actors.get(it.actor.index()).is_some_and(|t| t.lineage.key == thread))
            .map(|event| event.op.statement.key())
            .collect();
        let mut earlier = hold.occurrence as usize - 1;
        if vary && self.rng.one_in(2) {
            earlier = self.rng.below(visits.len().max(1));
        }
        let statement = *visits.get(earlier).or(visits.last()).unwrap_or(&alike.first()?.key());
        let others = visits.iter().take(earlier).filter(|&&visit| visit != statement).count();
        Some(Until::Reaches { statement, occurrence: (earlier - others) as u32 })
    }

    /// Its meeting and its holds as candidates, at the lines that they have now.
    fn candidates(&self) -> Vec<Written> {
        let failure = self.failure;
        let written = |shape, accesses: Vec<&Access>| {
            let step = |access: &Access| {
                let (at, caller) = self.sources.locate(access)?;
                Some(WrittenStep { caller, ..at.into() })
            };
            let steps = accesses.into_iter().map(step).collect::<Option<_>>()?;
            Some(Written {
                atomic: shape == CandidateKind::Atomicity,
                ..Written::new(shape, steps)
            })
        };
        let shape = if failure.kind == Kind::DataRace {
            CandidateKind::Race
        } else {
            CandidateKind::Atomicity
        };
        let meeting =
            (!failure.meeting.is_empty()).then(|| (shape, failure.meeting.iter().collect()));
        let races = failure.holds().filter_map(|hold| {
            Some((CandidateKind::Race, vec![hold.overtaken_by.as_ref()?, &hold.before]))
        });
        races.chain(meeting).filter_map(|(shape, accesses)| written(shape, accesses)).collect()
    }

    /// The verdict, and what has become of lines that are not as they were.
    fn verdict(&self) -> (Recurrence, Vec<String>) {
        if self.bug.is_some() {
            return (Recurrence::Reproduced, Vec::new());
        }
        let (mut verdict, mut notes) = (Recurrence::Tried, Vec::new());
        for access in forced(self.failure) {
            let Anchor { line, text, .. } = &access.at;
            let was =
                if text.is_empty() { line.to_string() } else { format!("`{text}` of {line}") };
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
        // A schedule that holds no thread has only its sites to go by.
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
