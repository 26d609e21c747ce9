//! The bugs that need an ordering that is too weak.

use racefuzz_report::Kind::{self, DataRace, Deadlock, Panic, UseAfterFree};
use racefuzz_report::Status;

use crate::support::{Exit, Project, finding};

const RUNS: u64 = 1000;

/// The bug is found as one of `kinds`, and replays. The release that fixed it is clean.
fn check(name: &str, kinds: &[Kind]) {
    let buggy = Project::target(&format!("real/{name}/buggy"));
    let outcome = buggy.fuzz(&format!("--runs {RUNS}"));
    let found = &outcome.only_test(Exit::Found).findings[0];
    assert!(kinds.contains(&found.kind), "{outcome}");
    let again = buggy.racefuzz(&format!("replay {}", found.seed)).run();
    assert_eq!(finding(&again.only_test(Exit::Found), found.kind).schedule, found.schedule);

    let fixed = Project::target(&format!("real/{name}/fixed"));
    let test = fixed.fuzz(&format!("--runs {RUNS}")).only_test(Exit::Clean);
    assert_eq!((test.status, test.cut_short), (Status::Clean, 0));
    assert!(test.runs == RUNS || test.exhausted, "{} runs", test.runs);
}

/// The same for a bug that no interleaving has without a stale read.
fn check_stale_read(name: &str, kinds: &[Kind]) {
    check(name, kinds);
    let buggy = Project::target(&format!("real/{name}/buggy"));
    let test = buggy.fuzz(&format!("--runs {RUNS} --memory-model sc")).only_test(Exit::Clean);
    assert_eq!(test.status, Status::Clean);
}

#[test]
fn arc_swap_fallback() {
    check_stale_read("arc_swap_fallback", &[UseAfterFree]);
}

#[test]
fn futures_executor_wake() {
    check_stale_read("futures_executor_wake", &[Deadlock]);
}

#[test]
fn futures_oneshot_lock() {
    check_stale_read("futures_oneshot_lock", &[Deadlock, Panic]);
}

#[test]
fn parking_lot_rwlock() {
    check("parking_lot_rwlock", &[DataRace]);
}

#[test]
fn rtrb_abandoned() {
    check_stale_read("rtrb_abandoned", &[Panic]);
}
