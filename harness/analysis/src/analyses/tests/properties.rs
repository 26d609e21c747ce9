//! Seeded random traces against the oracle. `RACEFUZZ_CASES` sets how many.

use std::collections::BTreeSet;

use super::oracle::Oracle;
use super::{from_text, run};
use crate::analyses::Predictor::{self, *};
use crate::analyses::seqcheck::{Feasibility, SeqCheck};
use crate::analyses::witness::Witness;
use crate::analyses::{Finding, Soundness};
use crate::trace::tests::{Dice, random_text};
use crate::trace::{EventId, Recording, Space};

/// Traces of two to four threads, each with its text and dice for more.
fn cases() -> impl Iterator<Item = (String, Recording, Dice)> {
    let count = std::env::var("RACEFUZZ_CASES").map_or(3000, |count| count.parse().unwrap());
    (0..count).map(|seed| {
        let mut dice = Dice::new(seed);
        let text = random_text(&mut dice);
        let recording = from_text(&text);
        (text, recording, dice)
    })
}

fn ids(finding: &Finding) -> impl Iterator<Item = usize> {
    finding.events.iter().map(|(id, _)| id.index())
}

/// Each event has a location of its own, so every pair is a race of its own.
fn pairs<'a>(races: impl IntoIterator<Item = &'a Finding>) -> BTreeSet<[usize; 2]> {
    races.into_iter().map(|race| [0, 1].map(|side| race.events[side].0.index())).collect()
}

fn races(recording: &Recording, analysis: Predictor) -> BTreeSet<[usize; 2]> {
    let findings = run(recording, analysis);
    let pairs = pairs(&findings.races);
    let racy: BTreeSet<_> = pairs.iter().map(|[_, later]| later).collect();
    assert_eq!(findings.racy_events, racy.len() as u64);
    pairs
}

fn is_predictable(oracle: &Oracle<'_>, witness: &Witness) -> bool {
    witness.events().try_fold(Oracle::START, |state, id| oracle.step(&state, id.index())).is_some()
}

fn has_two_threads(recording: &Recording) -> bool {
    recording.summary.names.count(Space::Thread) <= 2
}

#[test]
fn weaker_relations_find_more() {
    let nestings =
        [(Shb, Hb), (Hb, Wcp), (Wcp, Sdp), (Sdp, Wdp), (Wcp, Dc), (Dc, Wdp), (Wdp, Hybrid)];
    let mut is_strict = nestings.map(|_| false);
    for (text, recording, _) in cases() {
        for ((fewer, more), is_strict) in nestings.into_iter().zip(&mut is_strict) {
            let [few, many] = [fewer, more].map(|analysis| races(&recording, analysis));
            assert!(few.is_subset(&many), "{fewer:?} {few:?}, {more:?} {many:?} in {text}");
            *is_strict |= few != many;
        }
    }
    assert_eq!(is_strict, nestings.map(|_| true), "the traces must tell the relations apart");
}

#[test]
fn each_result_is_as_sound_as_it_says() {
    let mut verdicts = BTreeSet::new();
    for (text, recording, _) in cases() {
        let oracle = Oracle::new(&recording);
        let bugs = oracle.bugs();
        assert!(races(&recording, Wdp).is_superset(&bugs.races), "WDP misses one in {text}");
        assert!(races(&recording, Shb).is_subset(&bugs.races), "SHB invents one in {text}");
        let has_bug = !bugs.races.is_empty() || bugs.can_get_stuck;
        let is_claimed =
            run(&recording, Sdp).races.iter().any(|race| race.soundness == Soundness::Sound);
        assert!(has_bug || !is_claimed, "SDP is unsound for {text}");
        for race in [Dc, Wdp].into_iter().flat_map(|analysis| run(&recording, analysis).races) {
            let is_real = pairs([&race]).is_subset(&bugs.races);
            match race.soundness {
                Soundness::Witnessed => {
                    assert!(is_real && is_predictable(&oracle, &race.witness.unwrap()), "{text}")
                }
                Soundness::Refuted => assert!(!is_real, "{race:?} in {text}"),
                _ => assert!(!has_two_threads(&recording), "{race:?} in {text}"),
            }
            verdicts.insert(race.soundness);
        }
    }
    assert!(verdicts.is_superset(&[Soundness::Witnessed, Soundness::Refuted].into()));
}

#[test]
fn seqcheck_finds_exactly_the_real_bugs_unless_it_says_otherwise() {
    let mut counts = [0; 3];
    for (text, recording, _) in cases() {
        let oracle = Oracle::new(&recording);
        let (bugs, found) = (oracle.bugs(), run(&recording, Predictor::SeqCheck));
        let deadlocks: BTreeSet<_> = found.deadlocks.iter().map(|d| ids(d).collect()).collect();
        assert!(pairs(&found.races).is_subset(&bugs.races), "{text}");
        assert!(deadlocks.is_subset(&bugs.deadlocks), "{text}");
        if found.limits.is_empty() || has_two_threads(&recording) {
            assert_eq!((pairs(&found.races), deadlocks), (bugs.races, bugs.deadlocks), "{text}");
        }
        for violation in &found.atomicity_violations {
            assert!(oracle.allows(&ids(violation).collect::<Vec<_>>(), &[]), "{text}");
        }
        let kinds = [&found.races, &found.deadlocks, &found.atomicity_violations];
        for (kind, count) in kinds.into_iter().zip(&mut counts) {
            assert!(
                kind.iter().all(|f| is_predictable(&oracle, f.witness.as_ref().unwrap())),
                "{text}"
            );
            *count += kind.len();
        }
    }
    assert!(counts.iter().all(|&count| count >= 10), "{counts:?}");
}

#[test]
fn queries_are_answered_rightly_and_on_two_threads_always() {
    let mut answers = [0; 2];
    for (text, recording, mut dice) in cases().filter(|case| !case.1.events.is_empty()) {
        let (oracle, mut seqcheck) = (Oracle::new(&recording), SeqCheck::new(&recording));
        for _ in 0..8 {
            let mut sequence = Vec::new();
            for _ in 0..2 + dice.below(3) {
                let id = dice.below(recording.events.len());
                sequence.extend((!sequence.contains(&id)).then_some(id));
            }
            let adjacent: Vec<_> = (0..sequence.len() - 1).filter(|_| dice.below(3) == 0).collect();
            let events: Vec<_> = sequence.iter().map(|&id| EventId(id as u32)).collect();
            let pairs: Vec<_> = adjacent.iter().map(|&at| (events[at], events[at + 1])).collect();
            let is_feasible = oracle.allows(&sequence, &adjacent);
            let is_right = match seqcheck.check(&events, &pairs).unwrap() {
                Feasibility::Feasible(witness) => is_feasible && is_predictable(&oracle, &witness),
                Feasibility::Infeasible => !is_feasible,
                Feasibility::Unknown => !has_two_threads(&recording),
            };
            assert!(is_right, "{sequence:?} with {adjacent:?} is {is_feasible} in {text}");
            answers[usize::from(is_feasible)] += 1;
        }
    }
    assert!(answers.iter().all(|&count| count >= 100), "{answers:?}");
}
