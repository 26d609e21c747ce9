//! What reports say of async tasks.

use racefuzz_report::{Finding, Kind, Need, Status};

use crate::reports::{LIKELY_CAUSE, assert_snapshot};
use crate::support::{Exit, Outcome, Project, installed};

/// The programs change more often than what is said of them, so their line numbers are left out.
const LINE_NUMBERS: [(&str, &str); 5] = [
    (r"\.rs:\d+:\d+", ".rs:LL:CC"),
    (r"\.rs:\d+ +\|", ".rs:LL |"),
    (r"\.rs:\d+", ".rs:LL"),
    (r"(?m)^ *\d+ \|", "LL |"),
    (r"(?m)^ {1,4}(\||=|-->|:::)", "   $1"),
];

fn search(target: &str, test: &str, flags: &str) -> Outcome {
    Project::target(target).fuzz(&format!("{test} --exact --runs 500 {flags}"))
}

fn only_finding(outcome: &Outcome) -> Finding {
    let mut findings = outcome.only_test(Exit::Found).findings;
    assert_eq!(findings.len(), 1, "{outcome}");
    findings.remove(0)
}

fn assert_report(target: &str, test: &str, needs: &[Need]) {
    let outcome = search(target, test, "");
    assert_eq!(only_finding(&outcome).needs, needs, "{outcome}");
    let start = outcome.stdout.find("error[").unwrap();
    let end = outcome.stdout.find("found in run").unwrap();
    let report = outcome.stdout[start..end].trim_end_matches([' ', '=', '\n']);
    let redactions = [&[LIKELY_CAUSE], &LINE_NUMBERS[..]].concat();
    assert_snapshot(&format!("tasks::{test}"), report, &redactions);
}

#[test]
fn lost_notification() {
    assert_report("tasks", "order::lost_notify::deadlock", &[Need::TaskOrder]);
}

#[test]
fn cycle_of_async_locks() {
    assert_report("tasks", "locks::lock_order::deadlock", &[Need::TaskOrder]);
}

#[test]
fn check_then_act() {
    assert_report("tasks", "locks::check_then_act::panic", &[Need::TaskOrder]);
}

#[test]
fn abort() {
    assert_report("tasks", "cancellation::abort_halfway::panic", &[Need::TaskOrder]);
}

#[test]
fn streak_of_one_branch() {
    assert_report("tasks", "select::rare_branch::panic", &[]);
}

#[test]
fn unseen_panic() {
    assert_report("tasks", "order::unjoined_panic::panic", &[Need::TaskOrder]);
}

#[test]
fn blocking_lock_held_across_an_await() {
    assert_report("task_reports", "guard_across_await", &[Need::TaskOrder]);
}

#[test]
fn an_idle_task_is_not_blamed() {
    assert_report("task_reports", "idle_bystander", &[Need::TaskOrder]);
}

#[test]
fn each_choice_that_is_left_is_named() {
    let has = |finding: &Finding, phrase| finding.notes.iter().any(|note| note.contains(phrase));
    let dropped = only_finding(&search("tasks", "select::dropped_message::panic", ""));
    assert!(has(&dropped, "its second branch"), "{:?}", dropped.notes);

    let late = only_finding(&search("tasks", "time::timeout_races_reply::panic", ""));
    assert!(has(&late, " delayed by ") && late.needs.contains(&Need::Delay), "{late:#?}");
}

#[test]
fn a_failure_in_the_executors_own_order_needs_no_other() {
    let hang = only_finding(&search("task_reports", "hangs_in_own_order", ""));
    assert_eq!((hang.kind, &hang.needs[..]), (Kind::Deadlock, &[][..]));
}

#[test]
fn hangs_are_told_apart_by_the_await_that_is_to_blame() {
    let project = Project::target("task_reports");
    let test = search("task_reports", "two_hangs", "--keep-going").only_test(Exit::Found);
    let place = |hang: &Finding| format!("src/lib.rs:{}", hang.sites[0].location.line);
    let mut blamed: Vec<_> = test.findings.iter().map(place).collect();
    blamed.sort();
    let awaits = ["opened.notified()", "closed.notified()"];
    assert_eq!(blamed, awaits.map(|text| project.locate("src/lib.rs", text)));
}

#[test]
fn an_unseen_panic_is_a_finding_only_if_some_run_avoids_it() {
    let always = search("task_reports", "always_panics", "").only_test(Exit::Clean);
    assert_eq!(always.status, Status::Clean);

    let project = Project::target("tasks");
    let refuted = only_finding(&project.racefuzz("verify order::unjoined_panic::panic").run());
    let replayed = only_finding(&project.racefuzz(&format!("replay {}", refuted.seed)).run());
    assert_eq!((refuted.kind, &refuted.sites), (Kind::Panic, &replayed.sites));
    assert_eq!(replayed.sites[0].thread, "task 1");
}

#[test]
fn the_timeline_folds_the_executor_away_unless_asked() {
    let deadlock = only_finding(&search("tasks", "locks::lock_order::deadlock", ""));
    let replay = |flags| {
        let arguments = format!("replay {} --timeline {flags}", deadlock.seed);
        let stdout =
            Project::target("tasks").racefuzz(&arguments).env("COLUMNS", "200").run().stdout;
        stdout.split_once("timeline[").unwrap().1.to_owned()
    };
    let folded = replay("");
    for phrase in ["spawns task 2", "is suspended before it locks", "waits for task 1 to end"] {
        assert!(folded.contains(phrase), "{phrase}\n{folded}");
    }
    assert!(!folded.contains("updates"), "{folded}");
    assert!(replay("--unfold").contains("batch_semaphore.rs"));
}

#[test]
fn gdb_names_the_await_of_a_suspended_task() {
    let Some(_) = installed(&["gdb"], "GNU") else { return };
    let hang = only_finding(&search("tasks", "order::lost_notify::deadlock", ""));
    let arguments = format!("replay {} --gdb --gdb-arg=-nx --gdb-arg=-batch", hang.seed);
    let session = Project::target("tasks").racefuzz(&arguments);
    let outcome = session.arg("--gdb-arg=--eval-command=racefuzz threads").run();
    let at = format!("suspended at src/order.rs:{}", hang.sites[0].location.line);
    assert!(outcome.stdout.contains(&format!("task 1 is {at}")), "{outcome}");
    assert!(outcome.stdout.contains(&format!("task 1:\n{at}")), "{outcome}");
}
