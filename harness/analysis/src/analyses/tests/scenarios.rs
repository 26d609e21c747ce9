//! One small trace for each thing that the analyses promise.

use super::{from_text, run, variables};
use crate::analyses::Predictor::{self, *};
use crate::analyses::seqcheck::{self, QueryError};
use crate::analyses::{Analyser, Soundness};
use crate::trace::{Action, Builder, EventId};

fn racy(text: &str, analysis: Predictor) -> String {
    let recording = from_text(text);
    variables(&recording, &run(&recording, analysis).races)
}

#[test]
fn every_analysis_knows_every_kind_of_synchronisation() {
    for analysis in Predictor::analyses() {
        for (text, expected) in [
            ("a: w(x) fork(b) w(y); b: w(x) w(y) w(z); a: join(b) r(z)", "y"),
            ("b: acq(m) rel(m); a: w(x) wake(b) w(y); b: acq(m) w(x) w(y)", "y"),
            ("a: racq(m) r(x) w(y) rel(m); b: racq(m) w(y) rel(m); c: acq(m) w(x)", "y"),
            ("a: store(x) store(y); b: w(y) update(x) load(x)", "y"),
        ] {
            assert_eq!(racy(text, analysis), expected, "{analysis:?} on {text}");
        }
        let expected = if analysis == Hybrid { "x" } else { "" };
        assert_eq!(racy("a: w(x) store(f); b: load(f) r(x)", analysis), expected, "{analysis:?}");
    }
}

#[test]
fn an_unlocked_access_is_not_forgotten_for_a_locked_one() {
    for analysis in [Hybrid, Sdp, Wdp, SeqCheck] {
        assert_eq!(racy("a: w(x) acq(m) w(x) rel(m); b: acq(m) w(x)", analysis), "x");
    }
    let many: String =
        (0..40).map(|n| format!("acq(m) acq(n{n}) w(x) rel(n{n}) rel(m) ")).collect();
    assert_eq!(racy(&format!("a: w(x) {many}; b: acq(m) w(x)"), Wdp), "x");
    assert_eq!(racy(&format!("a: {many}; b: acq(m) w(x)"), Wdp), "");
}

#[test]
fn repeated_accesses_all_count_and_are_listed_once() {
    let mut builder = Builder::new();
    for (thread, location) in [("a", "1"), ("b", "2"), ("b", "2"), ("b", "2")] {
        builder.event(thread, Action::Write("x"), location);
    }
    let recording = builder.build().unwrap();
    for analysis in Predictor::analyses() {
        let findings = run(&recording, analysis);
        assert_eq!((findings.racy_events, findings.races.len()), (3, 1), "{analysis:?}");
    }
}

#[test]
fn a_ring_of_any_size_deadlocks_unless_a_lock_guards_it() {
    for size in 2..=12 {
        let ring = |gate: &str| {
            let diner = |n| {
                let next = (n + 1) % size;
                format!(
                    "t{n}: acq({gate}) acq(f{n}) acq(f{next}) rel(f{next}) rel(f{n}) rel({gate});"
                )
            };
            (0..size).map(diner).collect::<String>()
        };
        let deadlocks =
            run(&from_text(&ring("g").replace("acq(g)", "racq(g)")), SeqCheck).deadlocks;
        assert_eq!(deadlocks.iter().map(|d| d.events.len()).collect::<Vec<_>>(), [size]);
        assert!(run(&from_text(&ring("g")), SeqCheck).deadlocks.is_empty());
    }
}

