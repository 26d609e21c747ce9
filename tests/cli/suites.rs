//! Every test of the target crates gives the result that its name says; see `targets/README.md`.

use racefuzz_report::Status;

use crate::support::{Exit, Project, finding, kinds, names, promised_kind};

/// Tests whose every run is so long that the first few must do.
const SLOW: [&str; 2] = ["spins::try_recv::clean", "threads::two_hundred::clean"];

/// Checks all tests of a crate. A clean test uses up its runs, so it gets fewer than a buggy one.
fn check(name: &str, clean_runs: u64) {
    let project = Project::target(name);
    let first_runs = project.fuzz("--runs 3").report(Exit::Found);
    let (buggy, clean): (Vec<_>, Vec<_>) =
        first_runs.tests.iter().partition(|test| promised_kind(&test.name).is_some());
    let (slow, quick): (Vec<_>, Vec<_>) =
        clean.into_iter().partition(|test| SLOW.contains(&test.name.as_str()));

    let searched = project.fuzz(&format!("--runs {clean_runs} --exact {}", names(quick)));
    for test in searched.report(Exit::Clean).tests.iter().chain(slow) {
        assert_eq!((test.status, test.cut_short), (Status::Clean, 0), "{}", test.name);
    }

    let searched = project.fuzz(&format!("--runs 2000 --exact {}", names(buggy)));
    for test in searched.report(Exit::Found).tests {
        assert_eq!(test.status, Status::Findings, "{}", test.name);
        let kind = promised_kind(&test.name).unwrap();
        if !kinds(&test).contains(&kind) {
            // The bug first showed in another way, such as an assertion that a data race failed.
            let further = project.fuzz(&format!("--runs 300 --keep-going --exact {}", test.name));
            finding(&further.only_test(Exit::Found), kind);
        }
    }
}

#[test]
fn ecosystem() {
    check("ecosystem", 100);
}

#[test]
fn language() {
    check("language", 100);
}

/// Its bugs take too long for a test, and are left to the benchmark `deep`.
#[test]
fn lock_free() {
    Project::target("lock_free").fuzz("--runs 300 clean").report(Exit::Clean);
}

#[test]
fn min_max() {
    check("min_max", 300);
}

#[test]
fn patterns() {
    check("patterns", 300);
}

#[test]
fn shims() {
    check("shims", 300);
}

#[test]
fn system() {
    check("system", 30);
}

#[test]
fn weak() {
    check("weak", 300);
}

#[test]
fn workloads() {
    check("workloads", 300);
}
