use racefuzz_core::candidate::CandidateKind;

use super::*;
use crate::files::yaml::tests::hostile_texts;

const SAMPLE: &str = r#"version: 1
candidates:
  # confirmed
  - race: [src/pool.rs:41, src/pool.rs:77]
  - deadlock: [src/bank.rs:31, src/bank.rs:31]
  - atomicity: [src/a.rs:10, src/a.rs:30, src/a.rs:12]
    atomic: true
    name: withdraw
    test: pool::returns
  - race:
      - { at: flume-0.9.2/src/async.rs:309, caller: src/lib.rs:20, thread: "2.1", occurrence: 3 }
      - src/lib.rs:44
"#;

fn line(file: &str, line: u32) -> Line {
    Line { file: file.to_owned(), line }
}

fn error(text: &str) -> String {
    read(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn reads_every_key() {
    let [race, deadlock, atomicity, detailed] = &read(SAMPLE.as_bytes()).unwrap()[..] else {
        panic!("expected four candidates");
    };
    let steps = vec![line("src/pool.rs", 41).into(), line("src/pool.rs", 77).into()];
    assert_eq!(*race, Written::new(CandidateKind::Race, steps));
    assert_eq!(
        (deadlock.kind, atomicity.kind),
        (CandidateKind::Deadlock, CandidateKind::Atomicity)
    );
    assert!(atomicity.atomic);
    assert_eq!(atomicity.name.as_deref(), Some("withdraw"));
    assert_eq!(atomicity.test.as_deref(), Some("pool::returns"));
    let step = WrittenStep {
        at: line("flume-0.9.2/src/async.rs", 309),
        caller: Some(line("src/lib.rs", 20)),
        thread: Some(vec![2, 1]),
        occurrence: Some(3),
    };
    assert_eq!(detailed.steps[0], step);
}

#[test]
fn each_candidate_is_written_under_its_comment() {
    let comments = [Some("confirmed".to_owned()), None, None, None];
    let candidates: Vec<_> = read(SAMPLE.as_bytes()).unwrap().into_iter().zip(comments).collect();
    insta::assert_snapshot!(write(&candidates));
    assert_eq!(read(write(&candidates).as_bytes()), read(SAMPLE.as_bytes()));
}

#[test]
fn any_text_survives_a_round_trip() {
    for text in [
        "null",
        "a:1",
        "a: b, [c] #d",
        "*'\"é",
        "x\n  - race: [a:1, a:2]",
        "a\r\0\x1b\u{7f}\u{85}\u{2028}\u{feff}\u{fffd}\u{ffff}b",
        "WARNING: ThreadSanitizer: data race",
    ] {
        let step = WrittenStep { thread: Some(vec![]), ..line(text, 2).into() };
        let mut candidate = Written::new(CandidateKind::Race, vec![step, line(text, 3).into()]);
        candidate.name = Some(text.to_owned());
        let file = write(&[(candidate.clone(), Some(text.to_owned()))]);
        assert_eq!(read(file.as_bytes()), Ok(vec![candidate]), "{file}");
    }
}

#[test]
fn any_name_and_comment_leave_the_next_candidate_alone() {
    for text in hostile_texts() {
        let race = Written::new(CandidateKind::Race, vec![line("a.rs", 1).into(); 2]);
        let entry = (Written { name: Some(text.clone()), ..race }, Some(text));
        let file = write(&[entry.clone(), entry.clone()]);
        assert_eq!(read(file.as_bytes()), Ok(vec![entry.0; 2]), "{file:?}");
    }
}

#[test]
fn threads_are_read_as_typed() {
    for (text, path) in [
        ("2.10", &[2, 10][..]),
        ("3", &[3]),
        ("thread 2.1.4", &[2, 1, 4]),
        ("main", &[]),
        ("0", &[]),
    ] {
        let file = format!("candidates: [race: [{{at: a.rs:1, thread: {text}}}, a.rs:2]]");
        assert_eq!(read(file.as_bytes()).unwrap()[0].steps[0].thread.as_deref(), Some(path));
    }
}

#[test]
fn windows_files_and_json_read_the_same() {
    let windows =
        format!("\u{feff}{SAMPLE}").replace('\n', "\r\n\r\n").replace(" src/", r" .\src\");
    assert_eq!(read(windows.as_bytes()).unwrap(), read(SAMPLE.as_bytes()).unwrap());
    let json = br#"{"candidates": [{"race": ["a.rs:1", {"at": "a.rs:2", "caller": null}]}]}"#;
    assert_eq!(read(json).unwrap(), read(b"candidates: [race: [a.rs:1, a.rs:2]]").unwrap());
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let errors = [
        "rce: [a.rs:1, a.rs:2]",
        "race: [a.rs:1, a.rs:2]\n    race: [a.rs:1, a.rs:2]",
        "race: [a.rs:1, a.rs:2]\n    deadlock: [a.rs:1, a.rs:2]",
        "race: [a.rs:1, a.rs:2]\n    atomic: true",
        "name: lonely",
        "race: [a.rs:1]",
        "atomicity: [a.rs:1, a.rs:2]",
        "race: a.rs:1, a.rs:2",
        "race: [a.rs:1, a.rs]",
        "race: [a.rs:1, 2]",
        "race: [a.rs:1, { thread: 1 }]",
        "race: [a.rs:1, { at: a.rs:2, thread: worker }]",
        "race: [a.rs:1, { at: a.rs:2, occurrence: 0 }]",
        "race: [a.rs:1, a.rs:2",
        "race: [\"src\\pool.rs:1\", a.rs:2]",
    ]
    .map(|candidate| error(&format!("candidates:\n  - {candidate}\n")));
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_newer_version_is_named_before_its_unknown_keys() {
    assert_eq!(
        error("candidates:\n  - livelock: []\nversion: 2\n"),
        "line 3, column 10: this file has format version 2, and this racefuzz reads version 1: \
         update racefuzz"
    );
}

#[test]
fn no_candidates_is_an_error() {
    assert_eq!(error(" \n"), "the file is empty");
    for text in ["# later\n", "version: 1\n", "candidates:\n", &write(&[])] {
        assert!(error(text).starts_with("the file has no candidates"), "{text}");
    }
}
