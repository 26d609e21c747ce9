//! Whatever keeps an input from being covered makes the verdict inconclusive, and is named.

use std::time::Duration;

use racefuzz::Verdict::{Inconclusive, Insufficient, Verified};
use racefuzz::symbolic::{Cell, Int, input};
use racefuzz::{Config, Strategy};

use super::{assert_verdict, concurrently, config, failing_input};

#[track_caller]
fn assert_inconclusive(config: &Config, why: &str, program: impl Fn() + Send + Sync + 'static) {
    let report = assert_verdict(config, Inconclusive, program);
    assert!(report.reason().is_some_and(|reason| reason.contains(why)), "{report}");
    assert!(!report.passed() && !report.is_complete());
}

fn needs_a_solver() {
    assert!(input::<u64>("x", ..) != 123_456_789);
}

fn count_to(limit: Int<u64>) -> u64 {
    (0..).find(|&count| limit <= count).unwrap()
}

#[test]
fn a_missing_solver_is_named_with_how_to_get_it() {
    let config = Config::new().seed(1).solver("no/such/z3");
    assert_inconclusive(&config, "`no/such/z3` could not be started", needs_a_solver);
    assert_inconclusive(&config, "pip install z3-solver", needs_a_solver);
    let searched = config.clone().strategy(Strategy::Exhaustive).run(needs_a_solver);
    assert!(!searched.is_complete() && searched.to_string().contains("pip install"), "{searched}");
    // The schedules of the first class do not end within this budget.
    assert_inconclusive(&config.clone().runs(100), "pip install", || {
        let count = Cell::<u32>::new(0);
        let work = || (0..20).for_each(|_| _ = count.fetch_add(1));
        concurrently(work, work);
        needs_a_solver();
    });
    let _ = assert_verdict(&config, Verified, || _ = racefuzz::input("finite", 0..3));
    let _ = assert_verdict(&config, Verified, || _ = input::<u8>("never compared", ..) + 1);
}

