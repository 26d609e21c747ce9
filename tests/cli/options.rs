//! The flags that steer a search.

use racefuzz_core::scheduler::Strategy;
use racefuzz_report::Kind;

use crate::support::{Exit, Project, finding, kinds};

#[test]
fn every_strategy_finds_a_lost_update() {
    let workloads = Project::target("workloads");
    for (strategy, _) in Strategy::NAMES {
        let outcome = workloads.fuzz(&format!("lost_update:: --runs 200 --strategy {strategy}"));
        let tests = outcome.report(Exit::Found).tests;
        let found: Vec<_> = tests.iter().map(|test| (test.name.as_str(), kinds(test))).collect();
        let expected =
            [("lost_update::clean", [].into()), ("lost_update::panic", [Kind::Panic].into())];
        assert_eq!(found, expected, "{strategy}");
    }
}

#[test]
fn a_search_stops_at_its_first_finding_unless_told_to_keep_going() {
    let specimens = Project::specimens();
    let stopped = specimens.fuzz("loses_an_update --runs 200").only_test(Exit::Found);
    assert_eq!(stopped.runs, finding(&stopped, Kind::Panic).first_run);

    let went_on = specimens.fuzz("loses_an_update --runs 200 --keep-going").only_test(Exit::Found);
    assert_eq!(went_on.runs, 200);
    assert_eq!(went_on.findings.len(), 1, "one bug is reported once");
    assert!(went_on.findings[0].hits > 1);
}

/// Recognised locks stand in for the real ones, so both must allow the same behaviour.
fn assert_recognition_changes_nothing(target: &str, filters: &str) {
    let verdicts = |flag: &str| -> Vec<_> {
        let outcome = Project::target(target).fuzz(&format!("{filters} --runs 300 {flag}"));
        let tests = outcome.report(Exit::Found).tests;
        tests.into_iter().map(|test| (kinds(&test), test.status, test.name)).collect()
    };
    for (recognised, raw) in verdicts("").iter().zip(&verdicts("--no-lock-recognition")) {
        assert_eq!(recognised, raw);
    }
}

#[test]
fn std_locks_behave_alike_unrecognised() {
    let filters =
        "lock_cycle queued_writer lost_wakeup critical_sections contains_all --skip hangs";
    assert_recognition_changes_nothing("patterns", filters);
}

#[test]
fn parking_lot_locks_behave_alike_unrecognised() {
    assert_recognition_changes_nothing("ecosystem", "parking_lot::");
}
