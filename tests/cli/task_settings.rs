//! Async tasks in flags, settings, failure files and candidates, and what is said where their order
//! is not searched.

use std::fs;
use std::path::Path;

use racefuzz_report::{Recurrence, Status, TestReport};
use tempfile::NamedTempFile;

use crate::support::{Exit, Outcome, Project};

const LOST_NOTIFY: &str = "order::lost_notify::deadlock";
const CHECK_THEN_ACT: &str = "locks::check_then_act::panic";
const LATE_REPLY: &str = "time::timeout_races_reply::panic";
const DROPPED_MESSAGE: &str = "select::dropped_message::panic";

/// A copy of `targets/tasks` under a name of its own, which shares the original's build of tokio.
struct Scratch(Project);

impl Scratch {
    fn new(name: &str) -> Self {
        let scratch = Self(Project::target("tasks").copy());
        for file in ["Cargo.toml", "Cargo.lock"] {
            scratch.edit(file, "name = \"tasks\"", &format!("name = \"tasks_{name}\""));
        }
        scratch
    }

    /// Leaves all other modules out, since each edit costs a build.
    fn keep(&self, modules: &[&str]) {
        let modules: String = modules.iter().map(|name| format!("mod {name};\n")).collect();
        self.0.write("src/lib.rs", format!("#![cfg(test)]\n{modules}"));
    }

    fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.0.read(file);
        assert!(text.contains(old), "{file} has no `{old}`");
        self.0.write(file, text.replacen(old, new, 1));
    }

    fn fuzz(&self, arguments: &str) -> Outcome {
        let test =
            self.0.racefuzz_with_failure_files(&format!("test --seed 1 --exact {arguments}"));
        test.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("tasks")).run()
    }
}

#[test]
fn a_delay_is_found_only_within_max_delay() {
    let fuzz =
        |flag| Project::target("tasks").fuzz(&format!("--exact {LATE_REPLY} --runs 200 {flag}"));
    let found = fuzz("").only_test(Exit::Found);
    assert_eq!((found.status, found.tasks), (Status::Findings, 1));
    for flag in ["--max-delay 0", "--max-delay 4ms"] {
        assert_eq!(fuzz(flag).only_test(Exit::Clean).status, Status::Clean);
    }
    fuzz("--max-delay 10").assert_refused(&["--max-delay", "with its unit"]);
    fuzz("--task-order fifo").assert_refused(&["--task-order", "any, runtime"]);
}

#[test]
fn the_settings_file_has_both_settings_and_flags_beat_it() {
    let scratch = Scratch::new("with_settings");
    scratch.keep(&["order", "time"]);
    let settings = "max-delay: 0\ntests:\n- match: order::*\n  task-order: runtime";
    scratch.0.write("racefuzz.yaml", settings);
    let statuses = |flags, exit| {
        let outcome = scratch.fuzz(&format!("{LOST_NOTIFY} {LATE_REPLY} --runs 200 {flags}"));
        Vec::from_iter(outcome.report(exit).tests.iter().map(|test| test.status))
    };
    assert_eq!(statuses("", Exit::Clean), [Status::Skipped, Status::Clean]);
    assert_eq!(statuses("--task-order Any --max-delay 1s", Exit::Found), [Status::Findings; 2]);
}

#[test]
fn an_executor_that_is_not_steered_is_named_in_every_report() {
    let (chance, junit) = (Project::target("chance"), NamedTempFile::new().unwrap());
    let own = format!("the executor at {}", chance.locate("src/tasks.rs", "Waker::noop"));
    for strategy in ["auto", "random"] {
        let flags = format!("--runs 5 --strategy {strategy} --junit {}", junit.path().display());
        let outcome = chance.fuzz(&format!("tasks:: {flags}"));
        let tests = outcome.report(Exit::Clean).tests;
        let (left, steered): (Vec<_>, Vec<_>) =
            tests.iter().partition(|test| test.name.contains("inconclusive"));
        assert!(steered.iter().all(|test| test.unsteered.is_none()), "{outcome}");

        let found = left.iter().map(|test| (test.status, test.unsteered.as_deref().unwrap()));
        let expected =
            [(Status::Skipped, "tokio 0.2.25"), (Status::Skipped, &own), (Status::Clean, &own)];
        assert_eq!(Vec::from_iter(found), expected, "{outcome}");
        let term = "does not vary the order of the test's async tasks, since it cannot steer";
        for text in [&outcome.stdout, &fs::read_to_string(&junit).unwrap().replace("&apos;", "'")] {
            assert_eq!(text.matches(term).count(), left.len(), "{text}");
        }
        for phrase in [
            "on_each_thread ... ok for threads only",
            "ok, but the order of some async tasks was not searched",
            &format!("the async tasks of 3 tests, on {own}, tokio 0.2.25"),
        ] {
            assert!(outcome.stdout.contains(phrase), "{phrase}\n{outcome}");
        }
    }
}

