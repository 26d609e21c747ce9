//! `--shard` and `merge`.

use racefuzz_report::TestReport;
use serde_json::{Value, json};

use crate::support::{Exit, Outcome, Project, installed, without_process_id};

const SEARCH: &str = "interleavings update own_main --runs 50";

fn merge(folder: &Project, reports: &str) -> Outcome {
    folder.racefuzz(&format!("merge {reports}")).run()
}

fn timeless(outcome: &Outcome) -> Vec<TestReport> {
    let mut tests = outcome.report(Exit::Found).tests;
    for test in &mut tests {
        test.seconds = 0.0;
        test.findings.iter_mut().for_each(|finding| finding.output = without_process_id(finding));
    }
    tests
}

#[test]
fn shards_under_gnu_parallel_merge_into_the_whole() {
    let Some(parallel) = installed(&["parallel"], "GNU") else { return };
    let (project, folder) = (Project::workspace(), Project::empty());
    let reports = folder.write("1.json", "").with_file_name("{}.json");
    let shards = project
        .command(parallel)
        .args(["--quote", env!("CARGO_BIN_EXE_cargo-racefuzz"), "test", "--seed=1", "--jobs=1"])
        .args(SEARCH.split(' ').chain(["--locked", "--no-save", "--no-regressions"]))
        .args(["--shard", "{}/3", "--json", reports.to_str().unwrap(), ":::", "1", "2", "3"])
        .output()
        .unwrap();
    assert_eq!(shards.status.code(), Some(2), "two shards have a finding: {shards:?}");

    let (merged, whole) = (merge(&folder, "3.json 1.json 2.json"), project.fuzz(SEARCH));
    assert_eq!(timeless(&merged), timeless(&whole));
    assert_eq!(merged.scoped(Exit::Found).scope, whole.scoped(Exit::Found).scope);
    assert!(merged.stdout.contains("cargo racefuzz replay"), "{merged}");
}

/// A folder with the reports `1` and `3` of three clean shards, the last of them empty.
fn two_of_three() -> Project {
    let folder = Project::empty();
    for index in ["1", "3"] {
        let shard = Project::workspace().fuzz(&format!("interleavings --runs 5 --shard {index}/3"));
        assert!(shard.stdout.contains("result: ok"), "{shard}");
        folder.write(index, shard.json.unwrap());
    }
    folder
}

#[test]
fn missing_shards_are_named() {
    let folder = two_of_three();
    // As a Windows editor would save it.
    folder.write("1", format!("\u{feff}{}", folder.read("1").replace('\n', "\r\n")));
    let merged = merge(&folder, "1 3");
    assert_eq!(merged.scoped(Exit::NotDone).scope.missing_shards, [2]);
    for phrase in ["no report was given for shard 2/3", "result: incomplete"] {
        assert!(merged.stdout.contains(phrase), "{merged}");
    }
    folder.write("merged", merged.json.unwrap());
    merge(&folder, "merged").assert_refused(&["too few shards"]);
}

#[test]
fn reports_that_do_not_belong_together_are_refused() {
    let folder = two_of_three();
    merge(&folder, "1 3 1").assert_refused(&["it is shard 1/3, and so is `1`"]);
    merge(&folder, "1 nonesuch").assert_refused(&["cannot read `nonesuch`"]);

    let other_tests = Project::workspace().fuzz("few_interleavings --runs 5 --shard 2/3");
    let changed = |field: &str, value: Value| {
        let mut report: Value = serde_json::from_str(&folder.read("3")).unwrap();
        report[field] = value;
        report.to_string()
    };
    for (contents, cause) in [
        (other_tests.json.unwrap(), "another build than `1`"),
        (changed("build", json!("0123456789abcdef")), "another build than `1`"),
        (changed("build", Value::Null), "names no build"),
        (changed("shard", json!({ "index": 2, "count": 4 })), "shard 2/4, but `1` is shard 1/3"),
        (changed("shard", json!({ "index": 0, "count": 0 })), "no shard 0/0"),
        (changed("version", json!(2)), "it has version 2"),
        (changed("tests", json!(7)), "not a JSON report"),
        (folder.read("3")[..40].into(), "cut off"),
        ("result: ok".into(), "not a JSON report"),
    ] {
        folder.write("odd", contents);
        merge(&folder, "1 odd").assert_refused(&["`odd`", cause]);
    }
}
