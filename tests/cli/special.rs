//! Each test of `targets/special` gives what its doc comment says.

use racefuzz_report::{Finding, Kind, Status, TestReport};

use crate::support::{Exit, Outcome, Project, finding};

fn fuzz(arguments: &str) -> Outcome {
    Project::target("special").fuzz(&format!("--runs 200 {arguments}"))
}

fn fails_on_every_schedule(finding: &Finding) -> bool {
    finding.notes.iter().any(|note| note.contains("fails on every schedule"))
}

#[track_caller]
fn assert_verdict(test: &TestReport, status: Status, phrases: &[&str]) {
    assert_eq!(test.status, status, "{test:#?}");
    let reason = test.reason.as_deref().unwrap_or_default();
    assert!(phrases.iter().all(|phrase| reason.contains(phrase)), "{reason}");
}

#[test]
fn a_stack_overflow_is_a_crash() {
    let test = fuzz("stack_overflow").only_test(Exit::Found);
    let crash = finding(&test, Kind::Crash);
    assert!(crash.message.contains("stack overflow"), "{crash:#?}");
    assert!(fails_on_every_schedule(crash), "{crash:#?}");
}

#[test]
fn an_abort_is_a_crash() {
    let test = fuzz("abort_after_a_race").only_test(Exit::Found);
    let crash = finding(&test, Kind::Crash);
    assert!(crash.message.contains("abort"), "{crash:#?}");
    assert!(!fails_on_every_schedule(crash), "{crash:#?}");
}

#[test]
fn an_exit_names_its_status() {
    let test = fuzz("exit_3_after_a_race").only_test(Exit::Found);
    assert!(finding(&test, Kind::Panic).message.contains("status 3"), "{test:#?}");
}

#[test]
fn an_exec_is_refused() {
    let test = fuzz("replaces_itself").only_test(Exit::NotDone);
    assert_verdict(&test, Status::Error, &["replaces the program by `exec`", "endings.rs"]);
}

#[test]
fn a_tests_escape_codes_are_shown_as_text() {
    let outcome = fuzz("escape_codes_then_a_race");
    let test = outcome.only_test(Exit::Found);
    assert!(finding(&test, Kind::Panic).output.contains("\x1b[2J"), "the JSON keeps them");
    assert!(outcome.stdout.contains("␛[2J"), "{outcome}");
    assert!(!outcome.stdout.contains(|c: char| c.is_control() && c != '\n'), "{outcome}");
}

#[test]
fn a_volatile_race_is_a_warning() {
    let test = fuzz("volatile_race_is_a_warning").only_test(Exit::Clean);
    assert_eq!(test.status, Status::Clean);
    assert!(test.warnings.iter().any(|warning| warning.kind == Kind::DataRace), "{test:#?}");
}

#[test]
fn a_race_is_found_after_the_trace_is_full() {
    let test = fuzz("races_after_a_long_set_up").only_test(Exit::Found);
    let example = finding(&test, Kind::DataRace).counterexample.as_ref().unwrap();
    let steps = example.segments.iter().flat_map(|segment| &segment.steps);
    assert_eq!(steps.filter(|step| step.decisive).count(), 2);
}

#[test]
fn a_hoisted_spin_is_a_finding() {
    let test = fuzz("hoisted_plain_spin").only_test(Exit::Found);
    assert!(matches!(test.findings[0].kind, Kind::DataRace | Kind::Livelock), "{test:#?}");
}

#[test]
fn a_volatile_spin_ends() {
    let test = fuzz("volatile_spin").only_test(Exit::Clean);
    assert_eq!((test.status, test.cut_short), (Status::Clean, 0));
}

#[test]
fn an_endless_count_is_inconclusive() {
    let test = fuzz("endless_counting_spin --max-steps 100000").only_test(Exit::NotDone);
    assert_verdict(&test, Status::Inconclusive, &["cut short", "--max-steps"]);
    assert_eq!(test.cut_short, test.runs);
}

#[test]
fn one_stuck_run_among_many_is_not_clean() {
    let test = fuzz("sometimes_stuck --max-steps 10000").only_test(Exit::NotDone);
    assert_verdict(&test, Status::Inconclusive, &["cut short", "--max-steps"]);
    assert!(test.cut_short * 2 < test.runs, "{test:#?}");
}

#[test]
fn a_caught_panic_is_not_blamed_when_the_hook_is_silent() {
    let place = |text| Some(Project::target("special").locate("src/silent_hook.rs", text));
    let expected = [
        ("exited with status 3", place("process::exit")),
        ("the test panicked", place("in the test's thread")),
        ("the test panicked", place("in another thread")),
        ("returned an error", None),
    ];
    let tests = fuzz("silent_hook::").report(Exit::Found).tests;
    assert_eq!(tests.len(), expected.len());
    for (test, (message, place)) in tests.iter().zip(expected) {
        let found = finding(test, Kind::Panic);
        let shown =
            found.sites.first().map(|it| format!("{}:{}", it.location.file, it.location.line));
        assert!(found.message.contains(message) && shown == place, "{}: {found:#?}", test.name);
    }
}

