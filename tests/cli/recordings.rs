//! What `record` puts in a trace: the program's events under their names, and all its orderings.

use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Bench, Project};

const VISITS: &str = "patterns::bookkeeping::VISITS";

/// A folder with the file `trace`, for a run of a scenario in `targets/patterns`.
fn record(scenario: &str, seed: u64, flags: &str) -> Project {
    let folder = Project::empty();
    let arguments =
        format!("record --locked --exact bookkeeping::{scenario} --seed {seed} {flags} -o");
    let outcome = Project::target("patterns").verbatim(&arguments, &[&folder.write("trace", "")]);
    assert!(outcome.status.success(), "{outcome}");
    folder
}

/// What the default analyses find in the folder's `trace`.
fn predict(folder: &Project) -> Value {
    let outcome = folder.verbatim("predict trace --json results", &[]);
    assert!(matches!(outcome.status.code(), Some(0 | 1)), "{outcome}");
    serde_json::from_str::<Value>(&folder.read("results")).unwrap()["analyses"].take()
}

/// Asserts that `wdp` and `seqcheck` prove a race on each of `racy`, and that no analysis says more.
#[track_caller]
fn assert_finds_only(analyses: &Value, racy: &[&str], context: &str) {
    for (name, found) in analyses.as_object().unwrap() {
        let context = format!("{name} on {context}: {found:#}");
        let races = found["races"].as_array().unwrap();
        let variables: Vec<_> = races.iter().map(|it| it["variable"].as_str().unwrap()).collect();
        if ["wdp", "seqcheck"].contains(&name.as_str()) {
            assert_eq!(variables, racy, "{context}");
            assert!(races.iter().all(|race| race["worth"] == "witnessed"), "{context}");
        } else {
            assert!(variables.iter().all(|variable| racy.contains(variable)), "{context}");
        }
        assert_eq!(
            [&found["deadlocks"], &found["atomicity_violations"]],
            [&json!([]); 2],
            "{context}"
        );
    }
}

#[track_caller]
fn check(scenarios: &[&str], seeds: RangeInclusive<u64>, flags: &str) {
    for (scenario, seed) in
        scenarios.iter().flat_map(|it| seeds.clone().map(move |seed| (it, seed)))
    {
        let racy: &[_] = if scenario.ends_with("clean") { &[] } else { &[VISITS] };
        let analyses = predict(&record(scenario, seed, flags));
        assert_finds_only(&analyses, racy, &format!("{scenario} with seed {seed}"));
    }
}

#[test]
fn the_race_of_two_scoped_threads_is_predicted_from_every_run() {
    check(&["scope::data_race"], 1..=8, "");
    let visit = Project::target("patterns").locate("src/bookkeeping.rs", "// the visit");
    let analyses = predict(&record("scope::data_race", 1, ""));
    assert_eq!(analyses["seqcheck"]["races"][0]["locations"], json!([visit, visit]));
}

#[test]
fn bookkeeping_hides_no_race() {
    let scenarios = ["spawn", "arc", "mutex", "channel", "condvar", "output"];
    let scenarios = scenarios.map(|scenario| format!("{scenario}::data_race"));
    check(&scenarios.each_ref().map(String::as_str), 1..=3, "");
    check(&["scope::data_race_with_the_parent"], 1..=3, "");
}

#[test]
fn every_order_that_std_promises_is_kept() {
    let scenarios = [
        "scope",
        "spawn",
        "arc",
        "mutex",
        "channel",
        "condvar",
        "output",
        "park",
        "once_and_barrier",
    ];
    let scenarios = scenarios.map(|scenario| format!("{scenario}::clean"));
    check(&scenarios.each_ref().map(String::as_str), 1..=3, "");
}

#[test]
fn branches_change_neither() {
    check(&["scope::data_race", "scope::clean", "arc::clean", "park::clean"], 1..=2, "--branches");
}

#[test]
fn a_trace_has_only_what_the_program_does() {
    let trace = record("output::data_race", 1, "--to std").read("trace");
    let operations = trace.lines().map(|line| line.split('|').nth(1).unwrap());
    let events: Vec<_> = operations.filter(|op| !op.contains("(racefuzz:")).collect();
    let (forks, accesses): (Vec<_>, Vec<_>) =
        events.into_iter().partition(|op| op.starts_with("fork"));
    assert_eq!(forks, ["fork(thread%201)", "fork(thread%202)"]);
    assert_eq!(accesses, ["r", "w", "r", "w"].map(|op| format!("{op}({VISITS})")));
}

#[test]
fn a_c_program_has_named_statics_and_no_insides_of_pthread_objects() {
    let bench = Bench::new();
    let program = bench.build("conformance/handover.c", &[]);
    for seed in ["1", "2", "3", "4"] {
        for (arguments, racy) in [(&["early"][..], &["counts+8"][..]), (&[], &[])] {
            let folder = Project::empty();
            let trace = folder.write("trace", "").display().to_string();
            let record = ["record", "--seed", seed, "-o", &trace, "--", &program];
            bench.succeed(&[&record[..], arguments].concat());
            assert_finds_only(&predict(&folder), racy, &format!("{arguments:?} with seed {seed}"));
        }
    }
}

/// Whether RAPID's parser takes `line`: three fields, of which the last is a Java `int`, and an
/// operation of its own whose operand has no white space.
fn rapid_reads(line: &str) -> bool {
    let [_, operation, location] = line.split('|').collect::<Vec<_>>()[..] else { return false };
    let has_operand = |(word, rest): (&str, &str)| {
        ["r", "w", "acq", "rel", "fork", "join"].contains(&word)
            && rest
                .strip_suffix(')')
                .is_some_and(|it| !it.is_empty() && !it.contains(char::is_whitespace))
    };
    let is_mark = operation.starts_with("begin") || operation.starts_with("end");
    line.is_ascii()
        && location.parse::<i32>().is_ok()
        && (is_mark || operation.split_once('(').is_some_and(has_operand))
}

#[test]
fn rapid_can_read_the_std_that_is_written_and_nothing_is_lost() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/0.1.0");
    let hung = "a b|acq(m 1)|é.rs:1\nc|acq(n)|7\nc|branch|8\na b|req(n)|a.rs:2\nc|req(m 1)|9\n";
    for trace in [fs::read(stored.join("unguarded.std")).unwrap(), hung.into()] {
        let folder = Project::empty();
        folder.write("trace", trace);
        let before = predict(&folder);
        let outcome = folder.verbatim("convert trace -o trace --to std", &[]);
        assert!(outcome.status.success(), "{outcome}");
        folder.read("trace").lines().for_each(|line| assert!(rapid_reads(line), "{line}"));
        assert_eq!(predict(&folder), before);
    }
    for flags in ["--to std", "--to std --branches"] {
        let folder = record("channel::data_race", 1, flags);
        folder.read("trace").lines().for_each(|line| assert!(rapid_reads(line), "{line}"));
        assert_finds_only(&predict(&folder), &[VISITS], flags);
    }
}