#[test]
fn all_seven_atomicity_patterns_are_found_unless_a_lock_keeps_them_out() {
    for (name, local, remote) in [
        ("R[W]R", "r(x) r(x)", "w(x)"),
        ("W[R]W", "w(x) w(x)", "r(x)"),
        ("W[W]R", "w(x) r(x)", "w(x)"),
        ("R[W]W", "r(x) w(x)", "w(x)"),
        ("W[WW]W", "w(x) w(y)", "w(x) w(y)"),
        ("W[RR]W", "w(x) w(y)", "r(x) r(y)"),
        ("R[WW]R", "r(x) r(y)", "w(x) w(y)"),
    ] {
        let patterns = |local: &str| {
            let text = format!("a: acq(m) {local} rel(m) br; b: acq(m) {remote} rel(m)");
            let findings = run(&from_text(&text), SeqCheck);
            assert!(!findings.has_bugs());
            findings.atomicity_violations.iter().map(|v| v.pattern().unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(patterns(&local.replace(' ', " rel(m) acq(m) ")), [name]);
        assert_eq!(patterns(local), [""; 0]);
    }
}

#[test]
fn a_section_is_run_to_its_end_when_only_that_helps() {
    let recording = from_text("a: acq(m) w(x) rel(m); b: acq(m) rel(m) w(y)");
    let answer = seqcheck::SeqCheck::new(&recording).check(&[1, 4].map(EventId), &[]).unwrap();
    let seqcheck::Feasibility::Feasible(witness) = answer else { panic!("{answer:?}") };
    assert!(witness.events().map(EventId::index).eq(0..5));
}

#[test]
fn a_witness_reaches_far_back_when_it_must() {
    // `c` has the lock until after the first write, so its section must move behind the race.
    let idle = "r(z) ".repeat(5000);
    let text = format!("c: acq(m) {idle}; a: w(x) w(f); c: r(f) rel(m); b: acq(m) rel(m) w(x)");
    assert_eq!(racy(&text, SeqCheck), "fx");
}

#[test]
fn a_spent_budget_is_reported() {
    let recording = from_text("a: w(x); b: w(x)");
    let mut analyser = Analyser::new(&recording).with_effort(0.0);
    let findings = analyser.run(Wdp).unwrap();
    assert_eq!((findings.races[0].soundness, findings.limits.len()), (Soundness::Candidate, 1));
    let findings = analyser.run(SeqCheck).unwrap();
    assert!(findings.races.is_empty() && findings.limits[0].contains("undecided: 1"));
}

#[test]
fn a_meaningless_query_is_an_error() {
    let recording = from_text("a: w(x) w(y) w(z)");
    let [a, b, c, other] = [0, 1, 2, 3].map(EventId);
    let mut seqcheck = seqcheck::SeqCheck::new(&recording);
    assert_eq!(seqcheck.check(&[], &[]), Err(QueryError::Empty));
    assert_eq!(seqcheck.check(&[a, other], &[]), Err(QueryError::NoSuchEvent(other)));
    assert_eq!(seqcheck.check(&[a, a], &[]), Err(QueryError::Repeated(a)));
    assert_eq!(seqcheck.check(&[a, b, c], &[(a, c)]), Err(QueryError::NotNeighbours(a, c)));
}

#[test]
fn wcp_and_sdp_promise_nothing_where_sections_do_not_nest() {
    let text = "a: acq(m) acq(n) rel(m) w(x) rel(n); b: acq(m) acq(n) rel(n) w(x) rel(m)";
    for (analysis, soundness) in
        [(Wcp, Soundness::Candidate), (Sdp, Soundness::Candidate), (Wdp, Soundness::Refuted)]
    {
        assert_eq!(run(&from_text(text), analysis).races[0].soundness, soundness, "{analysis:?}");
    }
}

#[test]
fn atomicity_is_not_expected_across_a_wait_or_inside_a_primitive() {
    let count = |text: &str| run(&from_text(text), SeqCheck).atomicity_violations.len();
    assert_eq!(count("a: load(x); b: store(x); a: load(x)"), 1);
    assert_eq!(count("a: load(sync:x); b: store(sync:x); a: load(sync:x)"), 0);
    for wait in ["a: join(b)", "wake(a)", "store(sync:m); a: load(sync:m)"] {
        assert_eq!(count(&format!("a: load(x); b: store(x) {wait}; a: load(x)")), 0, "{wait}");
    }
}
