//! Whether a forced race has caused a failure, and which findings only follow from another.

use std::collections::BTreeSet;

use racefuzz_report::{Counterexample, Finding, Kind, Participant, SegmentEvent};

use crate::describe::locations;

/// Whether the shortest run still has the race that a failure was found after: it is pre-empted at one
/// of the race's steps, or shows them all. A race that shrinking has removed was a coincidence.
pub fn is_borne_out(cause: &[Participant], example: &Counterexample) -> bool {
    let is_at = |event: &SegmentEvent, step: &Participant| {
        let [own, other] = [(&event.location, &event.caller), (&step.location, &step.caller)]
            .map(|(location, caller)| caller.as_ref().unwrap_or(location));
        (&own.file, own.line) == (&other.file, other.line)
    };
    let events = || example.segments.iter().flat_map(|segment| &segment.steps);
    let mut preemptions = events().filter(|event| event.step.is_none());
    preemptions.any(|event| cause.iter().any(|step| is_at(event, step)))
        || cause.iter().all(|step| events().any(|event| is_at(event, step)))
}

/// Puts each finding whose likely cause is reported too right after that one, as its consequence.
pub fn gather(findings: &mut Vec<Finding>) {
    let causes: Vec<_> = (findings.iter())
        .map(|finding| findings.iter().position(|other| is_cause(other, finding)))
        .collect();
    let mut all: Vec<_> = findings.drain(..).zip(causes).enumerate().collect();
    all.sort_by_key(|&(index, (_, cause))| (cause.unwrap_or(index), cause.is_some()));
    let mut root = 0;
    for (_, (finding, cause)) in all {
        if cause.is_none() {
            root = findings.len();
        }
        findings.push(Finding { consequence_of: cause.map(|_| root), ..finding });
    }
}

/// Whether `race` is the one that `failure` has followed. A race has no likely cause of its own.
fn is_cause(race: &Finding, failure: &Finding) -> bool {
    let accesses = match race.kind {
        // Any further sites are the orderings that are too weak.
        Kind::DataRace => &race.sites[..race.sites.len().min(2)],
        Kind::AtomicityViolation => &race.sites,
        _ => return false,
    };
    !failure.likely_cause.is_empty() && lines(accesses) == lines(&failure.likely_cause)
}

fn lines(participants: &[Participant]) -> BTreeSet<(&str, u32)> {
    locations(participants).map(|at| (&at.file[..], at.line)).collect()
}

#[cfg(test)]
mod tests {
    use racefuzz_report::{Location, Segment, Shortened};

    use super::*;

    fn finding(kind: Kind, sites: &[u32], likely_cause: &[u32]) -> Finding {
        let at = |&line: &u32| Participant {
            thread: "main".into(),
            access: "write".into(),
            object: None,
            label: "writes".into(),
            location: Location { line, ..Location::default() },
            caller: None,
        };
        let finding = Finding::new(kind, String::new(), sites.iter().map(at).collect());
        Finding { likely_cause: likely_cause.iter().map(at).collect(), ..finding }
    }

    #[test]
    fn a_race_is_a_cause_only_if_the_shortest_run_has_it() {
        // A pre-emption at line 1, and then steps at lines 2 and 3.
        let event = |line: u32| SegmentEvent {
            step: (line > 1).then_some(line.into()),
            label: String::new(),
            decisive: false,
            location: Location { line, ..Location::default() },
            caller: None,
        };
        let segment =
            Segment { thread: "main".into(), skipped: 0, steps: [1, 2, 3].map(event).into() };
        let example =
            Counterexample { shortened: Shortened::Fully, switches: 1, segments: vec![segment] };
        let holds = |lines: [u32; 2]| {
            is_borne_out(&finding(Kind::Panic, &[], &lines).likely_cause, &example)
        };
        assert_eq!([[1, 9], [2, 3], [2, 9], [8, 9]].map(holds), [true, true, false, false]);
    }

    #[test]
    fn a_failure_goes_under_the_race_that_it_has_followed_and_under_no_other() {
        let mut findings = vec![
            finding(Kind::Panic, &[9], &[4, 3]),
            finding(Kind::DataRace, &[1, 2], &[]),
            finding(Kind::DataRace, &[3, 4], &[]),
            finding(Kind::Deadlock, &[8], &[1, 5]),
        ];
        gather(&mut findings);
        let order = findings.iter().map(|it| (it.sites[0].location.line, it.consequence_of));
        assert_eq!(Vec::from_iter(order), [(1, None), (3, None), (9, Some(1)), (8, None)]);
    }
}