#[test]
fn a_panic_is_not_hidden_by_a_thread_that_keeps_waiting_for_its_victim() {
    let test = fuzz("retries_for_a_thread_that_has_panicked").only_test(Exit::NotDone);
    let [warning] = &test.warnings[..] else { panic!("{test:#?}") };
    assert_eq!(warning.kind, Kind::Livelock);
    assert!(warning.output.contains("the order is a number"), "{warning:#?}");
    assert!(test.steps < test.runs * 5_000_000, "{} steps", test.steps);

    let special = Project::target("special");
    let test = special.fuzz("naps_after_an_expected_panic --runs 3").only_test(Exit::Clean);
    assert_eq!((test.cut_short, test.warnings.len()), (0, 0));
}

#[test]
fn timeouts_fire_early_only_on_request() {
    assert_eq!(fuzz("timeouts::").report(Exit::Clean).tests.len(), 2);

    let fragile = fuzz("fails_with_early_timeouts --early-timeouts").only_test(Exit::Found);
    assert!(finding(&fragile, Kind::Panic).message.contains("the parcel was lost"));

    let robust = fuzz("survives_early_timeouts --early-timeouts").only_test(Exit::Clean);
    assert_eq!(robust.status, Status::Clean);
}

#[test]
fn an_ordinary_failure_is_not_blamed_on_a_race() {
    for name in ["always_fails_with_threads", "always_fails_without_threads"] {
        let test = fuzz(name).only_test(Exit::Found);
        let failure = finding(&test, Kind::Panic);
        assert!(fails_on_every_schedule(failure) && failure.likely_cause.is_empty(), "{test:#?}");
    }
}

#[test]
fn a_test_without_threads_is_skipped() {
    let test = fuzz("passes_without_threads").only_test(Exit::Clean);
    assert_verdict(&test, Status::Skipped, &["no thread"]);
}

#[test]
fn an_ignored_test_is_not_run() {
    let test = fuzz("verdicts::ignored").only_test(Exit::Clean);
    assert_verdict(&test, Status::Skipped, &["#[ignore]"]);
    assert_eq!(test.runs, 0);
}

#[test]
fn a_wait_for_another_process_is_an_error() {
    let test = fuzz("waits_for_a_client").only_test(Exit::NotDone);
    let place = Project::target("special").locate("src/verdicts.rs", "listener.accept()");
    assert_verdict(&test, Status::Error, &[&place, "another process"]);
}

#[test]
fn busy_threads_neither_fire_a_watchdog_nor_outlast_their_timer() {
    let search = "timers:: --skip failure --runs 2";
    let tests = Project::target("special").fuzz(search).report(Exit::Clean).tests;
    assert_eq!(tests.len(), 6);
    assert!(tests.iter().all(|test| (test.status, test.cut_short) == (Status::Clean, 0)));
    for test in tests {
        let says_so = test.unsearched.iter().any(|term| term.contains("skips ahead in time"));
        assert_eq!(says_so, test.name.contains("stress"), "{test:#?}");
    }

    let test = fuzz("timers::failure_after_stress").only_test(Exit::Found);
    assert!(finding(&test, Kind::Panic).message.contains("after the stress"), "{test:#?}");
}

#[test]
fn a_test_that_does_not_repeat_is_an_error_that_says_where() {
    let test = fuzz("follows_the_time_stamp").only_test(Exit::NotDone);
    let place = |text| Project::target("special").locate("src/verdicts.rs", text);
    let phrases = ["does not repeat", &place("&even).load"), &place("&odd).store")];
    assert_verdict(&test, Status::Error, &phrases);
}

#[test]
fn what_an_earlier_run_left_behind_is_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let command = Project::target("special").racefuzz("test --seed 1 --runs 9 leaves_a_folder");
    let test = command.env("LITTER", folder.path().join("litter")).run().only_test(Exit::NotDone);
    assert_verdict(&test, Status::Error, &["does not repeat"]);
}

#[test]
fn the_program_sees_the_cores_that_it_is_given() {
    assert_eq!(fuzz("needs_three_cpus --cpus 3").only_test(Exit::Clean).status, Status::Clean);

    let test = fuzz("needs_three_cpus").only_test(Exit::Found);
    assert!(fails_on_every_schedule(finding(&test, Kind::Panic)));
}

#[test]
fn a_program_is_given_its_arguments() {
    let special = Project::target("special");
    let run = |argument| special.racefuzz("run --seed 1 --runs 200 --").arg(argument).run();
    let clean = run("atomic").only_test(Exit::Clean);
    assert_eq!((clean.name.as_str(), clean.status), ("lost_update", Status::Clean));

    let racy = run("racy").only_test(Exit::Found);
    let output = &finding(&racy, Kind::Panic).output;
    assert!(output.starts_with("counted to 1\n"), "{output}");
    assert!(!output.contains("counted to 2"), "other runs' output is left out: {output}");
}