#[test]
fn the_runtimes_order_is_no_plain_pass() {
    let tests = format!("--exact {LOST_NOTIFY} workers::lost_update::clean");
    let outcome = Project::target("tasks").fuzz(&format!("{tests} --runs 20 --task-order runtime"));
    let tests = outcome.report(Exit::Clean).tests;
    assert_eq!([tests[0].status, tests[1].status], [Status::Skipped, Status::Clean]);
    for test in tests {
        assert!(
            test.unsearched[0].contains("`--task-order runtime` leaves to tokio 1."),
            "{outcome}"
        );
    }
    assert!(!outcome.stdout.contains("... ok (") && !outcome.stdout.contains("no thread"));
}

#[test]
fn more_threads_are_suggested_only_where_they_would_search_more() {
    let outcome = Project::target("chance").fuzz("one_thread:: --runs 20");
    for TestReport { name, hint, .. } in outcome.report(Exit::Clean).tests {
        assert_eq!(hint.is_some(), name.ends_with("shared"), "{name}\n{outcome}");
    }
    let line = Project::target("chance").locate("src/one_thread.rs", "count.store");
    let hint = format!("at {line} on one thread; `flavor = \"multi_thread\"` would search more");
    assert!(outcome.stdout.contains(&hint), "{outcome}");
}

#[test]
fn saved_failures_outlast_an_edit_and_notice_a_fix() {
    let scratch = Scratch::new("with_failures");
    scratch.keep(&["locks", "order", "select", "time"]);
    let search = format!("{CHECK_THEN_ACT} {LOST_NOTIFY} {DROPPED_MESSAGE} {LATE_REPLY}");
    let found = scratch.fuzz(&format!("{search} --runs 500 --max-delay 20ms")).report(Exit::Found);
    let keys = ["held-before:", "- task:", "first-branch:", "delays:"];
    for (test, key) in found.tests.iter().zip(keys) {
        let file = scratch.0.read(test.findings[0].file.as_ref().unwrap());
        assert!(file.contains(key) && file.contains("max-delay: 20ms"), "{file}");
        assert!(!file.contains("task-order"), "{file}");
    }

    // In another build the seeds are of no use, and the flags do not apply to a file's runs.
    for file in ["src/locks.rs", "src/order.rs", "src/select.rs", "src/time.rs"] {
        scratch.edit(file, "\n\n", "\n\n\n\n\n");
    }
    let again = format!("{search} --runs 1 --max-delay 0");
    for test in scratch.fuzz(&again).report(Exit::Found).tests {
        let tried = &test.regressions[0];
        assert!(tried.verdict == Recurrence::Reproduced && tried.runs <= 3, "{tried:?}");
    }

    scratch.edit(
        "src/order.rs",
        "wait_for(Notify::notify_waiters)",
        "wait_for(Notify::notify_one)",
    );
    scratch.edit("src/time.rs", "from_millis(8)", "from_secs(8)");
    scratch.keep(&["order", "time"]);
    let fixed = scratch.fuzz(&format!("{LOST_NOTIFY} {LATE_REPLY} --runs 1"));
    for test in fixed.report(Exit::Clean).tests {
        assert_eq!(test.regressions[0].verdict, Recurrence::Tried, "{fixed}");
    }
}

#[test]
fn a_candidate_names_an_await_by_its_line() {
    let tasks = Project::target("tasks");
    let [check, act] =
        ["lock().await > 0", "lock().await -= 1"].map(|it| tasks.locate("src/locks.rs", it));
    let second = tasks.locate("src/locks.rs", "let _second");
    for (test, candidate) in [
        (CHECK_THEN_ACT, format!("race: [{act}, {{ at: {check}, task: 2 }}]")),
        (CHECK_THEN_ACT, format!("atomicity: [{check}, {act}, {act}]")),
        ("locks::lock_order::deadlock", format!("deadlock: [{second}, {second}]")),
        (LOST_NOTIFY, {
            let [wait, signal] =
                ["other.notified()", "signal(&notify)"].map(|it| tasks.locate("src/order.rs", it));
            format!("race: [{wait}, {signal}]")
        }),
    ] {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, format!("candidates:\n- {candidate}")).unwrap();
        let flags = format!("--runs 40 --keep-going --candidates {}", file.path().display());
        let outcome = tasks.fuzz(&format!("--exact {test} {flags}"));
        assert_eq!(
            outcome.only_test(Exit::Found).candidates.confirmed,
            1,
            "{candidate}\n{outcome}"
        );
    }
}
