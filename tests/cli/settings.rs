//! `racefuzz.yaml`.

use racefuzz_report::Status;

use crate::support::{Exit, Project};

fn project_with(settings: &str) -> Project {
    let project = Project::specimens().copy();
    project.write("racefuzz.yaml", settings);
    project
}

#[test]
fn a_tests_entry_beats_the_default_and_a_flag_beats_both() {
    let project = project_with(
        "
        runs: 20
        keep-going: true
        tests:
          - match: '*::retries'
            runs: 35
          - match: counter::forgets_to_count
            skip: it is known to be broken
        ",
    );
    let tests = project.fuzz("counter::").report(Exit::Found).tests;
    let runs: Vec<_> = tests.iter().map(|test| (test.name.as_str(), test.runs)).collect();
    assert_eq!(
        runs,
        [
            ("counter::forgets_to_count", 0),
            ("counter::loses_an_update", 20),
            ("counter::retries", 35)
        ]
    );
    assert_eq!(tests[0].status, Status::Skipped);
    assert_eq!(tests[0].reason.as_deref(), Some("it is known to be broken"));

    assert_eq!(project.fuzz("retries --runs 7").only_test(Exit::Clean).runs, 7);
}

#[test]
fn a_suppression_hides_only_what_it_names() {
    let write = Project::specimens().locate("src/races.rs", "let write");
    let project = project_with(&format!(
        "
        suppressions:
          - reason: any value will do
            kind: data-race
            at: {write}
        "
    ));
    let report = project.fuzz("races::unguarded --runs 100").report(Exit::Clean);
    assert_eq!((report.tests[0].status, report.tests[0].runs), (Status::Clean, 100));
    assert!(report.warnings.is_empty(), "{:?}", report.warnings);

    let other = project.fuzz("races::relaxed_flag --runs 100").only_test(Exit::Found);
    assert_eq!(other.status, Status::Findings);
}

#[test]
fn a_suppression_that_matches_nothing_is_reported() {
    let project = project_with(
        "
        suppressions:
          - reason: fixed long ago
            at: src/gone.rs
        ",
    );
    let outcome = project.fuzz("retries --runs 20");
    let warnings = outcome.report(Exit::Clean).warnings;
    let [warning] = &warnings[..] else { panic!("{outcome}") };
    assert!(warning.contains("matched nothing") && warning.contains("src/gone.rs"), "{warning}");
    assert!(outcome.stdout.contains(warning), "{outcome}");
}
