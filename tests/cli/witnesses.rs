//! Recording a run, and following what the analyses predict from one.

use std::path::{Path, PathBuf};

use racefuzz_analysis::analyses::Predictor;
use racefuzz_report::{Kind, Status, TestReport};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Exit, Project, finding};

const SOURCE: &str = "src/hidden_race.rs";
const BEHIND_LOCKS: &str = "hidden_race::behind_locks::data_race";

/// A trace file of a test in `targets/patterns`.
struct Recorded {
    folder: TempDir,
    trace: PathBuf,
    stderr: String,
}

impl Recorded {
    #[track_caller]
    fn new(arguments: &str, name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let trace = folder.path().join(name);
        let arguments = format!("record --locked --seed 1 {arguments} -o");
        let outcome = Project::target("patterns").verbatim(&arguments, &[&trace]);
        assert!(outcome.status.success() && outcome.stdout.starts_with("recorded"), "{outcome}");
        Self { folder, trace, stderr: outcome.stderr }
    }

    fn candidates(&self) -> PathBuf {
        self.folder.path().join("candidates.yaml")
    }

    /// The races that `analysis` lists, which it also writes as candidates.
    fn races(&self, analysis: &str) -> Vec<Value> {
        let (json, candidates) = (self.folder.path().join("results.json"), self.candidates());
        let paths = [&self.trace, Path::new("--json"), &json, Path::new("-o"), &candidates];
        let outcome = Project::empty().verbatim(&format!("predict --analysis {analysis}"), &paths);
        assert!(matches!(outcome.status.code(), Some(0 | 1)), "{outcome}");
        let results: Value = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
        results["analyses"][analysis]["races"].as_array().unwrap().clone()
    }
}

fn lines(texts: [&str; 2]) -> [String; 2] {
    texts.map(|text| Project::target("patterns").locate(SOURCE, text))
}

#[track_caller]
fn assert_race_at(test: &TestReport, mut expected: [String; 2]) {
    let sites = finding(test, Kind::DataRace).sites.iter().take(2);
    let mut found: Vec<_> =
        sites.map(|at| format!("{}:{}", at.location.file, at.location.line)).collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn a_race_that_hb_misses_is_confirmed_by_its_witness_in_the_next_run() {
    let (patterns, race) = (Project::target("patterns"), lines(["// the write", "// the read"]));
    // This is the first run of each campaign below.
    let recorded = Recorded::new(BEHIND_LOCKS, "run.rft");
    assert_eq!(recorded.races("hb"), [] as [Value; 0]);
    let [witnessed] = &recorded.races("seqcheck")[..] else { panic!("there is one race") };
    assert_eq!(witnessed["locations"], serde_json::json!(race));
    assert_eq!(witnessed["threads"][1], "thread 1");
    assert_eq!(witnessed["worth"], "witnessed");

    let search =
        |predictor| patterns.fuzz(&format!("{BEHIND_LOCKS} --runs 2 --predictor {predictor}"));
    for predictor in ["hb", "hybrid"] {
        assert_eq!(search(predictor).only_test(Exit::Clean).status, Status::Clean);
    }
    for predictor in ["auto", "dc", "wdp", "seqcheck"] {
        let test = search(predictor).only_test(Exit::Found);
        assert_race_at(&test, race.clone());
        let found = finding(&test, Kind::DataRace);
        assert_eq!(found.first_run, 2, "{predictor}");
        let replay = patterns.racefuzz(&format!("replay {}", found.seed)).run();
        assert_eq!(
            finding(&replay.only_test(Exit::Found), Kind::DataRace).schedule,
            found.schedule
        );
    }
}

#[test]
fn every_predictor_finds_the_races_and_accuses_no_twin() {
    for (predictor, _) in Predictor::NAMES {
        let search = format!("hidden_race --runs 40 --predictor {predictor}");
        let tests = Project::target("patterns").fuzz(&search).report(Exit::Found).tests;
        assert_eq!(tests.len(), 4);
        for test in tests {
            let status =
                if test.name.ends_with("clean") { Status::Clean } else { Status::Findings };
            assert_eq!(test.status, status, "{} with {predictor}", test.name);
        }
    }
}

#[test]
fn the_witness_of_a_deadlock_is_followed_in_the_next_run() {
    let outcome = Project::target("patterns")
        .fuzz("--exact lock_cycle::two::deadlock --runs 2 --predictor seqcheck");
    finding(&outcome.only_test(Exit::Found), Kind::Deadlock);
}

#[test]
fn what_is_predicted_from_a_recording_in_any_format_is_confirmed() {
    for name in ["run.rft", "run.std.gz"] {
        let recorded = Recorded::new("--exact figure_2::data_race_10", name);
        assert_eq!(recorded.races("seqcheck").len(), 1);
        let patterns = Project::target("patterns");
        let search = "test --seed 1 --runs 20 --exact figure_2::data_race_10 --candidates";
        let test =
            patterns.racefuzz(search).arg(recorded.candidates()).run().only_test(Exit::Found);
        let race = ["}; // 8", "}; // 10"].map(|text| patterns.locate("src/figure_2.rs", text));
        assert_race_at(&test, race);
    }
}

#[test]
fn branches_tell_a_read_that_decides_from_one_that_does_not() {
    let races = |arguments: &str| Recorded::new(arguments, "run.rft").races("seqcheck");
    assert_eq!(races("behind_a_ticket::data_race"), [] as [Value; 0]);
    assert_eq!(races("behind_a_ticket::clean --branches"), [] as [Value; 0]);
    let [race] = &races("behind_a_ticket::data_race --branches")[..] else { panic!("one race") };
    let expected = lines(["// before the ticket", "// regardless of the ticket"]);
    assert_eq!(race["locations"], serde_json::json!(expected));
}

#[test]
fn a_program_is_recorded() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("run.std");
    let arguments = "record --locked --seed 1 --bin lost_update -o";
    let outcome = Project::target("special")
        .verbatim(arguments, &[&trace, Path::new("--"), Path::new("racy")]);
    assert!(outcome.status.success(), "{outcome}");
    assert!(std::fs::read_to_string(&trace).unwrap().contains("main|fork("));
}

#[test]
fn a_run_that_is_cut_short_says_so() {
    let warns = |more: &str| {
        let recorded = Recorded::new(&format!("{BEHIND_LOCKS} {more}"), "run.rft");
        recorded.stderr.contains("the run was cut short")
    };
    assert!(warns("--max-steps 150") && !warns(""));
}

#[test]
fn what_cannot_be_recorded_is_refused_and_leaves_no_file() {
    let folder = TempDir::new().unwrap();
    let trace = folder.path().join("run.rft");
    let record = |arguments: &str, after: &[&str]| {
        let paths: Vec<_> = [&*trace].into_iter().chain(after.iter().map(Path::new)).collect();
        Project::target("patterns").verbatim(&format!("record --locked {arguments} -o"), &paths)
    };
    record("behind_locks", &[]).assert_refused(&["2 tests match", BEHIND_LOCKS, "--exact"]);
    record("no_such_test", &[]).assert_refused(&["no test matches"]);
    record("--branches", &["--", "./program"]).assert_refused(&["`--branches` needs"]);
    assert!(!trace.exists());
}
