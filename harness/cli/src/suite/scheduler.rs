//! The suite scheduler: which test is next, and for how long.
//!
//! Without a budget for the suite, each test has one time slice, which lasts until the test is done.
//! With a budget, each gets a short first slice, and then further ones by stride scheduling
//! (Waldspurger and Weihl, 1995): a test's share of the time is in proportion to its novelty, which is
//! how often its runs still bring a new interleaving. Ending a campaign takes time too, since a run is
//! repeated in a new process, and that time is kept back from the budget.

use std::ops::Range;
use std::time::Duration;

/// A first slice lasts at most this long, and all first slices together at most half of the budget.
const FIRST_SLICE: Duration = Duration::from_millis(50);

/// A later slice is long enough to pay for starting a worker, and short enough to follow novelty.
const SHORTEST_SLICE: Duration = Duration::from_millis(50);
const LONGEST_SLICE: Duration = Duration::from_millis(500);

/// A test that brings nothing new still gets this share of the time of one that always does.
const LEAST_NOVELTY: f64 = 1.0 / 64.0;

/// When the paused campaigns hold more bytes than this, those that would wait longest are ended.
const MAX_FOOTPRINT: usize = 1 << 30;

/// A campaign between two slices.
pub struct Paused<C> {
    pub test: usize,
    pub campaign: C,
    /// Stride scheduling's pass: the sum of its slices' lengths, each divided by its novelty. The
    /// campaign with the lowest pass is next.
    pass: f64,
    upkeep: Upkeep,
}

/// What it costs to keep one or several campaigns paused.
#[derive(Clone, Copy, Default)]
pub struct Upkeep {
    /// In bytes.
    pub footprint: usize,
    /// About how long one job will need to end them.
    pub closing: Duration,
}

/// What a free job should do next.
pub enum Next<C> {
    /// Begin this test, and go on for the slice or, if there is none, to its end.
    Begin(usize, Option<Duration>),
    /// Go on with this campaign for the slice.
    Resume(Paused<C>, Duration),
    /// End this campaign, for want of time or room.
    End(Paused<C>),
    /// Report that there was no time for this test.
    Miss(usize),
}

/// The tests that want a slice. `C` is a campaign.
pub struct SuiteScheduler<C> {
    jobs: u32,
    first_slice: Duration,
    unstarted: Range<usize>,
    /// By falling pass.
    paused: Vec<Paused<C>>,
    /// The sum over the paused campaigns.
    upkeep: Upkeep,
    /// The pass of each test when its current slice began.
    passes: Vec<f64>,
}

impl<C> SuiteScheduler<C> {
    /// A scheduler for a suite that may have a `total` budget.
    pub fn new(tests: usize, jobs: u32, total: Option<Duration>) -> Self {
        let first = total.map_or(FIRST_SLICE, |total| half_shared(total, tests.max(1), jobs));
        Self {
            jobs,
            first_slice: first.min(FIRST_SLICE),
            unstarted: 0..tests,
            paused: Vec::new(),
            upkeep: Upkeep::default(),
            passes: vec![0.0; tests],
        }
    }

    /// The next thing to do, given what is `left` of the suite's budget, if it has one.
    pub fn next(&mut self, left: Option<Duration>) -> Option<Next<C>> {
        let Some(left) = left else {
            return self.unstarted.next().map(|test| Next::Begin(test, None));
        };
        let closers = self.jobs.min(self.paused.len() as u32).max(1);
        let spare = left.saturating_sub(self.upkeep.closing / closers);
        if self.upkeep.footprint > MAX_FOOTPRINT
            || spare < SHORTEST_SLICE && !self.paused.is_empty()
        {
            return Some(Next::End(self.take(0)));
        }
        if let Some(test) = self.unstarted.next() {
            // Earlier first slices may have taken more than their share.
            let slice =
                half_shared(spare, self.unstarted.len() + 1, self.jobs).min(self.first_slice);
            return Some(if spare.is_zero() {
                Next::Miss(test)
            } else {
                Next::Begin(test, Some(slice.min(spare)))
            });
        }
        let last = self.paused.len().checked_sub(1)?;
        let slice = half_shared(spare, last + 1, self.jobs).clamp(SHORTEST_SLICE, LONGEST_SLICE);
        Some(Next::Resume(self.take(last), slice.min(spare)))
    }

    fn take(&mut self, index: usize) -> Paused<C> {
        let paused = self.paused.remove(index);
        self.upkeep.footprint -= paused.upkeep.footprint;
        self.upkeep.closing -= paused.upkeep.closing;
        self.passes[paused.test] = paused.pass;
        paused
    }

