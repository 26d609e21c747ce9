//! `atomic_region`, `sometimes!` and `random`.

use std::panic::catch_unwind;

use racefuzz::sync::Arc;
use racefuzz::sync::atomic::{AtomicU32, Ordering::SeqCst};
use racefuzz::{Config, Kind, Status, atomic_region, random, sometimes, thread};

fn config() -> Config {
    Config::new().seed(1).runs(200)
}

/// Runs `f` while another thread adds 1 to its argument.
fn beside_an_increment(f: impl FnOnce(&Arc<AtomicU32>)) {
    let count = Arc::new(AtomicU32::new(0));
    let theirs = Arc::clone(&count);
    let other = thread::spawn(move || theirs.fetch_add(1, SeqCst));
    f(&count);
    other.join().unwrap();
}

#[test]
fn outside_a_run_they_only_evaluate() {
    let mut evaluated = false;
    sometimes!(std::mem::replace(&mut evaluated, true));
    assert!(atomic_region("region", || evaluated));
    assert_ne!(random::<u128>(), random());
}

#[test]
fn a_broken_region_is_named_with_its_parties() {
    let report = config().name("test").keep_going(true).run(|| {
        beside_an_increment(|count| {
            atomic_region("double", || count.store(count.load(SeqCst) * 2, SeqCst));
        });
    });
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!(finding.message, r#"thread 1 got inside the atomic region "double" of "test""#);
    let accesses: Vec<_> = finding.sites.iter().map(|site| site.access.as_str()).collect();
    assert_eq!(accesses, ["atomic-update", "atomic-load", "atomic-store"]);
}

#[test]
fn an_outer_region_outlasts_inner_ones() {
    let report = config().keep_going(true).run(|| {
        beside_an_increment(|count| {
            let load = || atomic_region("inner", || count.load(SeqCst));
            atomic_region("outer", || load() + load());
        });
    });
    let [finding] = report.findings() else { panic!("{report}") };
    assert!(finding.message.contains("\"outer\""), "{report}");
}

#[test]
fn a_region_ends_when_it_unwinds() {
    config().check(|| {
        beside_an_increment(|count| {
            let load_and_panic = || panic!("{}", count.load(SeqCst));
            catch_unwind(|| atomic_region("region", load_and_panic)).unwrap_err();
            count.load(SeqCst);
        });
    });
}

#[test]
fn reference_counts_and_own_threads_break_no_region() {
    config().check(|| {
        beside_an_increment(|count| atomic_region("clone", || drop(Arc::clone(count))));
        let count = AtomicU32::new(0);
        atomic_region("fork and join", || {
            count.store(1, SeqCst);
            thread::scope(|scope| drop(scope.spawn(|| count.fetch_add(1, SeqCst))));
            count.load(SeqCst);
        });
    });
}

#[test]
fn only_a_condition_that_is_never_true_is_a_finding_and_it_replays() {
    fn program() {
        beside_an_increment(|count| {
            let seen = count.load(SeqCst);
            sometimes!(seen < 2);
            thread::spawn(move || sometimes!(seen == 2, "counted twice")).join().unwrap();
        });
    }
    let report = config().run(program);
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!(finding.kind, Kind::Unreached);
    assert_eq!(finding.message, "`counted twice` was not true in any of 200 runs");
    assert_eq!(finding.sites[0].file, file!().replace('\\', "/"));

    let replay = config().replay(&finding.seed, program);
    let [again] = replay.findings() else { panic!("{replay}") };
    assert_eq!((again.kind, &again.schedule), (finding.kind, &finding.schedule));
    assert_eq!(again.sites, finding.sites);
}

#[test]
fn a_search_that_stops_at_a_bug_judges_no_condition() {
    let report = config().run(|| {
        beside_an_increment(|count| {
            sometimes!(false);
            assert_eq!(count.load(SeqCst), 0);
        });
    });
    assert_eq!(report.findings().iter().map(|f| f.kind).collect::<Vec<_>>(), [Kind::Panic]);
}

#[test]
fn random_values_vary_between_runs_and_replay() {
    let report = config().run(|| (0..8).for_each(|_| sometimes!(random::<f32>() > 0.99)));
    assert_eq!((report.status(), report.runs()), (Status::Clean, 200));

    fn program() {
        let value: u64 = random();
        assert!(!value.is_multiple_of(8), "{value}");
    }
    let found = config().run(program).findings()[0].clone();
    assert_eq!(config().replay(&found.seed, program).findings()[0].message, found.message);
}
