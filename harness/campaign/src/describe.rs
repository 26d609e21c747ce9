//! From what happened in a run to findings that explain themselves.

mod annotated;
mod failure;
mod leak;
mod waiting;

use racefuzz_analysis::predict::{Unordered, Weakness};
use racefuzz_core::engine::{OpKind, Ordering, Step};
use racefuzz_core::run::{End, Outcome, STACK_OVERFLOW};
use racefuzz_core::scheduler::Hit;
use racefuzz_report::{Finding, Kind, Participant};

pub(super) use self::annotated::unreached;
use super::parties::{Cast, words};

/// What makes two findings one bug: the kind, and the lines of the statements that define it.
pub(super) type Identity = (Kind, Vec<(String, u32)>);

/// A finding that has no seed yet.
pub(super) struct Sighting {
    pub identity: Identity,
    pub finding: Finding,
    pub is_warning: bool,
    /// The lines that must change, where that is known.
    pub remedy: Vec<(String, u32)>,
}

impl Sighting {
    /// A sighting that is identified by its first `defining` parties.
    fn new(kind: Kind, message: String, sites: Vec<Participant>, defining: usize) -> Self {
        let places = |party: &Participant| [Some(party.location.clone()), party.caller.clone()];
        let mut lines: Vec<_> = sites
            .iter()
            .take(defining)
            .flat_map(places)
            .flatten()
            .map(|at| (at.file, at.line))
            .collect();
        lines.sort_unstable();
        lines.dedup();
        let finding = Finding {
            kind,
            message,
            seed: String::new(),
            first_run: 0,
            hits: 1,
            schedule: String::new(),
            sites,
            likely_cause: Vec::new(),
            notes: Vec::new(),
            output: String::new(),
            preemptions: None,
            story: None,
            file: None,
            timeline: None,
            inputs: Default::default(),
        };
        Self { identity: (kind, lines), finding, is_warning: false, remedy: Vec::new() }
    }

    fn note(mut self, note: impl Into<String>) -> Self {
        self.finding.notes.push(note.into());
        self
    }

    /// Adds what every finding says of its run.
    pub fn in_run(mut self, outcome: &Outcome) -> Self {
        self.finding.schedule = format!("{:016x}", outcome.schedule_hash);
        self.finding.output = failure::output(outcome);
        let inputs = &outcome.annotated.inputs;
        // Numbers, booleans and most strings look in JSON as they do in Rust.
        let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
        self.finding.inputs = inputs.iter().map(|it| (it.name.clone(), value(&it.text))).collect();
        let shown: Vec<_> = inputs.iter().map(|it| format!("{} = {}", it.name, it.text)).collect();
        match shown.len() {
            0 => self,
            1 => self.note(format!("the input is {}", shown[0])),
            _ => self.note(format!("the inputs are {}", shown.join(", "))),
        }
    }
}

/// Everything that went wrong in a run, in the order in which it did.
pub(super) fn sightings(outcome: &Outcome, cast: &Cast<'_>) -> Vec<Sighting> {
    let ending = ending(outcome, cast);
    let mut sightings = Vec::new();
    for meeting in &outcome.hits {
        let sighting = match meeting.data_race() {
            // That is the use after free itself.
            Some([(_, first), _])
                if first.kind == OpKind::Free && matches!(outcome.end, End::Freed { .. }) =>
            {
                continue;
            }
            Some(accesses) => {
                race(accesses, cast).note("both threads stood at these accesses at the same moment")
            }
            None if meeting.forbidden => {
                let message = "another thread got inside a region that is declared atomic".into();
                let parties = meeting.steps.iter().map(|&step| cast.doing(step)).collect();
                Sighting::new(Kind::AtomicityViolation, message, parties, meeting.steps.len())
            }
            None => continue,
        };
        sightings.push(sighting.note(match &ending {
            Some(ending) if !ending.is_warning => "the run went on, and then failed",
            _ if outcome.end == End::Passed => {
                "the run went on and passed; in another order it may not"
            }
            _ => "the run went on, but did not come to an end",
        }));
    }
    let intrusions = outcome.annotated.intrusions.iter();
    sightings.extend(intrusions.map(|intrusion| annotated::intrusion(intrusion, cast)));
    sightings.extend(outcome.annotated.leak.iter().map(|leak| {
        let mut sighting = leak::leak(leak, cast);
        sighting.finding.likely_cause = likely_cause(outcome, cast);
        sighting
    }));
    sightings.extend(ending.map(|mut ending| {
        ending.finding.likely_cause = likely_cause(outcome, cast);
        let Some(wait) = outcome.annotated.spurious_wake_up else { return ending };
        let (name, at) = (cast.quoted(wait.0), cast.doing(wait).location);
        ending.note(format!(
            "in this run {name} woke from the wait at {}:{} without a signal, as POSIX allows",
            at.file, at.line
        ))
    }));
    sightings.into_iter().map(|sighting| sighting.in_run(outcome)).collect()
}

