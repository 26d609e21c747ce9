//! What the user asks of a campaign.

use std::time::{Duration, Instant};

use racefuzz_analysis::predict::Predictor;
use racefuzz_core::plan::{RunConfig, Subject};
use racefuzz_core::scheduler::Strategy;
use racefuzz_core::symbols::Symbols;
use racefuzz_report::Finding;
use racefuzz_report::files::candidates::Written;
use racefuzz_symbolic::Setup;

use super::Bounds;
use super::regressions::Saved;

/// When a campaign ends if it finds nothing: at whichever limit comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Executions of the search.
    pub runs: Option<u64>,
    /// Wall time. The first run is always made.
    pub time: Option<Duration>,
}

impl Budget {
    /// The time that a test gets if the user sets no limit.
    pub const DEFAULT_TIME: Duration = Duration::from_secs(3);

    /// The same for one that is to be verified.
    pub const VERIFYING_TIME: Duration = Duration::from_secs(60);

    /// The given limits, or the default if there are none.
    pub fn new(runs: Option<u64>, time: Option<Duration>, verifies: bool) -> Self {
        let usual = if verifies { Self::VERIFYING_TIME } else { Self::DEFAULT_TIME };
        Self { runs, time: time.or(runs.is_none().then_some(usual)) }
    }
}

/// When work must end that a verdict can do without, if it begins now: at `deadline`, and in any case
/// soon. Runs and steps decide first, so that results are the same on every machine.
pub(super) fn backstop(deadline: Option<Instant>) -> Instant {
    let latest = Instant::now() + Duration::from_secs(20);
    deadline.map_or(latest, |deadline| deadline.min(latest))
}

/// What the user asks of a campaign.
pub struct Settings<'a> {
    /// Decides every run.
    pub seed: u64,
    /// When to stop.
    pub budget: Budget,
    /// How to choose runs.
    pub strategy: Strategy,
    /// Whether a verdict is wanted. The runs are then a few of [`Strategy::Auto`] and all those of
    /// [`Strategy::Exhaustive`], whatever the strategy.
    pub verifies: bool,
    /// How far an exhaustive search goes.
    pub bounds: Bounds,
    /// What covers its symbolic inputs.
    pub solver: Setup,
    /// What predicts data races, if the search predicts.
    pub predictor: Predictor,
    /// The machine that the program sees.
    pub config: RunConfig,
    /// Whether to go on after a finding.
    pub keep_going: bool,
    /// The candidates to force in place of predicted ones, with their files spelled as in
    /// [`Symbols::lines`].
    pub given: Option<&'a [Written]>,
    /// The failures to try first.
    pub saved: &'a [Saved],
    /// Whether the user has asked not to hear of a finding.
    pub is_suppressed: &'a (dyn Fn(&Finding) -> bool + Sync),
}

/// The test or program under a campaign.
pub struct Target<'a> {
    /// Its name.
    pub name: &'a str,
    /// The name of the thread that runs it.
    pub root_thread: &'a str,
    /// How seeds refer to it.
    pub subject: Subject,
    /// Its debug info.
    pub symbols: &'a dyn Symbols,
    /// Whether it has atomics without hooks, so that accesses may be ordered in ways not seen.
    pub has_unseen_atomics: bool,
}
