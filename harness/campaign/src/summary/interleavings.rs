//! How many distinct interleavings a campaign has seen, and whether new ones still come.
//!
//! Schedules are sampled by their hashes, ever more thinly, as in Wegman's adaptive sampling
//! (Flajolet, "On Adaptive Sampling", 1990). Unlike there, each new sample adds the inverse of its
//! chance to a running total, so the estimate never falls.

use racefuzz_report::CoveragePoint;
use rustc_hash::FxHashSet;

/// Counts are exact up to this many interleavings, and good to a few percent beyond.
const MAX_SAMPLES: usize = 4096;

/// The most points in a report.
const MAX_POINTS: usize = 64;

/// About how many of the latest samples [`Interleavings::novelty`] rests on.
const MEMORY: f64 = 128.0;

#[derive(Default)]
pub struct Interleavings {
    /// The hashes that have at least `level` leading zeros.
    samples: FxHashSet<u64>,
    level: u32,
    runs: u64,
    distinct: u64,
    /// The share of recent samples that had been seen before.
    staleness: f64,
    /// One for every `2 ^ spacing` runs.
    points: Vec<CoveragePoint>,
    spacing: u32,
}

impl Interleavings {
    /// Counts a run, which has no schedule if it was lost.
    pub fn count(&mut self, schedule: Option<u64>) {
        self.runs += 1;
        if let Some(hash) = schedule.map(scramble).filter(|h| h.leading_zeros() >= self.level) {
            self.sample(hash);
        }
        if self.runs.trailing_zeros() >= self.spacing {
            self.points.push(self.now());
        }
        if self.points.len() == MAX_POINTS {
            self.spacing += 1;
            self.points.retain(|point| point.runs.trailing_zeros() >= self.spacing);
        }
    }

    fn sample(&mut self, hash: u64) {
        let is_new = self.samples.insert(hash);
        self.distinct = self.runs.min(self.distinct + (u64::from(is_new) << self.level));
        self.staleness += (f64::from(!is_new) - self.staleness) / MEMORY.min(self.runs as f64);
        if self.samples.len() > MAX_SAMPLES {
            self.level += 1;
            self.samples.retain(|hash| hash.leading_zeros() >= self.level);
        }
    }

    /// The chance that the next run has a new interleaving, to judge by the latest ones.
    pub fn novelty(&self) -> f64 {
        1.0 - self.staleness
    }

    /// About how many bytes it holds.
    pub fn footprint(&self) -> usize {
        self.samples.capacity() * size_of::<u64>()
    }

    fn now(&self) -> CoveragePoint {
        CoveragePoint { runs: self.runs, interleavings: self.distinct }
    }

    /// The series for a report. It ends with the last run.
    pub fn series(&self) -> Vec<CoveragePoint> {
        let last = (self.runs.trailing_zeros() < self.spacing).then(|| self.now());
        self.points.iter().copied().chain(last).collect()
    }
}

/// A schedule's hash is made for speed, and its leading bits are not evenly spread.
fn scramble(schedule: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    (0..3).fold(schedule, |hash, _| (hash ^ hash >> 32).wrapping_mul(GOLDEN))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(schedules: impl IntoIterator<Item = u64>) -> Interleavings {
        let mut seen = Interleavings::default();
        schedules.into_iter().for_each(|schedule| seen.count(Some(schedule)));
        seen
    }

    #[test]
    fn few_interleavings_are_counted_exactly_and_go_stale() {
        let seen = after((0..5001).map(|run| run % 300));
        let last = CoveragePoint { runs: 5001, interleavings: 300 };
        assert_eq!(seen.series().last(), Some(&last));
        assert!(seen.novelty() < 0.01);
    }

    #[test]
    fn many_are_estimated_in_bounded_memory() {
        let seen = after((0..1_000_000).map(|run| run / 2));
        assert!((475_000..525_000).contains(&seen.distinct), "{}", seen.distinct);
        assert!((0.4..0.6).contains(&seen.novelty()), "{}", seen.novelty());
        assert!(seen.samples.len() <= MAX_SAMPLES);
    }

    #[test]
    fn the_series_is_short_rises_and_ends_with_the_last_run() {
        assert_eq!(after([]).series(), []);
        for runs in [1, 63, 64, 65, 127, 128, 10_001] {
            let series = after(0..runs).series();
            assert!(series.len() <= MAX_POINTS && series.len() as u64 >= runs.min(32));
            assert!(
                series.is_sorted_by(|a, b| a.runs < b.runs && a.interleavings <= b.interleavings)
            );
            assert_eq!(series.last().unwrap().runs, runs);
        }
    }
}
