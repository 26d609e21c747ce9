//! What campaigns find in code that uses the primitives, and what they rightly do not.

mod memory;
mod statics;
mod waiting;

use racefuzz::{Config, Finding, Kind};

fn config() -> Config {
    Config::new().seed(1).runs(300)
}

#[track_caller]
fn passes(body: impl Fn() + Send + Sync + 'static) {
    let report = config().run(body);
    assert!(report.passed() && report.warnings().is_empty(), "{report}");
}

/// The finding of `kind` that a campaign makes, once its seed has brought it back.
#[track_caller]
fn finds(kind: Kind, body: fn()) -> Finding {
    let report = config().run(body);
    let [finding] = report.findings() else { panic!("not one finding:\n{report}") };
    assert_eq!(finding.kind, kind, "{report}");
    let replayed = config().replay(&finding.seed, body);
    assert_eq!(replayed.findings()[0].schedule, finding.schedule);
    finding.clone()
}

/// Runs both at once.
fn both(first: impl FnOnce() + Send, second: impl FnOnce()) {
    racefuzz::thread::scope(|scope| {
        scope.spawn(first);
        second();
    });
}
