//! The claims of Sen, "Race Directed Random Testing of Concurrent Programs" (PLDI 2008).

use racefuzz_core::candidate::CandidateKind;
use racefuzz_report::{CandidateStatistics, CandidateStatus, Kind, TestReport};

use crate::support::{Exit, Project, finding};

/// What became of the predicted race between two of a figure's numbered statements.
#[track_caller]
fn race_between<'a>(
    test: &'a TestReport,
    file: &str,
    statements: [&str; 2],
) -> &'a CandidateStatistics {
    let patterns = Project::target("patterns");
    let places = statements.map(|text| patterns.locate(file, text));
    let is_it = |statistics: &&CandidateStatistics| {
        let sites: Vec<_> =
            statistics.sites.iter().map(|at| format!("{}:{}", at.file, at.line)).collect();
        statistics.kind == CandidateKind::Race && places.iter().all(|place| sites.contains(place))
    };
    let all = &test.candidates.statistics;
    all.iter().find(is_it).unwrap_or_else(|| panic!("{places:?} is not among {all:#?}"))
}

#[test]
fn figure_1_has_a_real_race_and_a_false_one() {
    let outcome = Project::target("patterns").fuzz("figure_1::data_race --runs 500 --keep-going");
    let test = outcome.only_test(Exit::Found);

    let on_z = race_between(&test, "src/figure_1.rs", ["}; // 5", "}; // 7"]);
    assert_eq!(on_z.verdict, CandidateStatus::Harmful);
    assert_eq!(finding(&test, Kind::Panic).message, "ERROR1");

    let on_x = race_between(&test, "src/figure_1.rs", ["*x.get() = 1", "}; // 10"]);
    assert_eq!((on_x.verdict, on_x.hits), (CandidateStatus::Unconfirmed, 0));
    assert_eq!(test.findings.len(), 2, "only the race on z and ERROR1 are real\n{outcome}");
}

fn check_figure_2(statements: u32) {
    let outcome = Project::target("patterns").fuzz(&format!(
        "--exact figure_2::data_race_{statements} --strategy directed --keep-going --runs 300"
    ));
    let test = outcome.only_test(Exit::Found);
    let race = race_between(&test, "src/figure_2.rs", ["}; // 8", "}; // 10"]);
    assert!(race.runs >= 30, "too few runs to tell: {race:#?}");
    assert_eq!(race.hits, race.runs);
    // Four standard deviations of a fair coin.
    let tolerance = 2 * race.hits.isqrt();
    assert!(race.failures.abs_diff(race.hits / 2) <= tolerance, "{race:#?}");
}

#[test]
fn figure_2_always_races_and_fails_half_the_time() {
    check_figure_2(10);
}

#[test]
fn figure_2_does_so_after_10_000_statements_too() {
    check_figure_2(10_000);
}

#[test]
fn unrelated_work_costs_no_runs() {
    let workloads = Project::target("workloads");
    let median_runs = |operations: u32| {
        let mut runs = [1, 2, 3, 4, 5].map(|seed| {
            let test = format!("late_window::panic_{operations}");
            let search =
                workloads.racefuzz(&format!("test --exact {test} --seed {seed} --runs 50"));
            search.run().only_test(Exit::Found).runs
        });
        runs.sort_unstable();
        runs[runs.len() / 2]
    };
    let (short, long) = (median_runs(10), median_runs(10_000));
    assert!(long <= short + 2, "{long} runs against {short}");
}