#[cfg(unix)]
#[test]
fn a_solver_that_misbehaves_verifies_nothing() {
    let answering = |check: &str| {
        format!(
            "while read -r line; do case $line in \
             '(check-sat'*) echo '{check}';; '(echo'*) echo end-of-reply;; esac; done"
        )
    };
    let patient = Duration::from_secs(600);
    for (name, script, timeout, why) in [
        ("unsure", answering("unknown"), patient, "the solver answered \"unknown\""),
        ("confused", answering("(error \"no\") unsat"), patient, "in place of an answer"),
        ("mute", answering("sat"), patient, "in place of an answer"),
        ("dead", "exit 3".into(), patient, "ended without an answer"),
        ("deaf", "exec sleep 600".into(), Duration::from_millis(50), "no answer within 50ms"),
    ] {
        // A file that this process has had open for writing may be busy in a child of another test.
        let (path, write) =
            (super::scratch(name), "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\"; chmod +x \"$0\"");
        let written =
            std::process::Command::new("sh").args(["-c", write]).arg(&path).arg(script).status();
        assert!(written.unwrap().success());
        let config = Config::new().seed(1).time(patient).solver(&path).solver_timeout(timeout);
        assert_inconclusive(&config, why, needs_a_solver);
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_loop_is_followed_as_far_as_the_bound() {
    let Some(config) = config() else { return };
    let config = config.unroll_bound(8);
    let up_to_nine = || assert!(count_to(input("n", ..10)) < 10);
    assert_inconclusive(&config, "over 8 comparisons at tests", up_to_nine);
    let _ = assert_verdict(&config.clone().unroll_bound(9), Verified, up_to_nine);
    // A long loop that every input goes through alike keeps none out.
    let _ = assert_verdict(&config, Verified, || _ = count_to(input("n", ..50) / 50 + 20));
}

#[test]
fn a_loop_over_a_huge_input_ends_and_its_small_cases_are_tried() {
    let Some(config) = config() else { return };
    let report = assert_verdict(&config, Inconclusive, || _ = count_to(input("n", ..)));
    let text = report.to_string();
    assert!(text.contains("`Config::unroll_bound`") && !text.contains("cut short"), "{text}");
    let report = assert_verdict(&config, Insufficient, || assert_ne!(count_to(input("n", ..)), 2));
    assert_eq!(failing_input(&report, "n"), 2);
}

#[test]
fn a_value_that_is_taken_out_is_enumerated_or_else_named() {
    let Some(config) = config() else { return };
    let x = || input::<u64>("x", ..);
    let _ = assert_verdict(&config, Verified, move || assert!((x() % 3).get() < 3));
    let _ = assert_verdict(&config, Verified, move || assert!((x().cast::<i64>() % 3).get() > -3));
    let _ =
        assert_verdict(&config, Insufficient, move || assert!((x() / (u64::MAX / 2)).get() < 2));
    assert_inconclusive(&config, "takes the value", move || assert!(x().get() != 123_456_789));
    assert_inconclusive(&config, "formatting takes", move || {
        assert!(x().to_string() != "123456789")
    });
}

#[test]
fn a_value_that_crosses_the_border_of_a_run_is_noticed() {
    let Some(config) = config() else { return };
    let early = input::<u64>("x", ..) + 1;
    assert_inconclusive(&config, "outside", move || assert!(early != 123_456_789));
    assert_inconclusive(&config, "outside", || {
        let x = input::<u64>("x", ..);
        assert!(std::thread::spawn(move || x != 123_456_789).join().unwrap());
    });
}

#[test]
fn an_input_must_keep_its_type_and_range() {
    let Some(config) = config() else { return };
    assert_inconclusive(&config, "`x`", || _ = (input::<u8>("x", ..), input::<u64>("x", ..)));
    assert_inconclusive(&config, "`x`", || _ = input::<u8>("x", ..racefuzz::input("end", [5, 9])));
    assert_inconclusive(&config, "`x`", || _ = (input::<u8>("x", ..), racefuzz::input("x", 0..99)));
}

#[test]
fn a_budget_that_ends_between_two_classes_verifies_nothing() {
    let Some(config) = config() else { return };
    let bits = || {
        let x = input::<u8>("x", ..);
        let _ = [x & 1 == 0, x & 2 == 0, x & 4 == 0];
    };
    let report = assert_verdict(&config, Verified, bits);
    assert!(report.to_string().contains("`x`, in 8 classes"), "{report}");
    let exhaustive = config.strategy(Strategy::Exhaustive);
    assert!(!exhaustive.clone().runs(7).run(bits).is_complete());
    assert!(exhaustive.runs(8).run(bits).is_complete());
}

#[test]
fn a_run_that_computes_too_much_verifies_nothing() {
    let Some(config) = config().map(|config| config.runs(16)) else { return };
    let churn = |start: Int<u64>| (0..70_000).fold(start, |sum, _| sum + 1);
    assert_inconclusive(&config, "131,072 symbolic", move || assert!(churn(input("x", ..)) != 5));
    let plain = move || assert!(churn(Cell::new(racefuzz::input("start", [0])).load()) != 5);
    let _ = assert_verdict(&config, Verified, plain);
}

#[test]
fn the_bound_on_pre_emptions_is_stated_whichever_class_meets_it() {
    let Some(config) = config() else { return };
    for busy in [0, 1] {
        let report = assert_verdict(&config.clone().preemptions(1), Verified, move || {
            let count = Cell::<u32>::new(0);
            let work = || (0..3).for_each(|_| _ = count.fetch_add(1));
            if input::<u8>("x", ..2) == busy {
                concurrently(work, work);
            }
        });
        assert!(report.to_string().contains("at most 1 pre-emption"), "{report}");
    }
}

#[test]
fn a_loop_that_waits_on_a_cell_comes_to_an_end() {
    let Some(config) = config() else { return };
    let hand_over = |least: u32| {
        let (x, mailbox) = (input::<u32>("x", least..), Cell::<u32>::new(0));
        concurrently(|| while mailbox.load() == 0 {}, || mailbox.store(x - 77));
    };
    let config = config.max_steps(20_000);
    let _ = assert_verdict(&config, Verified, move || hand_over(78));
    // The shims prove no livelock.
    assert_inconclusive(&config, "cut short", move || hand_over(0));
}
