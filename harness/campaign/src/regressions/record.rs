//! From a finding to its failure file: the turns of its shortest run, by source line.

use racefuzz_core::engine::{ActorId, OpKind};
use racefuzz_core::log::{LoggedSlice, SliceEnd};
use racefuzz_core::plan::{Plan, Seed};
use racefuzz_core::run::{ActorInfo, End, Outcome};
use racefuzz_core::schedule;
use racefuzz_core::trace::Event;
use racefuzz_core::wire::Job;
use racefuzz_report::files::failure::{Access, Failure, Input, Preemption, StoredSlice, Until};
use racefuzz_report::{Finding, Kind, Location};

use super::sources::Sources;
use super::trial::{is, places};
use crate::describe::Identity;
use crate::findings::Findings;
use crate::{Executor, Target};

/// A schedule with more holds or turns than these keeps only its last holds.
const MAX_HOLDS: usize = 16;
const MAX_TURNS: usize = 512;

/// The characters of a headline that are kept.
const LONGEST_MESSAGE: usize = 200;

/// The failure file for `finding`. None if no one run shows it.
///
/// If its run cannot be made now, as after Ctrl-C, the file has the seed and no schedule.
pub fn failure(
    target: &Target<'_>,
    cargo_target: &str,
    finding: &Finding,
    executor: &mut dyn Executor,
) -> Option<Failure> {
    let seed: Seed = finding.seed.parse().ok().filter(|_| finding.kind != Kind::Unreached)?;
    let rerun = finding.timeline.as_ref().and_then(|timeline| timeline.rerun.as_ref());
    let plan = Plan { logged: true, ..rerun.map_or(&seed.plan, |rerun| &rerun.plan).clone() };
    let timeless = plan.stops_time();
    let outcome = executor.try_once(&Job { plan, observe: true }).ok().flatten();

    let mut sources = Sources::new(target.symbols);
    let judge = Findings::new(target, &|_| false);
    let sightings = outcome.iter().flat_map(|outcome| judge.sightings(&seed, outcome));
    let identity = sightings.map(|it| it.identity).find(|it| is(it, finding));
    let defining = defining(finding, identity.as_ref());
    let mut lines: Vec<_> = defining.into_iter().filter_map(|at| sources.line(at)).collect();
    lines.sort();
    lines.dedup();

    let headline = finding.message.lines().next().unwrap_or_default();
    let mut failure = Failure {
        test: target.name.into(),
        target: cargo_target.into(),
        kind: finding.kind,
        message: headline.chars().take(LONGEST_MESSAGE).collect(),
        world: seed.plan.config,
        seed,
        timeless,
        sites: lines.into_iter().map(|line| sources.anchor(line)).collect(),
        inputs: Vec::new(),
        meeting: Vec::new(),
        schedule: Vec::new(),
        answers: Vec::new(),
    };
    if let Some(outcome) = &outcome {
        outcome.trace.iter().for_each(|trace| sources.absorb(trace));
        failure.inputs = (outcome.annotated.inputs.iter())
            .map(|it| Input { name: it.name.clone(), text: it.text.clone(), choice: it.value })
            .collect();
        failure.meeting = meeting(&failure, outcome, &mut sources).unwrap_or_default();
        failure.schedule = schedule(outcome, &mut sources).unwrap_or_default();
    }
    Some(failure)
}

/// The places that make `finding` the bug that it is. Bystanders differ from run to run, and must not
/// make one bug look like two.
fn defining<'a>(finding: &'a Finding, identity: Option<&Identity>) -> Vec<&'a Location> {
    let lines = identity.map_or(&[][..], |(_, lines)| lines);
    let is_named =
        |at: &&Location| lines.iter().any(|(file, line)| (file, *line) == (&at.file, at.line));
    let named: Vec<_> = places(finding).filter(is_named).collect();
    // Some bugs are known by a function or a region, and not by lines.
    match finding.sites.first() {
        Some(first) if named.is_empty() => vec![first.caller.as_ref().unwrap_or(&first.location)],
        _ => named,
    }
}

