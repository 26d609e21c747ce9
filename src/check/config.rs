//! What a test asks of its campaign.

use std::path::PathBuf;
use std::process::Termination;
use std::sync::Arc;
use std::time::Duration;

use racefuzz_analysis::predict::Predictor;
use racefuzz_campaign::regressions::ReplayedError;
use racefuzz_campaign::{Bounds, Budget};
use racefuzz_core::plan::RunConfig;
use racefuzz_core::scheduler::Strategy;
use racefuzz_symbolic::Setup;

use super::body::{self, ExpectedPanic};
use super::environment::Environment;
use super::hint::Hint;
use super::report::Report;
use crate::rt::{Body, Limits};

const DEFAULT_RUNS: u64 = 1000;

/// The settings of a campaign, and the ways to start it.
///
/// The test's closure is called once for each run, and a few more times to confirm what is found.
/// It must start from the same state each time.
///
/// ```
/// use racefuzz::{Config, Kind, thread};
///
/// let report = Config::new().runs(100).seed(1).run(|| {
///     thread::spawn(|| loop { thread::park() }).join().unwrap();
/// });
/// assert_eq!(report.findings()[0].kind, Kind::Deadlock);
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `check`, `run` or `replay` is called"]
pub struct Config {
    pub(super) name: Option<String>,
    pub(super) runs: Option<u64>,
    pub(super) time: Option<Duration>,
    pub(super) seed: Option<u64>,
    pub(super) strategy: Strategy,
    pub(super) verifies: bool,
    /// None if the user has not said.
    pub(super) preemptions: Option<Option<u32>>,
    pub(super) loop_bound: u16,
    pub(super) solver: Setup,
    /// A failure file to try first.
    pub(super) origin: Option<PathBuf>,
    pub(super) predictor: Predictor,
    pub(super) keep_going: bool,
    pub(super) allow_leaks: bool,
    /// Present if the test is a [model](crate::model()).
    pub(super) limits: Option<Limits>,
    pub(super) shows_timelines: bool,
    pub(super) world: RunConfig,
    pub(super) stack_size: usize,
    pub(super) stall_timeout: Duration,
    /// These two are none where the way in which the search is started decides.
    pub(super) save: Option<bool>,
    pub(super) regressions: Option<bool>,
    pub(super) regressions_dir: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl Config {
    /// The defaults: 1,000 runs or 3 seconds, whichever comes first, from a fresh seed.
    pub fn new() -> Self {
        Self {
            name: None,
            runs: None,
            time: None,
            seed: None,
            strategy: Strategy::Auto,
            verifies: false,
            preemptions: None,
            loop_bound: Bounds::USUAL_LOOPS,
            solver: Setup::default(),
            origin: None,
            predictor: Predictor::Auto,
            keep_going: false,
            allow_leaks: false,
            limits: None,
            shows_timelines: false,
            world: RunConfig::default(),
            stack_size: 2 << 20,
            stall_timeout: Duration::from_secs(5),
            save: None,
            regressions: None,
            regressions_dir: None,
        }
    }

    /// Stops after this many runs, at least one. Alone, it sets no time limit.
    pub fn runs(self, runs: u64) -> Self {
        Self { runs: Some(runs.max(1)), ..self }
    }

    /// Stops after this much real time. Alone, it sets no limit on runs.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Fixes the campaign's seed, from which every run follows.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Sets how schedules are chosen.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Sets what predicts data races.
    pub fn predictor(self, predictor: Predictor) -> Self {
        Self { predictor, ..self }
    }

    /// Whether to search on after the first finding. Off by default.
    pub fn keep_going(self, keep_going: bool) -> Self {
        Self { keep_going, ..self }
    }

    /// Whether a run may leave behind an [`Arc`](crate::sync::Arc), memory from
    /// [`alloc`](crate::alloc), or messages in a channel. Off by default: that is a `leak` finding.
    pub fn allow_leaks(self, allow_leaks: bool) -> Self {
        Self { allow_leaks, ..self }
    }

    /// Whether a timeout may fire while other threads could still run. Off by default.
    pub fn early_timeouts(mut self, early_timeouts: bool) -> Self {
        self.world.early_timeouts = early_timeouts;
        self
    }

    /// Sets what [`available_parallelism`](crate::thread::available_parallelism) says, at least 1.
    /// The default is 4.
    pub fn cpus(mut self, cpus: u16) -> Self {
        self.world.cpus = cpus.max(1);
        self
    }

    /// Cuts a run short after this many steps. The default is 100 million.
    pub fn max_steps(mut self, max_steps: u64) -> Self {
        self.world.max_steps = max_steps;
        self
    }

    /// Gives every thread at least this many bytes of stack. The default is 2 MiB.
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size, ..self }
    }

    /// Sets how much real time may pass without a step before a thread is taken to be blocked in
    /// a primitive that is not shimmed. The default is 5 seconds.
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout, ..self }
    }

    /// Whether to save each finding as a failure file. By default only `#[racefuzz::test]` does,
    /// since any other caller may expect the failure.
    pub fn save(self, save: bool) -> Self {
        Self { save: Some(save), ..self }
    }

    /// Whether to try the test's failure files first. By default [`check`](Self::check) and
    /// `#[racefuzz::test]` do, and [`run`](Self::run) does not.
    pub fn regressions(self, regressions: bool) -> Self {
        Self { regressions: Some(regressions), ..self }
    }

    /// Sets where failure files are kept. The default is `racefuzz-regressions` beside the nearest
    /// `Cargo.lock` in or above the current folder.
    pub fn regressions_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { regressions_dir: Some(folder.into()), ..self }
    }

    /// Names the test in reports and seeds. The default is the calling thread's name, which under
    /// `cargo test` is the test's.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Searches `f` for bugs and reports them. It does not panic, and reads no variable but
    /// `RACEFUZZ_Z3`.
    ///
    /// Under `cargo racefuzz test` the command does the search, so this only calls `f`.
    pub fn run(&self, f: impl Fn() + Send + Sync + 'static) -> Report {
        if cfg!(racefuzz) {
            f();
            return Report::left_to_the_command(self.test_name());
        }
        self.search(Hint::Methods, judged(None, f))
    }

    /// Repeats the one run that a finding's `seed` stands for. The seed must come from this build,
    /// and from a test of the same [name](Self::name). The path of a failure file works in its
    /// place, and in any build.
    pub fn replay(&self, seed: &str, f: impl Fn() + Send + Sync + 'static) -> Report {
        if cfg!(racefuzz) {
            return self.run(f);
        }
        match seed.trim().parse() {
            Ok(replayed) => self.repeat(replayed, Hint::Methods, judged(None, f)),
            Err(error @ ReplayedError::Seed(_)) => {
                Report::error(self.test_name(), format!("not a seed: {error}"))
            }
            Err(error) => Report::error(self.test_name(), error.to_string()),
        }
    }

    /// Searches `f` for bugs, as a test does.
    ///
    /// | Variable | Effect |
    /// |---|---|
    /// | `RACEFUZZ_SEED`, `RACEFUZZ_RUNS`, `RACEFUZZ_STRATEGY` | Override these settings |
    /// | `RACEFUZZ_REPLAY` | Repeats a seed or a failure file, in the test that it is from |
    /// | `RACEFUZZ_SAVE`, `RACEFUZZ_REGRESSIONS` | `0` or `1`: override these settings |
    /// | `RACEFUZZ_JSON_DIR`, `RACEFUZZ_HTML_DIR` | Write the report into that folder |
    ///
    /// # Panics
    ///
    /// With the report, if there is a finding or the search could not be done.
    #[track_caller]
    pub fn check(&self, f: impl Fn() + Send + Sync + 'static) {
        self.clone().save(self.save.unwrap_or(false)).check_test(None, f);
    }

    /// What `#[racefuzz::test]` expands to.
    #[doc(hidden)]
    #[track_caller]
    pub fn check_test<T: Termination>(
        &self,
        expected_panic: ExpectedPanic,
        f: impl Fn() -> T + Send + Sync + 'static,
    ) {
        if cfg!(racefuzz) {
            return body::run_once(expected_panic, f);
        }
        let body = judged(expected_panic, f);
        match Environment::read().and_then(|environment| environment.check(self, body)) {
            Ok(report) => report.enforce(),
            Err(error) => panic!("{error}"),
        }
    }

    pub(super) fn test_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| std::thread::current().name().unwrap_or("main").into())
    }

    pub(super) fn budget(&self) -> Budget {
        let budget = Budget::new(self.runs, self.time, self.verifies);
        let samples = self.strategy != Strategy::Exhaustive && !self.verifies;
        let is_default = self.runs.is_none() && self.time.is_none();
        Budget { runs: budget.runs.or((samples && is_default).then_some(DEFAULT_RUNS)), ..budget }
    }
}

pub(super) fn judged<T: Termination>(
    expected_panic: ExpectedPanic,
    f: impl Fn() -> T + Send + Sync + 'static,
) -> Body {
    Arc::new(move || body::judge(expected_panic, &f))
}
