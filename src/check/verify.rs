//! Verifying a test, where a search only samples it.

use std::path::PathBuf;

use racefuzz_core::scheduler::Strategy;

use super::config::{Config, judged};
use super::environment::Environment;
use super::hint::Hint;
use super::report::Report;
use crate::rt::Limits;

/// Runs `f` under every schedule with up to three pre-emptions and with every
/// [`input`](crate::input), and panics with a report unless it is [verified](crate::Verdict).
///
/// This is [`Config::verify`] with the defaults.
///
/// ```
/// use racefuzz::sync::atomic::{AtomicU32, Ordering::SeqCst};
/// use racefuzz::{input, thread};
///
/// racefuzz::verify(|| {
///     let (count, step) = (AtomicU32::new(0), input("step", 1..4));
///     thread::scope(|scope| {
///         scope.spawn(|| count.fetch_add(step, SeqCst));
///         scope.spawn(|| count.fetch_add(step, SeqCst));
///     });
///     assert_eq!(count.load(SeqCst), 2 * step);
/// });
/// ```
#[track_caller]
pub fn verify(f: impl Fn() + Send + Sync + 'static) {
    Config::new().verify(f);
}

impl Config {
    /// Sets how often a schedule may take the turn from a thread that could go on. The default is 3
    /// when a test is verified, and no bound for [`Strategy::Exhaustive`](crate::Strategy).
    pub fn preemptions(self, bound: impl Into<Option<u32>>) -> Self {
        Self { preemptions: Some(bound.into()), ..self }
    }

    /// Sets how many laps of a loop that changes nothing an exhaustive search interleaves with other
    /// threads, at least 1. The default is 3.
    pub fn loop_bound(self, laps: u16) -> Self {
        Self { loop_bound: laps.max(1), ..self }
    }

    /// Has the search begin with the schedule and the inputs of a failure file, so that a fix which
    /// does not mend that failure is found out at once.
    pub fn from_failure(self, file: impl Into<PathBuf>) -> Self {
        Self { origin: Some(file.into()), ..self }
    }

    /// Verifies `f`, as a test does. The default budget is a minute. It reads the variables that
    /// [`check`](Self::check) does, apart from `RACEFUZZ_STRATEGY`.
    ///
    /// # Panics
    ///
    /// With the report, unless the [verdict](Report::verdict) is `Verified`.
    #[track_caller]
    pub fn verify(&self, f: impl Fn() + Send + Sync + 'static) {
        if cfg!(racefuzz) {
            return f();
        }
        let config = self.verifying().save(self.save.unwrap_or(false));
        match Environment::read().and_then(|it| it.check(&config, judged(None, f))) {
            Ok(report) => report.enforce(),
            Err(error) => panic!("{error}"),
        }
    }

    /// The same, but it gives the report whatever the verdict, and reads no variable but `RACEFUZZ_Z3`.
    ///
    /// ```
    /// use racefuzz::sync::Mutex;
    /// use racefuzz::{Config, Verdict, thread};
    ///
    /// let report = Config::new().try_verify(|| {
    ///     let (a, b) = (Mutex::new(()), Mutex::new(()));
    ///     thread::scope(|scope| {
    ///         scope.spawn(|| drop((a.lock(), b.lock())));
    ///         scope.spawn(|| drop((b.lock(), a.lock())));
    ///     });
    /// });
    /// assert_eq!(report.verdict(), Some(Verdict::Deadlock));
    /// ```
    pub fn try_verify(&self, f: impl Fn() + Send + Sync + 'static) -> Report {
        if cfg!(racefuzz) {
            return self.run(f);
        }
        self.verifying().search(Hint::Methods, judged(None, f))
    }

    /// Searches `f` as a [model](crate::model()), and fails the calling test unless that passes.
    #[track_caller]
    pub(crate) fn model(
        self,
        limits: Limits,
        shows_timelines: bool,
        f: impl Fn() + Send + Sync + 'static,
    ) {
        if cfg!(racefuzz) {
            return f();
        }
        // The sampled runs with which a verification begins keep to no bound.
        let is_bounded = self.preemptions.flatten().is_some();
        let config = Self {
            strategy: Strategy::Exhaustive,
            verifies: !is_bounded,
            limits: Some(limits),
            shows_timelines,
            ..self
        }
        .save(false);
        match Environment::read().and_then(|it| it.check(&config, judged(None, f))) {
            Ok(report) => report.enforce_as_model(),
            Err(error) => panic!("{error}"),
        }
    }

    fn verifying(&self) -> Self {
        Self { verifies: true, ..self.clone() }
    }
}
