//! Seeds, replays, and what a campaign says of the things that it cannot control.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use racefuzz::sync::Mutex;
use racefuzz::sync::atomic::AtomicU32;
use racefuzz::{Config, Kind, Report, Status, thread};

use crate::runs::{STRATEGIES, assert_error, config, lost_update, only_finding};

const LEAK: [&str; 2] = ["state outlives a run", "`cargo racefuzz test`"];

#[test]
fn a_finding_replays_from_its_seed_alone() {
    for strategy in STRATEGIES {
        let found = only_finding(Kind::Panic, &config().strategy(strategy).run(lost_update));
        let again = only_finding(Kind::Panic, &Config::new().replay(&found.seed, lost_update));
        assert_eq!((again.schedule, again.sites), (found.schedule, found.sites));
    }
}

#[test]
fn a_seed_that_does_not_fit_is_refused() {
    let word = only_finding(Kind::Panic, &config().run(lost_update)).seed;
    assert_error(&config().name("other").replay(&word, lost_update), &["another test"]);
    assert_error(&config().replay(&word[1..], lost_update), &["not a seed"]);
    let mut seed: racefuzz_core::plan::Seed = word.parse().unwrap();
    seed.subject.build[0] ^= 1;
    assert_error(&config().replay(&seed.to_string(), lost_update), &["another build"]);
}

#[test]
fn campaigns_in_parallel_are_as_they_are_alone() {
    static SHARED: Mutex<()> = Mutex::new(());
    let campaign = || {
        let report = config().name("parallel").keep_going(true).run(|| {
            drop(SHARED.lock());
            lost_update();
        });
        (report.steps(), only_finding(Kind::Panic, &report))
    };
    let alone = campaign();
    for thread in [(); 4].map(|()| std::thread::spawn(campaign)) {
        assert_eq!(thread.join().unwrap(), alone);
    }
}

#[test]
fn a_test_without_threads_is_skipped_and_passes() {
    let report = config().run(|| {});
    assert_eq!((report.status(), report.passed(), report.runs()), (Status::Skipped, true, 1));
}

#[test]
fn blocking_for_real_is_named() {
    let line = line!() + 4;
    let report = config().stall_timeout(Duration::from_secs(1)).run(|| {
        let (sender, receiver) = std::sync::mpsc::channel();
        let flag = AtomicU32::new(0);
        flag.store(1, SeqCst);
        thread::spawn(move || sender.send(()));
        receiver.recv().unwrap();
    });
    assert_error(&report, &[&format!("campaigns.rs:{line}"), "not shimmed", "cargo racefuzz test"]);
}

fn with_a_thread(f: fn()) -> Report {
    config().run(move || {
        thread::spawn(|| {}).join().unwrap();
        f();
    })
}

#[test]
fn data_in_a_static_is_named_and_is_no_finding() {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    assert_error(&with_a_thread(|| assert_eq!(COUNT.fetch_add(1, SeqCst), 0)), &LEAK);
}

#[test]
fn so_is_data_that_takes_many_runs_to_matter() {
    static FAILS: AtomicU32 = AtomicU32::new(0);
    assert_error(&with_a_thread(|| assert!(FAILS.fetch_add(1, SeqCst) < 50)), &LEAK);
    static FAILS_ONCE: AtomicU32 = AtomicU32::new(0);
    assert_error(&with_a_thread(|| assert!(FAILS_ONCE.fetch_add(1, SeqCst) != 50)), &LEAK);
    static STRAYS: AtomicU32 = AtomicU32::new(0);
    let strays = || (50..STRAYS.fetch_add(1, SeqCst)).for_each(|_| thread::yield_now());
    assert_error(&with_a_thread(strays), &LEAK);
}

#[test]
fn a_test_fails_by_libtests_rules() {
    let fails = |expected, f: fn() -> Result<(), ()>| {
        let failure = std::panic::catch_unwind(|| config().check_test(expected, f)).err();
        failure.map(|payload| *payload.downcast::<String>().unwrap())
    };
    assert_eq!(fails(None, || Ok(())), None);
    assert_eq!(fails(Some(None), || panic!("boom")), None);
    assert_eq!(fails(Some(Some("oo")), || panic!("boom")), None);
    assert!(fails(None, || Err(())).unwrap().contains("returned an error"));
    assert!(fails(Some(None), || Ok(())).unwrap().contains("did not panic"));
    assert!(fails(Some(Some("bang")), || panic!("boom")).unwrap().contains("contain \"bang\""));
}
