//! `predict` and `convert`, which need no project.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use racefuzz_core::candidate::CandidateKind;
use racefuzz_report::files::candidates;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Exit, Outcome};

/// A race that a lock hides, a lock cycle, and an update in two sections.
const BUGS: &str = "\
main|fork(worker)|a.rs:1
main|w(flag)|a.rs:2
main|acq(A)|a.rs:3
main|acq(B)|a.rs:4
main|w(count)|a.rs:5
main|rel(B)|a.rs:6
main|rel(A)|a.rs:7
worker|acq(B)|b.rs:1
worker|acq(A)|b.rs:2
worker|w(count)|b.rs:3
worker|rel(A)|b.rs:4
worker|rel(B)|b.rs:5
worker|w(flag)|b.rs:6
worker|acq(B)|b.rs:7
worker|r(count)|b.rs:8
worker|rel(B)|b.rs:9
";

struct Folder(TempDir);

impl Folder {
    /// One that has `trace` as the file `trace`.
    fn with(trace: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("trace", trace);
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn run(&self, arguments: &str, input: &[u8]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-racefuzz"));
        command.args(arguments.split(' ')).current_dir(&self.0).env("NO_COLOR", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|o| String::from_utf8(o).unwrap());
        Outcome { status: output.status, stdout, stderr, json: None }
    }

    #[track_caller]
    fn expect(&self, arguments: &str, exit: Exit) -> Outcome {
        let outcome = self.run(arguments, b"");
        assert_eq!(outcome.status.code(), Some(exit as i32), "{outcome}");
        outcome
    }

    #[track_caller]
    fn predict(&self, arguments: &str, exit: Exit) -> Value {
        let _ = self.expect(&format!("predict {arguments} --json report"), exit);
        serde_json::from_slice(&self.read("report")).unwrap()
    }
}

#[test]
fn the_text_explains_each_result() {
    let outcome = Folder::with(BUGS).expect("predict trace", Exit::Found);
    insta::assert_snapshot!(outcome.stdout, @r#"
    error[data-race]: two accesses to `flag` can meet
      --> a.rs:2: "main" writes `flag`
      --> b.rs:6: "worker" writes `flag`
        = has a checked witness; found by wdp, seqcheck
        = witness: 1 event as recorded, and then
            "worker" runs 6 events, to b.rs:6
            "main" runs 1 event, to a.rs:2

    error[deadlock]: 2 threads can wait for each other's locks
      --> a.rs:4: "main" waits for `B`, which "worker" holds
      --> b.rs:2: "worker" waits for `A`, which "main" holds
        = has a checked witness; found by seqcheck
        = witness: 2 events as recorded, and then
            "main" runs 1 event, to a.rs:3
            "worker" runs 1 event, to b.rs:1

    note[atomicity-violation]: another thread can come between two accesses: W[WW]W
      --> a.rs:2: "main" writes `flag`
      --> b.rs:3: "worker" writes `count`
      --> b.rs:6: "worker" writes `flag`
      --> a.rs:5: "main" writes `count`
        = has a checked witness; found by seqcheck
        = it is a bug only if the two were meant to be atomic
        = witness: 1 event as recorded, and then
            "main" runs 1 event, to a.rs:2
            "worker" runs 5 events, to b.rs:5
            "main" runs 2 events, to a.rs:4
            "worker" runs 1 event, to b.rs:6
            "main" runs 1 event, to a.rs:5

    note[atomicity-violation]: another thread can come between two accesses: W[WW]W
      --> b.rs:3: "worker" writes `count`
      --> a.rs:2: "main" writes `flag`
      --> a.rs:5: "main" writes `count`
      --> b.rs:6: "worker" writes `flag`
        = has a checked witness; found by seqcheck
        = it is a bug only if the two were meant to be atomic
        = witness: 1 event as recorded, and then
            "worker" runs 5 events, to b.rs:5
            "main" runs 6 events, to a.rs:7
            "worker" runs 1 event, to b.rs:6

    note[atomicity-violation]: another thread can come between two accesses: W[W]R
      --> b.rs:3: "worker" writes `count`
      --> a.rs:5: "main" writes `count`
      --> b.rs:8: "worker" reads `count`
        = has a checked witness; found by seqcheck
        = it is a bug only if the two were meant to be atomic
        = witness: 2 events as recorded, and then
            "worker" runs 5 events, to b.rs:5
            "main" runs 5 events, to a.rs:7
            "worker" runs 3 events, to b.rs:8

    16 events of 2 threads
      hb       0 races
      shb      0 races
      wcp      0 races
      sdp      0 races
      wdp      1 race (1 witnessed), 1 racy event
      seqcheck 1 race (1 witnessed), 1 racy event, 1 deadlock, 3 atomicity violations
    "#);
}

#[test]
fn the_json_has_each_analysis_with_what_it_is_worth() {
    let folder = Folder::with(BUGS);
    let report = folder.predict("trace --analysis HB,hybrid --analysis seqcheck", Exit::Found);
    assert_eq!([&report["version"], &report["events"], &report["threads"]], [1, 16, 2]);
    let analyses = &report["analyses"];
    let nothing = json!({
        "racy_events": 0, "races": [], "deadlocks": [], "atomicity_violations": [], "limits": [],
    });
    assert_eq!(analyses["hb"], nothing);
    assert_eq!(analyses["hybrid"]["races"][0]["worth"], "candidate");
    let race = json!({
        "variable": "flag", "locations": ["a.rs:2", "b.rs:6"], "threads": ["main", "worker"],
        "worth": "witnessed", "witness": { "prefix": 1, "turns": [["worker", 6], ["main", 1]] },
    });
    assert_eq!(analyses["seqcheck"]["races"], json!([race]));
    assert_eq!(analyses["seqcheck"]["deadlocks"][0]["locks"], json!(["B", "A"]));
    assert_eq!(analyses["seqcheck"]["atomicity_violations"][2]["pattern"], "W[W]R");
    folder.predict("trace --analysis hb,shb", Exit::Clean);
    let report = Folder::with("a|w(x)|1\nb|w(x)|2").predict("trace", Exit::Found);
    assert_eq!(report["analyses"]["sdp"]["races"][0]["worth"], "sound");
}

#[test]
fn a_refuted_race_is_listed_but_is_no_finding() {
    let folder = Folder::with("a|w(x)|1\na|w(f)|2\na|acq(m)|3\nb|r(f)|4\nb|r(x)|5\n");
    let races = &folder.predict("trace --analysis wdp", Exit::Found)["analyses"]["wdp"]["races"];
    assert_eq!([&races[0]["worth"], &races[1]["worth"]], ["witnessed", "refuted"]);
    let trace =
        "a|acq(m)|1\na|r(x)|2\na|w(y)|3\na|rel(m)|4\nb|acq(m)|5\nb|w(x)|6\nb|rel(m)|7\nb|r(y)|8";
    Folder::with(trace).predict("trace --analysis wdp", Exit::Clean);
}

#[test]
fn the_candidates_can_be_read_back() {
    let folder = Folder::with(BUGS);
    let _ = folder.expect("predict trace -o found.yaml", Exit::Found);
    let found = candidates::read(&folder.read("found.yaml")).unwrap();
    let mut shapes: Vec<_> = found.iter().map(|candidate| candidate.kind).collect();
    shapes.dedup();
    assert_eq!(shapes, [CandidateKind::Race, CandidateKind::Deadlock, CandidateKind::Atomicity]);
    assert_eq!([0, 1].map(|step| found[1].steps[step].at.to_string()), ["a.rs:4", "b.rs:2"]);

    let outcome =
        Folder::with("a|w(x)|1\nb|w(x)|2").expect("predict trace -o found.yaml", Exit::Found);
    assert!(outcome.stderr.contains("left out for lack of them: 1"), "{outcome}");
}

#[test]
fn every_format_and_compression_gives_the_same_results() {
    let folder = Folder::with("T0|fork(T1)|1\nT0|w(V4)|2\nT1|acq(L0)|3\nT1|r(V4)|4\n");
    let expected = folder.predict("trace", Exit::Found);
    for (name, start) in [
        ("t.rft", &b"\x89RFTRACE"[..]),
        ("t.data", b"\0\x02"),
        ("t.std", b"T0|"),
        ("t.std.gz", b"\x1f\x8b"),
        ("t.data.zst", b"\x28\xb5\x2f\xfd"),
    ] {
        let _ = folder.expect(&format!("convert trace -o {name}"), Exit::Clean);
        let bytes = folder.read(name);
        assert!(bytes.starts_with(start), "{name}");
        folder.write("nameless", &bytes);
        assert_eq!(folder.predict("nameless", Exit::Found), expected, "{name}");
        assert!(folder.run("predict -", &bytes).stdout.contains("4 events of 2 threads"), "{name}");
        folder.write("cut", &bytes[..bytes.len() - 3]);
        folder.run("predict cut", b"").assert_refused(&["`cut`"]);
    }
}

#[test]
fn bad_input_is_refused_and_nothing_is_overwritten() {
    let folder = Folder::with("a|w(x)|1\na|rel(m)|2\n");
    folder.write("old", "kept");
    for command in ["predict trace --json old", "convert trace -o old"] {
        folder.run(command, b"").assert_refused(&["`trace`: line 2: `a` releases `m`"]);
        assert_eq!(folder.read("old"), b"kept");
    }
    folder.run("predict missing", b"").assert_refused(&["cannot read `missing`"]);
    folder.run("predict trace --analysis wpc", b"").assert_refused(&["wpc", "seqcheck"]);
}

#[test]
fn a_repair_is_a_warning() {
    let folder = Folder::with("a|acq(m)|1\nb|acq(m)|2\n");
    let outcome = folder.expect("predict trace", Exit::Clean);
    assert!(outcome.stderr.contains("warning: line 2: `b` acquires `m` while `a` holds it"));
}