/// The accesses whose meeting is the failure.
fn meeting(failure: &Failure, run: &Outcome, sources: &mut Sources<'_>) -> Option<Vec<Access>> {
    let is_site = |access: &Access| failure.sites.contains(&access.at);
    let of_its_kind = run.hits.iter().filter(|meeting| match meeting.data_race() {
        Some(_) => failure.kind == Kind::DataRace,
        None => failure.kind == Kind::AtomicityViolation && meeting.forbidden,
    });
    let mut described = of_its_kind.filter_map(|meeting| {
        let accesses = meeting.steps.iter().map(|(_, op)| Some(sources.access(op)?.0));
        accesses.collect::<Option<Vec<_>>>()
    });
    described.find(|accesses| accesses.iter().all(is_site))
}

fn schedule(run: &Outcome, sources: &mut Sources<'_>) -> Option<Vec<StoredSlice>> {
    let (log, events) = (run.log.as_ref()?, &run.trace.as_ref()?.events);
    let turns = match (&run.end, log.last_livelock_check) {
        // The others only prove the livelock.
        (End::Livelock(_), Some((leading, _))) => &log.slices[..leading],
        _ => &log.slices[..],
    };
    let is_held = |taken: &&LoggedSlice| taken.end == SliceEnd::Preempted;
    let mut kept: Vec<_> = turns.iter().collect();
    if kept.len() > MAX_TURNS || turns.iter().filter(is_held).count() > MAX_HOLDS {
        kept.retain(is_held);
        kept.drain(..kept.len().saturating_sub(MAX_HOLDS));
    }
    let turn = |taken: &LoggedSlice| {
        let until = match taken.slice.until {
            schedule::Until::Stuck => Until::Waits,
            schedule::Until::GivesWay => Until::Yields,
            schedule::Until::Steps(steps) => Until::Steps(steps.max(1)),
            schedule::Until::Reaches { occurrence, .. } => hold(taken, occurrence, events, sources)
                .map_or(Until::Yields, |hold| Until::Held(Box::new(hold))),
        };
        StoredSlice { thread: spawn_path(&run.actors, taken.actor), until }
    };
    Some(kept.into_iter().map(turn).collect())
}

/// The hold that ends `taken`, at a statement that its thread has passed `earlier` times.
///
/// One line may be compiled to several statements, and to others in the next build. So visits are
/// counted for the line, and not for the statement.
fn hold(
    taken: &LoggedSlice,
    earlier: u32,
    events: &[Event],
    sources: &mut Sources<'_>,
) -> Option<Preemption> {
    let (before, spot) = sources.access(&taken.pending)?;
    let is_own = |event: &Event| event.actor == taken.actor && !event.quiet;
    let key = taken.pending.statement.key();
    let visits =
        events.iter().enumerate().filter(|(_, it)| is_own(it) && it.op.statement.key() == key);
    let resumes = visits.map(|(index, _)| index).nth(earlier as usize).unwrap_or(events.len());
    let past = &events[..resumes];

    let alike = sources.statements(&spot, &before);
    let passes = past.iter().filter(|it| is_own(it) && alike.contains(&it.op.statement)).count();
    let meanwhile = past.rsplit(is_own).next().unwrap_or_default();
    let mut rivals = meanwhile.iter().filter(|other| {
        !other.quiet && other.op.kind != OpKind::Unlock && other.op.conflicts_with(&taken.pending)
    });
    let overtaken_by = rivals.find_map(|other| Some(sources.access(&other.op)?.0));
    Some(Preemption { before, occurrence: (passes as u32).max(earlier) + 1, overtaken_by })
}

fn spawn_path(threads: &[ActorInfo], thread: ActorId) -> Vec<u32> {
    let lineage = |id: ActorId| Some(threads.get(id.index())?.lineage);
    let ancestry = std::iter::successors(lineage(thread), |child| lineage(child.parent?));
    let mut path: Vec<_> = ancestry.filter_map(|it| it.parent.map(|_| it.ordinal)).collect();
    path.reverse();
    path
}
