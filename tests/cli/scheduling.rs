//! How a suite shares jobs and time.

use racefuzz_report::{Status, TestReport};
use tempfile::TempDir;

use crate::support::{Exit, Project};

fn timeless(tests: Vec<TestReport>) -> Vec<TestReport> {
    tests.into_iter().map(|test| TestReport { seconds: 0.0, ..test }).collect()
}

#[test]
fn results_depend_neither_on_jobs_nor_on_pauses() {
    for strategy in ["auto", "pct"] {
        let with = |flags: &str| {
            let search = format!(
                "interleavings update --tests --runs 3000 --keep-going --strategy {strategy}"
            );
            timeless(
                Project::workspace().fuzz(&format!("{search} {flags}")).report(Exit::Found).tests,
            )
        };
        let alone = with("--jobs 1");
        assert_eq!(alone.iter().map(|test| test.runs).collect::<Vec<_>>(), [3000, 0, 3000, 3000]);
        assert_eq!(alone, with("--jobs 7"));
        assert_eq!(alone, with("--jobs 2 --total-time 1h"));
    }
}

#[test]
fn coverage_levels_off_only_where_interleavings_run_out() {
    let report = Project::workspace().fuzz("interleavings --runs 2000 --strategy random");
    let [few, many] = &report.report(Exit::Clean).tests[..] else { panic!("{report}") };
    let last = |test: &TestReport| *test.coverage.last().unwrap();
    assert_eq!((last(few).runs, last(many).runs), (2000, 2000));
    assert!((2..200).contains(&last(few).interleavings), "{:?}", few.coverage);
    assert!(last(many).interleavings > 1000, "{:?}", many.coverage);
}

#[test]
fn a_test_that_the_total_time_never_reached_is_not_clean() {
    let outcome = Project::workspace().fuzz("interleavings --jobs 1 --total-time 1us");
    let last = outcome.report(Exit::NotDone).tests.pop().unwrap();
    assert_eq!((last.status, last.runs), (Status::Inconclusive, 0));
    assert!(last.reason.unwrap().contains("--total-time"));
}

#[test]
fn time_runs_out_inside_a_run() {
    let outcome = Project::workspace().fuzz("never_ends --time 1ms --max-steps 1000000000000");
    let test = outcome.only_test(Exit::NotDone);
    assert_eq!((test.status, test.runs, test.cut_short), (Status::Inconclusive, 1, 1));
    assert!(test.reason.unwrap().contains("the time ran out"));
}

/// No step budget ends the stuck run, so the time must.
#[test]
fn a_run_that_is_stuck_when_the_time_runs_out_is_not_clean() {
    let search = "stuck_in_slow_laps --time 2s --jobs 1 --max-steps 1000000000000";
    let test = Project::target("special").fuzz(search).only_test(Exit::NotDone);
    assert_eq!((test.status, test.cut_short), (Status::Inconclusive, 1));
    assert!(test.runs > 2 && test.reason.as_ref().unwrap().contains("stuck"), "{test:#?}");
}

#[test]
fn runs_with_side_effects_do_not_overlap() {
    let scratch = TempDir::new().unwrap();
    let search = "test needs_its_folder --seed 1 --runs 500 --jobs 4 --strategy random";
    let search = Project::workspace().racefuzz(search).env("FOLDER", scratch.path().join("mine"));
    assert_eq!(search.run().only_test(Exit::Clean).runs, 500);
}

#[test]
fn a_slow_failure_is_not_explained_at_the_cost_of_the_other_tests() {
    let project = Project::specimens().copy();
    let source = r#"
        #[test]
        fn slow() {
            std::thread::spawn(|| {}).join().unwrap();
            let nap = "echo >> runs; sleep 0.3";
            std::process::Command::new("sh").args(["-c", nap]).status().unwrap();
            panic!();
        }
    "#;
    project.write("src/lib.rs", source);
    project.fuzz("--total-time 6s --jobs 1").only_test(Exit::Found);
    // Without the budget, it would get 64 further chances to pass.
    assert!(project.read("runs").len() < 30);
}
