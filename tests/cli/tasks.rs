//! Bugs between async tasks are found, replayed and refuted, and correct programs are left in peace.

use racefuzz_report::verification::Verdict;
use racefuzz_report::{Finding, Kind, Participant, Status, TestReport};

use crate::support::{Exit, Project, finding, names, promised_kind};

/// Tests whose every run is so long that the first few must do.
const SLOW: &str = "a_thousand";

fn assert_clean(project: &Project, arguments: &str) {
    for test in project.fuzz(arguments).report(Exit::Clean).tests {
        assert_eq!((test.status, test.cut_short), (Status::Clean, 0), "{}", test.name);
        assert!(!test.unsearched.concat().contains("task"), "{test:#?}");
    }
}

/// Checks that every bug of `project` is found as its name says, and gives those tests.
fn find_bugs(project: &Project) -> Vec<TestReport> {
    let tests = project.fuzz("--skip clean --runs 1000").report(Exit::Found).tests;
    for test in &tests {
        finding(test, promised_kind(&test.name).unwrap());
    }
    tests
}

fn assert_replays(project: &Project, test: &TestReport) {
    let found = &test.findings[0];
    let again = project.racefuzz("replay").arg(&found.seed).run().only_test(Exit::Found);
    let again = finding(&again, found.kind);
    assert_eq!((&again.schedule, &again.sites), (&found.schedule, &found.sites), "{}", test.name);
}

/// Checks that `verify` gives each of `tests` the verdict that follows from its name.
fn assert_verdicts(project: &Project, tests: &str, exit: Exit) {
    let outcome = project.racefuzz(&format!("verify --seed 1 --runs 5000 --exact {tests}")).run();
    let report = outcome.report(exit);
    assert_eq!(report.tests.len(), tests.split_whitespace().count(), "{outcome}");
    for test in report.tests {
        let verdict = match promised_kind(&test.name) {
            None => Verdict::Verified,
            Some(Kind::Deadlock | Kind::Hang) => Verdict::Deadlock,
            Some(_) => Verdict::Insufficient,
        };
        assert_eq!(test.verdict, Some(verdict), "{}\n{outcome}", test.name);
    }
}

/// The `file:line` in the user's code of each participant of `finding` that `fits`.
fn places(finding: &Finding, fits: impl Fn(&Participant) -> bool) -> Vec<String> {
    let place = |participant: &Participant| {
        let at = participant.caller.as_ref().unwrap_or(&participant.location);
        format!("{}:{}", at.file, at.line)
    };
    finding.sites.iter().filter(|participant| fits(participant)).map(place).collect()
}

#[test]
fn each_bug_on_tokio_is_found_replayed_and_refuted() {
    let tasks = Project::target("tasks");
    let bugs = find_bugs(&tasks);
    bugs.iter().for_each(|test| assert_replays(&tasks, test));
    assert_verdicts(&tasks, &names(&bugs), Exit::Found);
}

#[test]
fn each_bug_on_other_executors_is_found_replayed_and_refuted() {
    let smol = Project::target("smol");
    let bugs = find_bugs(&smol);
    let on_each_executor = bugs.iter().filter(|test| test.name.contains("dropped_message"));
    on_each_executor.for_each(|test| assert_replays(&smol, test));
    // The benchmarks do this for the other executors too.
    let on_local_pool = bugs.iter().filter(|test| test.name.contains("local_pool"));
    assert_verdicts(&smol, &names(on_local_pool), Exit::Found);
}

#[test]
fn correct_programs_are_clean() {
    for project in [Project::target("tasks"), Project::target("smol")] {
        assert_clean(&project, &format!("clean --skip {SLOW} --runs 20"));
        assert_clean(&project, &format!("{SLOW} --runs 3"));
    }
}

#[test]
fn small_twins_are_verified() {
    let on_tokio = "cancellation::abort_halfway::clean locks::check_then_act::clean \
        locks::lock_order::clean order::lost_notify::clean order::use_before_set_up::clean \
        select::rare_branch::clean";
    assert_verdicts(&Project::target("tasks"), on_tokio, Exit::Clean);

    let on_others = ["local", "local_pool", "unordered"].map(|executor| {
        format!("locks::check_then_act::{executor}::clean order::lost_notify::{executor}::clean")
    });
    assert_verdicts(&Project::target("smol"), &on_others.join(" "), Exit::Clean);
}

#[test]
fn a_cycle_of_async_locks_names_who_holds_each() {
    let smol = Project::target("smol");
    let test = smol.fuzz("--exact locks::lock_order::local::deadlock --runs 100");
    let test = test.only_test(Exit::Found);
    let mut holds = places(finding(&test, Kind::Deadlock), |it| it.label.starts_with("holds"));
    holds.sort();
    let expected = ["let _second =", "let _first ="].map(|text| smol.locate("src/locks.rs", text));
    assert_eq!(holds, expected);
}

#[test]
fn a_wait_on_any_channel_is_shown_at_its_await() {
    let smol = Project::target("smol");
    let test = smol.fuzz("deadlock_on_each_channel --runs 10").only_test(Exit::Found);
    let waits = places(finding(&test, Kind::Deadlock), |_| true);
    for channel in ["async-channel", "a oneshot", "a stream", "an event"] {
        let expected = smol.locate("src/waits.rs", &format!("// on {channel}"));
        assert!(waits.contains(&expected), "{channel}: {waits:?}");
    }
}

#[test]
fn the_shop_has_two_bugs() {
    let shop = Project::example("shop");
    let tests = shop.fuzz("--runs 200").report(Exit::Found).tests;
    let [closing, last_item, orders] = &tests[..] else { panic!("{tests:#?}") };
    assert!(finding(closing, Kind::Panic).message.contains("never shipped"), "{closing:#?}");
    assert_eq!(finding(last_item, Kind::Panic).message, "oversold: the stock is -1");
    assert_eq!(orders.status, Status::Clean);
}