    /// Takes back a campaign whose slice `took` that long.
    pub fn pause(
        &mut self,
        test: usize,
        campaign: C,
        took: Duration,
        novelty: f64,
        upkeep: Upkeep,
    ) {
        let pass = self.passes[test] + took.as_secs_f64() / novelty.max(LEAST_NOVELTY);
        let place = self.paused.partition_point(|other| other.pass > pass);
        self.paused.insert(place, Paused { test, campaign, pass, upkeep });
        self.upkeep.footprint += upkeep.footprint;
        self.upkeep.closing += upkeep.closing;
    }

    /// Forgets the tests that have not begun.
    pub fn cancel_unstarted(&mut self) {
        self.unstarted.start = self.unstarted.end;
    }
}

/// What each of `tests` gets if `jobs` give them half of `time`.
fn half_shared(time: Duration, tests: usize, jobs: u32) -> Duration {
    (time / (2 * tests as u32)).saturating_mul(jobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What one job made of a suite, on a clock that only its work advances.
    struct Simulation {
        /// The time that each test was searched for.
        spent: Vec<Duration>,
        /// The order in which the tests ended.
        ended: Vec<usize>,
        took: Duration,
    }

    /// Each test has its novelty and its footprint. A worker takes `start` to start, so no slice is
    /// shorter, and ending a campaign takes as long.
    fn simulate(tests: &[(f64, usize)], total: Duration, start: Duration) -> Simulation {
        let mut scheduler = SuiteScheduler::new(tests.len(), 1, Some(total));
        let (mut now, mut spent, mut ended) =
            (Duration::ZERO, vec![Duration::ZERO; tests.len()], Vec::new());
        while let Some(next) = scheduler.next(Some(total.saturating_sub(now))) {
            let (test, took) = match next {
                Next::Begin(test, slice) => (test, slice.unwrap().max(start)),
                Next::Resume(Paused { test, .. }, slice) => (test, slice.max(start)),
                Next::End(Paused { test, .. }) | Next::Miss(test) => {
                    now += spent[test].min(start);
                    ended.push(test);
                    continue;
                }
            };
            (spent[test], now) = (spent[test] + took, now + took);
            let (novelty, footprint) = tests[test];
            scheduler.pause(test, (), took, novelty, Upkeep { footprint, closing: start });
        }
        Simulation { spent, ended, took: now }
    }

    #[test]
    fn time_goes_where_interleavings_are_new() {
        let mut tests = [(0.0, 0); 2000];
        (tests[7].0, tests[1999].0) = (1.0, 0.25);
        let Simulation { spent, ended, .. } =
            simulate(&tests, Duration::from_secs(600), Duration::from_millis(5));
        assert_eq!(ended.len(), 2000);
        assert!(spent.iter().all(|time| !time.is_zero()));
        assert!(
            spent[7] > 30 * spent[0] && spent[7] > 3 * spent[1999] && spent[1999] > 8 * spent[0]
        );
    }

    #[test]
    fn the_budget_is_used_up_and_covers_the_ending_of_campaigns() {
        for seconds in [1, 15, 60, 600] {
            let total = Duration::from_secs(seconds);
            let Simulation { took, .. } =
                simulate(&[(0.5, 0); 2000], total, Duration::from_millis(10));
            assert!(took.abs_diff(total) <= SHORTEST_SLICE, "{took:?} of {total:?}");
        }
    }

    #[test]
    fn first_slices_leave_half_of_a_tight_budget() {
        let mut tests = [(0.0, 0); 2000];
        tests[0].0 = 1.0;
        let Simulation { spent, .. } = simulate(&tests, Duration::from_secs(40), Duration::ZERO);
        assert_eq!(spent.iter().min(), Some(&Duration::from_millis(10)));
        assert!(spent[0] > 50 * Duration::from_millis(10), "{:?}", spent[0]);
    }

    #[test]
    fn first_slices_come_before_second_ones() {
        let start = Duration::from_millis(10);
        let Simulation { spent, ended, .. } =
            simulate(&[(1.0, 0); 2000], Duration::from_secs(30), start);
        assert_eq!(spent, [[start].repeat(1500), [Duration::ZERO].repeat(500)].concat());
        assert_eq!(ended.len(), 2000);
    }

    #[test]
    fn the_stalest_campaign_makes_room() {
        let large = MAX_FOOTPRINT / 2;
        let tests = [(1.0, large), (0.1, large), (0.5, large)];
        let Simulation { spent, ended, .. } =
            simulate(&tests, Duration::from_secs(60), Duration::ZERO);
        assert_eq!((ended[0], spent[1]), (1, FIRST_SLICE));
        assert!(spent[0] > spent[2] && spent[2] > Duration::from_secs(10));
    }
}
