//! The private paths of `std` change between releases, and that is noticed.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::{Exit, Outcome, Project};

/// Fuzzes a test with a toolchain in whose `std` the path `moved` has another name.
fn with_moved(moved: &str) -> Outcome {
    // The command remembers a compiler by its path, so each has its own.
    let rustc = Path::new(env!("CARGO_TARGET_TMPDIR")).join(moved.replace('/', "-"));
    let _ = std::fs::remove_file(&rustc);
    symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cli/moved-std.sh"), &rustc)
        .unwrap();
    let project = Project::specimens().copy();
    project.write("src/lib.rs", "#[test] fn joins() { std::thread::spawn(|| ()).join().unwrap() }");
    project.racefuzz("test --seed 1 --runs 20").env("RUSTC", rustc).env("MOVED", moved).run()
}

#[test]
fn every_rule_matches_in_this_toolchain() {
    let outcome = Project::specimens().fuzz("retries --runs 1");
    outcome.report(Exit::Clean);
    assert!(!outcome.stderr.contains("warning"), "{outcome}");
}

#[test]
fn a_std_whose_locks_have_moved_is_refused() {
    let outcome = with_moved("sys/sync/mutex");
    outcome.assert_refused(&["no file `std/src/sys/sync/mutex/futex.rs`", "update racefuzz"]);
}

#[test]
fn a_std_whose_bookkeeping_has_moved_is_used_with_a_warning() {
    let outcome = with_moved("sys/args");
    outcome.report(Exit::Clean);
    assert!(outcome.stderr.contains("no file `std/src/sys/args/*`"), "{outcome}");
}
