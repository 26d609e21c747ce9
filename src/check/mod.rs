//! The ways to start a campaign from a test, and what comes back.

mod body;
mod campaign;
mod config;
mod environment;
mod executor;
mod hint;
mod report;
mod solver;
mod verify;
mod watchdog;

pub use racefuzz_analysis::predict::Predictor;
pub use racefuzz_core::scheduler::Strategy;

pub use self::config::Config;
pub(super) use self::environment::variable;
pub use self::report::{Finding, Kind, Report, Site, Status, Verdict};
pub use self::verify::verify;

/// Runs `f` under many schedules, and panics with a report if one goes wrong.
///
/// This is [`Config::check`] with the defaults.
///
/// ```
/// use racefuzz::thread;
///
/// racefuzz::check(|| {
///     let worker = thread::spawn(|| 6 * 7);
///     assert_eq!(worker.join().unwrap(), 42);
/// });
/// ```
#[track_caller]
pub fn check(f: impl Fn() + Send + Sync + 'static) {
    Config::new().check(f);
}
