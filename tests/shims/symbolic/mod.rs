//! Symbolic inputs, and the solver behind them.

mod integers;
mod limits;
mod paper;
#[path = "../../../targets/verifix/mod.rs"]
mod programs;
mod properties;
mod queries;
mod z3;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use racefuzz::{Config, Finding, Report, Verdict, thread};

/// Settings with a solver, and with limits that no test meets however busy the machine is. None if
/// the test is to be skipped.
fn config() -> Option<Config> {
    let long = Duration::from_secs(600);
    Some(Config::new().seed(1).time(long).solver(z3::program()?).solver_timeout(long))
}

/// A path of the test's own, at which there is nothing.
fn scratch(name: &str) -> PathBuf {
    let name = format!("symbolic-{}-{name}", std::process::id());
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&path);
    path
}

/// Runs two closures, each on a thread of its own, and waits for both.
fn concurrently(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

/// Checks the verdict, and that each counterexample replays by its seed.
#[track_caller]
fn assert_verdict(
    config: &Config,
    expected: Verdict,
    program: impl Fn() + Send + Sync + 'static,
) -> Report {
    assert_verdict_of(config, expected, Arc::new(program))
}

#[track_caller]
fn assert_verdict_of(
    config: &Config,
    expected: Verdict,
    program: Arc<dyn Fn() + Send + Sync>,
) -> Report {
    let copy = || {
        let program = Arc::clone(&program);
        move || program()
    };
    let started = Instant::now();
    let report = config.try_verify(copy());
    let (at, runs) = (std::panic::Location::caller(), report.runs());
    println!("{at}: {:?} after {runs} runs in {:.2?}", report.verdict(), started.elapsed());
    assert_eq!(report.verdict(), Some(expected), "{report}");
    for found in report.findings() {
        let replay = Config::new().replay(&found.seed, copy());
        let is_it = |it: &Finding| {
            (it.kind, &it.schedule, &it.inputs) == (found.kind, &found.schedule, &found.inputs)
        };
        assert!(replay.findings().iter().any(is_it), "{replay}");
    }
    report
}

/// The value of an input in the first counterexample.
#[track_caller]
fn failing_input(report: &Report, name: &str) -> i128 {
    report.findings()[0].inputs[name].parse().unwrap()
}
