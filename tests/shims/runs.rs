//! Campaigns as the tests of the executor want them: seeded, and bounded by runs alone.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use racefuzz::sync::Arc;
use racefuzz::sync::atomic::AtomicU32;
use racefuzz::{Config, Finding, Kind, Report, Status, Strategy, thread};

pub const STRATEGIES: [Strategy; 6] = [
    Strategy::Auto,
    Strategy::Directed,
    Strategy::Random,
    Strategy::Pos,
    Strategy::Pct,
    Strategy::Urw,
];

pub fn config() -> Config {
    Config::new().seed(1).runs(200)
}

#[track_caller]
pub fn passes(f: impl Fn() + Send + Sync + 'static) {
    let report = config().run(f);
    assert!(report.passed() && report.warnings().is_empty(), "{report}");
}

/// `f` must hold on real threads and in every run.
#[track_caller]
pub fn passes_both_ways(f: fn()) {
    f();
    passes(f);
}

#[track_caller]
pub fn finds(kind: Kind, f: impl Fn() + Send + Sync + 'static) -> Finding {
    only_finding(kind, &config().run(f))
}

#[track_caller]
pub fn only_finding(kind: Kind, report: &Report) -> Finding {
    match report.findings() {
        [finding] if finding.kind == kind && report.reason().is_none() => finding.clone(),
        _ => panic!("expected one finding of kind {kind:?}:\n{report}"),
    }
}

#[track_caller]
pub fn assert_error(report: &Report, words: &[&str]) {
    assert_eq!(report.status(), Status::Error, "{report}");
    assert!(words.iter().all(|word| report.reason().unwrap().contains(word)), "{report}");
}

pub fn lost_update() {
    let count = Arc::new(AtomicU32::new(0));
    let workers = [(); 2].map(|()| {
        let count = count.clone();
        thread::spawn(move || count.store(count.load(SeqCst) + 1, SeqCst))
    });
    workers.into_iter().for_each(|worker| worker.join().unwrap());
    assert_eq!(count.load(SeqCst), 2, "an update was lost");
}

pub fn panic_twice() {
    let _second = OnDrop(|| panic!("the second"));
    panic!("the first");
}

/// Calls its function when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Counts as alive in `census` until it is dropped. Runs do not see the count.
pub fn counted(census: &'static AtomicUsize) -> impl Send + Sync {
    census.fetch_add(1, SeqCst);
    OnDrop(|| _ = census.fetch_sub(1, SeqCst))
}