fn race(accesses: [Step; 2], cast: &Cast<'_>) -> Sighting {
    let [first, second] = accesses.map(|(thread, op)| (cast.quoted(thread), words(op.kind).1));
    let message = format!(
        "{} {} memory that {} {}, with nothing to order them",
        first.0, first.1, second.0, second.1
    );
    let mut sighting =
        Sighting::new(Kind::DataRace, message, accesses.map(|act| cast.doing(act)).into(), 2);
    if accesses.iter().any(|(_, op)| op.kind.is_volatile()) {
        sighting.is_warning = true;
        return sighting.note("a race on volatile accesses is often meant, as in a seqlock");
    }
    sighting
}

/// A data race that was seen in a trace rather than forced.
pub(super) fn unordered(found: &Unordered, outcome: &Outcome, cast: &Cast<'_>) -> Sighting {
    let mut sighting = race([found.earlier, found.later], cast);
    for &Weakness { at, has, needs } in &found.weaknesses {
        let (access, verb) = words(at.1.kind);
        let party = cast.party(at, access, format!("{verb} with `{has:?}`, which is too weak"));
        let (file, line) = (&party.location.file, party.location.line);
        let side = if needs == Ordering::Release { "before" } else { "after" };
        sighting = sighting.note(format!(
            "the `{has:?}` access at {file}:{line} needs `{needs:?}`, or a `fence({needs:?})` {side} it"
        ));
        sighting.remedy.push((file.clone(), line));
        sighting.finding.sites.push(party);
    }
    let why = "one came after the other in this run, but the memory model does not order them";
    sighting.note(why).in_run(outcome)
}

/// The way that a run ended, if that is a finding or a warning.
fn ending(outcome: &Outcome, cast: &Cast<'_>) -> Option<Sighting> {
    Some(match &outcome.end {
        End::Passed | End::Uncontrolled { .. } | End::Remote { .. } => return None,
        End::CutShort(spinners) if spinners.is_empty() => return None,
        End::CutShort(spinners) => waiting::suspected_livelock(spinners, cast),
        End::Livelock(waiters) => waiting::livelock(waiters, cast),
        End::Deadlock(waiters) => waiting::deadlock(waiters, cast),
        End::Failed { status, exit, panics, verdict } => {
            failure::failure(*status, *exit, panics, verdict, &outcome.output, cast)
        }
        End::Freed { access, free, allocation } => {
            let (name, (noun, verb)) = (cast.quoted(access.0), words(access.1.kind));
            let (kind, label) = match access.1.kind {
                OpKind::Free => (Kind::DoubleFree, "frees it again".into()),
                _ => (Kind::UseAfterFree, format!("{verb} it afterwards")),
            };
            let freer = if free.0 == access.0 { "it".into() } else { cast.quoted(free.0) };
            let parties = vec![
                cast.party(*access, noun, label),
                cast.party(*free, "free", "frees the memory"),
                cast.party(*allocation, "allocate", "allocates the memory"),
            ];
            Sighting::new(
                kind,
                format!("{name} {verb} memory that {freer} has already freed"),
                parties,
                2,
            )
        }
        End::Crash { what, at } => {
            let message = format!("{what}, in {}", cast.quoted(at.0));
            // Which line of a recursion overflows is chance.
            let defining = usize::from(what != STACK_OVERFLOW);
            Sighting::new(Kind::Crash, message, vec![cast.party(*at, "crash", "crashes")], defining)
        }
    })
}

/// The forced race that a failure followed: a data race if there was one, or else the last.
fn likely_cause(outcome: &Outcome, cast: &Cast<'_>) -> Vec<Participant> {
    // A lock cycle, or the race with a free, is the failure itself and not its cause.
    let is_the_failure = |meeting: &Hit| match (&outcome.end, meeting.steps.last()) {
        (End::Deadlock(waiters), _) => meeting
            .steps
            .iter()
            .rev()
            .take(2)
            .all(|step| waiters.iter().any(|waiter| waiter.at == *step)),
        (End::Freed { access, free, .. }, Some(last)) => {
            last == access && meeting.steps[0] == *free
        }
        _ => false,
    };
    let rank = |meeting: &&Hit| (meeting.data_race().is_some(), meeting.candidate);
    let cause = outcome.hits.iter().max_by_key(rank).filter(|meeting| !is_the_failure(meeting));
    cause.map_or(Vec::new(), |meeting| meeting.steps.iter().map(|&step| cast.doing(step)).collect())
}
