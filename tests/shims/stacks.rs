//! Functions and calling lines in findings.

use racefuzz::parking_lot::ReentrantMutex;
use racefuzz::sync::atomic::AtomicU32;
use racefuzz::sync::atomic::Ordering::SeqCst;
use racefuzz::{Config, Report, thread};
use serde_json::Value;

fn config() -> Config {
    Config::new().name("stacks").seed(1).runs(200)
}

fn first_finding(report: &Report) -> Value {
    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    json["tests"][0]["findings"][0].clone()
}

fn assert_in(function: &str, place: &Value) {
    assert!(place["function"].as_str().is_some_and(|name| name.contains(function)), "{place}");
}

#[inline(never)]
fn increment(count: &AtomicU32) {
    count.store(count.load(SeqCst) + 1, SeqCst);
    // A tail call would leave the store no frame here.
    std::hint::black_box(count);
}

#[inline(never)]
fn expect_two(count: &AtomicU32) {
    assert_eq!(count.load(SeqCst), 2);
}

#[test]
fn a_panic_and_its_cause_name_their_functions() {
    let finding = first_finding(&config().keep_going(true).run(|| {
        let count = AtomicU32::new(0);
        thread::scope(|scope| {
            scope.spawn(|| increment(&count));
            scope.spawn(|| increment(&count));
        });
        expect_two(&count);
    }));
    assert_in("expect_two", &finding["sites"][0]);
    assert_eq!(finding["sites"][0]["caller"], Value::Null);
    assert_in("increment", &finding["likely_cause"][0]);
    assert_in("increment", &finding["story"]["turns"][0]["steps"][0]);
}

/// Every lock request is on one line of `lock_api`, so only stacks tell the first from the second.
#[inline(never)]
fn lock_both(first: &ReentrantMutex<()>, second: &ReentrantMutex<()>) {
    let _first = first.lock();
    let _second = second.lock();
}
const FIRST_LOCK: u32 = line!() - 3;

/// The stacks are as small as they can be, since a walk must fit on any.
fn deadlock() -> (Config, fn()) {
    (config().stack_size(0), || {
        let (a, b) = (ReentrantMutex::new(()), ReentrantMutex::new(()));
        thread::scope(|scope| {
            scope.spawn(|| lock_both(&a, &b));
            scope.spawn(|| lock_both(&b, &a));
        });
    })
}

#[test]
fn a_finding_in_a_dependency_names_each_calling_line() {
    let (config, body) = deadlock();
    let report = config.run(body);
    let finding = first_finding(&report);
    let sites = finding["sites"].as_array().unwrap();
    for (access, line) in [("holds", FIRST_LOCK), ("lock", FIRST_LOCK + 1)] {
        let alike: Vec<_> = sites.iter().filter(|site| site["access"] == access).collect();
        assert_eq!(alike.len(), 2, "{report}");
        for site in alike {
            assert!(site["file"].as_str().unwrap().starts_with("lock_api"), "{site}");
            assert_in("closure", site);
            assert_in("lock_both", &site["caller"]);
            assert_eq!(site["caller"]["file"], "tests/shims/stacks.rs");
            assert_eq!(site["caller"]["line"], line);
        }
    }
    assert!(report.to_string().contains("let _second = second.lock();"), "{report}");
}

#[test]
fn a_seed_replays_the_same_run_with_the_same_callers() {
    let (config, body) = deadlock();
    let report = config.run(body);
    let found = first_finding(&report);
    let replayed = first_finding(&config.replay(&report.findings()[0].seed, body));
    assert!(found["sites"][0]["caller"].is_object(), "{found}");
    for key in ["schedule", "sites", "likely_cause", "story"] {
        assert_eq!(found[key], replayed[key], "{key}");
    }
}
