//! Bugs that a run does not show by itself: delays, hangs, unseen panics and dead memory.

use racefuzz_report::{Finding, Kind, Need, Shortened, Status};

use crate::support::{Exit, Project, finding};

/// The finding of this `kind` in the test of `patterns` that has this `name`.
fn found(name: &str, kind: Kind) -> Finding {
    let outcome = Project::target("patterns").fuzz(&format!("--lib --runs 200 --exact {name}"));
    finding(&outcome.only_test(Exit::Found), kind).clone()
}

#[track_caller]
fn assert_noted(found: &Finding, phrase: &str) {
    assert!(found.notes.iter().any(|note| note.contains(phrase)), "{:#?}", found.notes);
}

#[test]
fn a_delay_is_reported_with_its_thread_and_length() {
    let found = found("delays::sleep_for_join::panic", Kind::Panic);
    assert_eq!(found.needs, [Need::Delay]);
    assert_noted(&found, "thread 1 was delayed by 3 ms");
}

#[test]
fn a_delay_before_a_reading_of_the_clock_is_saved() {
    let project = Project::specimens().copy();
    let source = "#[test] fn expires() {
        let start = std::time::Instant::now();
        std::thread::spawn(|| {}).join().unwrap();
        assert!(start.elapsed().as_millis() < 5);
    }";
    project.write("src/lib.rs", source);
    let fuzz = |runs| project.racefuzz_with_failure_files(&format!("test --seed 1 --runs {runs}"));
    let test = fuzz(200).run().only_test(Exit::Found);
    assert_noted(&test.findings[0], "delayed by 10 ms before it read the clock");
    assert!(project.read(test.findings[0].file.as_ref().unwrap()).contains("stalls:"));
    assert_eq!(fuzz(1).run().only_test(Exit::Found).regressions.len(), 1);
}

#[test]
fn the_allowance_decides_which_delays_may_fail_a_test() {
    let patterns = Project::target("patterns");
    let without = patterns.fuzz("--lib --runs 100 --max-delay 0 delays::").report(Exit::Found);
    let failed = without.tests.iter().filter(|test| test.status != Status::Clean);
    // Nothing orders the two accesses even in a run without a delay.
    assert_eq!(
        failed.map(|it| &it.name).collect::<Vec<_>>(),
        ["delays::staggered_writes::data_race"]
    );

    let generous = patterns.fuzz("--lib --runs 100 --max-delay 6s sleep_for_join::clean");
    assert_noted(finding(&generous.only_test(Exit::Found), Kind::Panic), "delayed by 5 s");
}

#[test]
fn a_hang_says_who_waits_and_that_a_bound_has_judged_it() {
    let found = found("hangs::lost_notification::hang", Kind::Hang);
    let Some(waiter) = found.sites.first() else { panic!("{found:#?}") };
    let place = format!("{}:{}", waiter.location.file, waiter.location.line);
    assert_eq!(place, Project::target("patterns").locate("src/hangs.rs", "filled.wait(queue"));
    assert_noted(&found, "judged by a bound");
}

#[test]
fn an_unseen_panic_says_why_the_test_passed() {
    assert_noted(&found("unseen_panics::panic", Kind::Panic), "nobody joins the thread");
}

#[test]
fn each_replays_and_shrinks() {
    let patterns = Project::target("patterns");
    let modules = "delays:: hangs:: unseen_panics:: dead_memory:: incidental_order:: in_an_arena";
    for test in
        patterns.fuzz(&format!("--runs 200 --skip clean {modules}")).report(Exit::Found).tests
    {
        let (name, found) = (&test.name, &test.findings[0]);
        let shortened = found.counterexample.as_ref().map(|it| it.shortened);
        assert!(shortened.is_some_and(|it| it != Shortened::No), "{name}");
        assert!(
            found.preemptions.is_some_and(|count| count <= 2),
            "{name}: {:?}",
            found.preemptions
        );
        let again = patterns.racefuzz("replay").arg(&found.seed).run().only_test(Exit::Found);
        assert_eq!(finding(&again, found.kind).schedule, found.schedule, "{name}");
    }
}
