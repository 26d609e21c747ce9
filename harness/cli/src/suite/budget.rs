//! The time that a suite may take, and the deadlines that follow from it for one test.

use std::time::{Duration, Instant};

use crate::worker::Deadlines;

/// The run that is under way when a budget ends gets as long again, within these bounds.
const LEAST_GRACE: Duration = Duration::from_secs(1);
const MOST_GRACE: Duration = Duration::from_secs(10);

/// What `--total-time` allows.
#[derive(Clone, Copy)]
pub struct SuiteBudget {
    total: Duration,
    end: Instant,
    /// How long a run may outlast its slice: `max(total / tests * jobs, total / 10, 1 s)`. With ten
    /// minutes for 100 tests and two jobs, that is `max(12 s, 60 s, 1 s)`.
    max_overrun: Duration,
}

impl SuiteBudget {
    /// A budget that begins now. None if its end is beyond the clock's range.
    pub fn new(total: Duration, tests: usize, jobs: u32) -> Option<Self> {
        let share = (total / tests.max(1) as u32).saturating_mul(jobs);
        let max_overrun = share.max(total / 10).max(LEAST_GRACE);
        Some(Self { total, end: Instant::now().checked_add(total)?, max_overrun })
    }

    pub fn left(self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
    }

    /// The deadlines of a time slice that begins now and is `length` long.
    pub fn slice(self, length: Duration) -> Deadlines {
        let end = Instant::now() + length;
        let cutoff = earliest(with_grace(self.end, self.total), end.checked_add(self.max_overrun));
        Deadlines { deadline: Some(end), cutoff }
    }

    /// When confirming and shrinking must end, if they begin now. They get half of the overrun, so
    /// that the waiting tests still get their time.
    pub fn closing_deadline(self) -> Option<Instant> {
        earliest(
            Instant::now().checked_add(self.max_overrun / 2),
            self.end.checked_add(LEAST_GRACE),
        )
    }
}

/// Brings the deadlines of a `slice` forward, for a test that has `spent` some of its own `time`.
pub fn within_own_time(slice: Deadlines, time: Option<Duration>, spent: Duration) -> Deadlines {
    let end = time.and_then(|time| Instant::now().checked_add(time.saturating_sub(spent)));
    let cutoff = end.zip(time).and_then(|(end, time)| with_grace(end, time));
    Deadlines { deadline: earliest(slice.deadline, end), cutoff: earliest(slice.cutoff, cutoff) }
}

fn with_grace(end: Instant, budget: Duration) -> Option<Instant> {
    end.checked_add(budget.clamp(LEAST_GRACE, MOST_GRACE))
}

/// None stands for never.
fn earliest(first: Option<Instant>, second: Option<Instant>) -> Option<Instant> {
    first.into_iter().chain(second).min()
}
