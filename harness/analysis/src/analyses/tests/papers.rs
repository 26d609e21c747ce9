//! The examples of the papers.

use super::oracle::Oracle;
use super::{from_text, run, variables};
use crate::analyses::Predictor::*;
use crate::analyses::Soundness;
use crate::analyses::seqcheck::{Feasibility, SeqCheck};
use crate::trace::{EventId, Recording};

/// The figures of Genç et al., as their test programs have them; 6(a) is made after the text. Each
/// with the variable that races under HB, WCP, SDP, DC and WDP, and in truth.
const FIGURES: [(&str, &str, &str); 10] = [
    (
        "1(b)",
        "T1: acq(m) r(z) w(y) br rel(m); \
         T2: acq(m) w(z) w(x) rel(m); \
         T3: acq(m) r(x) br rel(m) r(y)",
        "- - - - y y",
    ),
    (
        "1(e)",
        "T1: acq(m) r(z) br w(y) rel(m); \
         T2: acq(m) w(z) w(x) rel(m); \
         T3: acq(m) r(x) br rel(m) r(y)",
        "- - - - y -",
    ),
    ("2(a)", "T1: acq(m) r(x) br w(y) rel(m); T2: acq(m) w(x) rel(m) r(y)", "- - - - y -"),
    ("2(b)", "T1: acq(m) w(y) r(x) br rel(m); T2: acq(m) w(x) rel(m) r(y)", "- - - - y y"),
    (
        "3(a)",
        "T1: acq(m) w(x) w(y) rel(m); T2: acq(m) w(x) rel(m) r(y) acq(m) r(x) rel(m) br",
        "- - y - y y",
    ),
    (
        "3(c)",
        "T1: acq(m) w(x) acq(o) r(v) w(v) br rel(o) w(y) rel(m); \
         T2: acq(m) w(x) rel(m) acq(o) r(v) w(v) br rel(o) r(x) br r(y)",
        "- - - - y -",
    ),
    (
        "3(d)",
        "T1: acq(a) acq(b) acq(c) w(x) rel(c) rel(b) acq(d) rel(d) w(y) rel(a); \
         T2: acq(b) w(x) rel(b) acq(a) rel(a) acq(d) acq(c) r(x) br rel(c) r(y) rel(d)",
        "- - - - y -",
    ),
    ("4(a)", "T1: w(y) acq(m) w(x) rel(m); T2: acq(m) r(x) rel(m) r(y)", "- - - - y y"),
    ("4(c)", "T1: w(y) acq(m) w(x) rel(m); T2: acq(m) r(x) r(y) br rel(m)", "- - - - y y"),
    ("6(a)", "T1: w(y) acq(m) w(x) rel(m); T2: acq(m) r(x) rel(m) br r(y)", "- - - - - -"),
];

/// Conflicts between writes, after the same authors' further tests.
const WRITES: [(&str, &str); 6] = [
    ("T1: acq(m) w(x) w(y) rel(m); T2: acq(m) w(x) rel(m) r(y)", "- - y - y y"),
    (
        "T1: w(y) acq(m) w(x) rel(m); T2: acq(m) w(x) rel(m); T3: acq(m) w(x) rel(m) w(y)",
        "- - - - y y",
    ),
    (
        "T1: acq(m) w(x) rel(m); T2: acq(m) w(y) w(x) rel(m); T3: acq(m) w(x) rel(m) w(y)",
        "- - y - y y",
    ),
    (
        "T1: r(y) acq(n) rel(n) acq(m) w(x) rel(m); T2: acq(n) acq(m) w(x) rel(m) rel(n) w(y)",
        "- - - - y y",
    ),
    (
        "T1: acq(n) rel(n) acq(m) r(y) w(x) rel(m); T2: acq(n) acq(m) w(x) rel(m) rel(n) w(y)",
        "- - y - y y",
    ),
    (
        "T1: acq(m) w(x) rel(m); \
         T2: acq(m) w(x) rel(m) acq(n) w(y) rel(n); \
         T3: acq(n) r(y) br rel(n) w(x)",
        "- - - - x x",
    ),
];

#[test]
fn each_relation_gives_the_verdict_of_genc_et_al() {
    let writes = WRITES.map(|(text, verdicts)| (text, text, verdicts));
    for (name, text, verdicts) in FIGURES.into_iter().chain(writes) {
        // Their traces have every branch, even where that is none.
        let recording = from_text(&format!("{text}; idle: br"));
        let mut found = [Hb, Wcp, Sdp, Dc, Wdp]
            .map(|analysis| variables(&recording, &run(&recording, analysis).races))
            .to_vec();
        let races = run(&recording, Wdp).races;
        assert!(races.iter().all(|race| race.soundness != Soundness::Candidate), "{name}");
        let real =
            variables(&recording, races.iter().filter(|r| r.soundness == Soundness::Witnessed));
        assert_eq!(real.is_empty(), Oracle::new(&recording).bugs().races.is_empty(), "{name}");
        found.push(real);
        assert_eq!(
            found,
            verdicts.split(' ').map(|v| v.replace('-', "")).collect::<Vec<_>>(),
            "{name}"
        );
    }
}

/// The answer for the events with these numbers, from 1 as in the figures.
fn ask(recording: &Recording, sequence: &[u32], are_adjacent: bool) -> Feasibility {
    let events: Vec<_> = sequence.iter().map(|number| EventId(number - 1)).collect();
    let pairs = Vec::from_iter(are_adjacent.then(|| (events[0], events[1])));
    SeqCheck::new(recording).check(&events, &pairs).unwrap()
}

#[test]
fn figure_1_of_cai_et_al_has_a_race_once_branches_are_known() {
    let text = "t2: acq(l) r(y) w(x) rel(l); t1: acq(l) r(x) w(x) rel(l) w(y)";
    assert_eq!(ask(&from_text(text), &[9, 2], true), Feasibility::Infeasible);
    let answer = ask(&from_text(&format!("{text} br")), &[9, 2], true);
    assert!(matches!(answer, Feasibility::Feasible(_)));
}

#[test]
fn figure_2_of_cai_et_al_has_the_schedule_of_figure_4() {
    let recording = from_text(
        "t3: acq(l2) w(x) rel(l2); t2: w(y) acq(l2) w(p) w(x) rel(l2); \
         t1: acq(l1) r(x) br w(p) w(y) rel(l1); \
         t3: acq(l1) r(x) br r(p) acq(l2) r(y) rel(l2) rel(l1)",
    );
    let Feasibility::Feasible(witness) = ask(&recording, &[6, 18, 12], false) else { panic!() };
    let numbers: Vec<_> = witness.events().map(|event| event.index() + 1).collect();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 17, 18, 19, 20, 21, 22, 9, 10, 11, 12]);
    assert_eq!(ask(&recording, &[12, 6], true), Feasibility::Infeasible);
}
