//! Which test is next, and for how long.
//!
//! Without a budget for the suite, each test has one turn, which lasts until it is done. With one,
//! each gets a first look, and then further slices by stride scheduling (Waldspurger and Weihl,
//! 1995): a test's share of the time is in proportion to how often its runs still bring a new
//! interleaving.

use std::ops::Range;
use std::time::Duration;

/// A first look lasts at most this long, and all of them at most half of the budget.
const FIRST_LOOK: Duration = Duration::from_millis(50);

/// A later slice is long enough to pay for starting a worker, and short enough to follow novelty.
const SHORTEST_SLICE: Duration = Duration::from_millis(50);
const LONGEST_SLICE: Duration = Duration::from_millis(500);

/// A test that brings nothing new still gets this share of the time of one that always does.
const LEAST_NOVELTY: f64 = 1.0 / 64.0;

/// When the paused campaigns hold more bytes than this, those that would wait longest are ended.
const MAX_FOOTPRINT: usize = 1 << 30;

/// A campaign between two turns.
pub struct Paused<C> {
    pub test: usize,
    pub campaign: C,
    /// Its turns so far, each counted the longer the less it brought. The least is next.
    debt: f64,
    footprint: usize,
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

/// The tests that want a turn. `C` is a campaign.
pub struct Rota<C> {
    jobs: u32,
    unseen: Range<usize>,
    /// By falling debt.
    paused: Vec<Paused<C>>,
    footprint: usize,
    /// The debt of each test when its current turn began.
    debts: Vec<f64>,
}

impl<C> Rota<C> {
    pub fn new(tests: usize, jobs: u32) -> Self {
        Self { jobs, unseen: 0..tests, paused: Vec::new(), footprint: 0, debts: vec![0.0; tests] }
    }

    /// The next thing to do, given what is `left` of the suite's budget, if it has one.
    pub fn next(&mut self, left: Option<Duration>) -> Option<Next<C>> {
        let Some(left) = left else {
            return self.unseen.next().map(|test| Next::Begin(test, None));
        };
        if self.footprint > MAX_FOOTPRINT || left.is_zero() && !self.paused.is_empty() {
            return Some(Next::End(self.take(0)));
        }
        let share = |among: usize| (left / (2 * among as u32)).saturating_mul(self.jobs);
        if let Some(test) = self.unseen.next() {
            let slice = share(self.unseen.len() + 1).min(FIRST_LOOK).min(left);
            return Some(if left.is_zero() {
                Next::Miss(test)
            } else {
                Next::Begin(test, Some(slice))
            });
        }
        let last = self.paused.len().checked_sub(1)?;
        let slice = share(last + 1).clamp(SHORTEST_SLICE, LONGEST_SLICE).min(left);
        Some(Next::Resume(self.take(last), slice))
    }

    fn take(&mut self, index: usize) -> Paused<C> {
        let paused = self.paused.remove(index);
        self.footprint -= paused.footprint;
        self.debts[paused.test] = paused.debt;
        paused
    }

    /// Takes back a campaign whose turn `took` that long, and which holds `footprint` bytes.
    pub fn pause(
        &mut self,
        test: usize,
        campaign: C,
        took: Duration,
        novelty: f64,
        footprint: usize,
    ) {
        let debt = self.debts[test] + took.as_secs_f64() / novelty.max(LEAST_NOVELTY);
        let place = self.paused.partition_point(|other| other.debt > debt);
        self.paused.insert(place, Paused { test, campaign, debt, footprint });
        self.footprint += footprint;
    }

    /// Forgets the tests that have not begun.
    pub fn cancel_unseen(&mut self) {
        self.unseen.start = self.unseen.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that each test gets from one job, on a clock that only the turns advance, and the
    /// order in which the tests end. No turn is shorter than `least`.
    fn simulate(
        tests: &[(f64, usize)],
        total: Duration,
        least: Duration,
    ) -> (Vec<Duration>, Vec<usize>) {
        let mut rota = Rota::new(tests.len(), 1);
        let (mut left, mut spent, mut ended) =
            (total, vec![Duration::ZERO; tests.len()], Vec::new());
        while let Some(next) = rota.next(Some(left)) {
            let (test, took) = match next {
                Next::Begin(test, slice) => (test, slice.unwrap().max(least)),
                Next::Resume(Paused { test, .. }, slice) => (test, slice.max(least)),
                Next::End(Paused { test, .. }) | Next::Miss(test) => {
                    ended.push(test);
                    continue;
                }
            };
            (spent[test], left) = (spent[test] + took, left.saturating_sub(took));
            rota.pause(test, (), took, tests[test].0, tests[test].1);
        }
        (spent, ended)
    }

    #[test]
    fn time_goes_where_interleavings_are_new() {
        let mut tests = [(0.0, 0); 2000];
        (tests[7].0, tests[1999].0) = (1.0, 0.25);
        let total = Duration::from_secs(600);
        let (spent, ended) = simulate(&tests, total, Duration::from_millis(5));
        assert_eq!(ended.len(), 2000);
        assert!(spent.iter().all(|time| !time.is_zero()));
        assert!(
            spent[7] > 30 * spent[0] && spent[7] > 3 * spent[1999] && spent[1999] > 8 * spent[0]
        );
        assert!(spent.iter().sum::<Duration>().abs_diff(total) <= Duration::from_millis(5));
    }

    #[test]
    fn first_looks_come_before_second_ones() {
        let least = Duration::from_millis(10);
        let (spent, ended) = simulate(&[(1.0, 0); 2000], Duration::from_secs(15), least);
        assert_eq!(spent, [[least].repeat(1500), [Duration::ZERO].repeat(500)].concat());
        assert_eq!(ended.len(), 2000);
    }

    #[test]
    fn the_stalest_campaign_makes_room() {
        let large = MAX_FOOTPRINT / 2;
        let tests = [(1.0, large), (0.1, large), (0.5, large)];
        let (spent, ended) = simulate(&tests, Duration::from_secs(60), Duration::ZERO);
        assert_eq!((ended[0], spent[1]), (1, FIRST_LOOK));
        assert!(spent[0] > spent[2] && spent[2] > Duration::from_secs(10));
    }
}
