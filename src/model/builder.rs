//! loom's `Builder`.

use std::fmt::Display;
use std::panic::Location;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::check::variable;
use crate::rt::{self, Exploration, Limits};
use crate::{Config, thread};

/// The settings of a model: an exhaustive search under loom's rules.
///
/// A run of a model lasts until all its threads have ended, so one that waits for ever is a
/// deadlock. The panic of a thread that nobody joins fails the test.
///
/// ```
/// let mut builder = racefuzz::model::Builder::new();
/// builder.preemption_bound = Some(2);
/// builder.check(|| racefuzz::thread::spawn(|| ()).join().unwrap());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Builder {
    /// The test fails if a run has more threads than this, its first included. The default is 1,000.
    pub max_threads: usize,
    /// The test fails if a run has more atomic accesses, lock requests and yields than this, apart
    /// from those with which a thread waits for another. `LOOM_MAX_BRANCHES`, or else 50,000.
    pub max_branches: usize,
    /// The search stops after this many runs, and says so. `LOOM_MAX_PERMUTATIONS`.
    pub max_permutations: Option<usize>,
    /// The search stops after this much time, and says so. `LOOM_MAX_DURATION`, in seconds.
    pub max_duration: Option<Duration>,
    /// No run pre-empts threads more often than this. `LOOM_MAX_PREEMPTIONS`.
    pub preemption_bound: Option<usize>,
    /// Refused if set: a search cannot be resumed, and a finding's seed repeats its run.
    /// `LOOM_CHECKPOINT_FILE`.
    pub checkpoint_file: Option<PathBuf>,
    /// It matters only with a checkpoint file. `LOOM_CHECKPOINT_INTERVAL`.
    pub checkpoint_interval: usize,
    /// Whether each run begins as after [`stop_exploring`](crate::stop_exploring).
    pub expect_explicit_explore: bool,
    /// Reports have locations whether or not this is set. `LOOM_LOCATION`.
    pub location: bool,
    /// Whether a failure's message lists every step of its run. `LOOM_LOG`.
    pub log: bool,
}

impl Builder {
    /// The defaults, as the `LOOM_` variables change them.
    ///
    /// # Panics
    ///
    /// If a variable that should be a number is not.
    #[track_caller]
    pub fn new() -> Self {
        let text = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            max_threads: 1000,
            max_branches: number("LOOM_MAX_BRANCHES").unwrap_or(50_000),
            max_permutations: number("LOOM_MAX_PERMUTATIONS"),
            max_duration: number("LOOM_MAX_DURATION").map(Duration::from_secs),
            preemption_bound: number("LOOM_MAX_PREEMPTIONS"),
            checkpoint_file: text("LOOM_CHECKPOINT_FILE").map(PathBuf::from),
            checkpoint_interval: number("LOOM_CHECKPOINT_INTERVAL").unwrap_or(20_000),
            expect_explicit_explore: false,
            location: text("LOOM_LOCATION").is_some(),
            log: text("LOOM_LOG").is_some(),
        }
    }

    /// Sets the field of this name.
    pub fn checkpoint_file(&mut self, file: &str) -> &mut Self {
        self.checkpoint_file = Some(file.into());
        self
    }

    /// Runs `f` under every schedule within these settings. It reads the variables that
    /// [`Config::verify`] does.
    ///
    /// # Panics
    ///
    /// With the report, if there is a finding, or if runs were cut short or drew random values.
    #[track_caller]
    pub fn check<F>(&self, f: F)
    where
        F: Fn() + Send + Sync + 'static,
    {
        assert!(
            self.checkpoint_file.is_none(),
            "`checkpoint_file` and `LOOM_CHECKPOINT_FILE` are not supported, since a search cannot \
             be resumed; to repeat a failing run alone, set `RACEFUZZ_REPLAY` as its report says"
        );
        let bound = self.preemption_bound.and_then(|bound| u32::try_from(bound).ok());
        // A model gives the same result every time, so its sampled runs have a fixed seed.
        let time = self.max_duration.unwrap_or(Duration::MAX);
        let mut config = Config::new().seed(1).preemptions(bound).time(time);
        if let Some(runs) = self.max_permutations {
            config = config.runs(runs as u64);
        }
        let limits = Limits { threads: self.max_threads, branches: self.max_branches };
        let (at, waits_to_explore) = (Location::caller(), self.expect_explicit_explore);
        config.model(limits, self.log, move || {
            let Some(run) = rt::current() else { return f() };
            if waits_to_explore {
                run.set_exploration(Exploration::Off);
            }
            thread::outlive_all(run, at, &f);
        });
    }
}

impl Default for Builder {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

#[track_caller]
fn number<T: FromStr<Err: Display>>(name: &str) -> Option<T> {
    match variable(name, "a whole number") {
        Ok(number) => number,
        Err(error) => panic!("{error}"),
    }
}
