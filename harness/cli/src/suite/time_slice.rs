//! A time slice of one test's campaign, which any number of jobs work on.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use racefuzz_campaign::{Batch, Campaign, Progress};

use crate::worker::{Deadlines, Pool};

/// Batches grow or shrink to take about this long: waking a worker then costs next to nothing, and
/// a slice still ends on time.
const BATCH_TIME: Duration = Duration::from_millis(10);

/// A campaign, and how long it has been worked on.
pub struct TimedCampaign<'a> {
    pub campaign: Campaign<'a>,
    pub spent: Duration,
    /// How long its first run took, with the start of the worker.
    pub fresh_run: Option<Duration>,
}

/// A campaign while jobs work on it. No batch begins after the deadline, but for its very first.
pub struct TimeSlice<'a> {
    pub test: usize,
    pub pool: &'a Pool<'a>,
    /// How many jobs have joined the slice.
    pub jobs: AtomicUsize,
    started: Instant,
    deadlines: Deadlines,
    state: Mutex<State<'a>>,
    /// Signals that a batch has come back.
    returned: Condvar,
}

struct State<'a> {
    timed: TimedCampaign<'a>,
    batches_out: usize,
}

impl<'a> TimeSlice<'a> {
    pub fn new(
        test: usize,
        pool: &'a Pool<'a>,
        timed: TimedCampaign<'a>,
        deadlines: Deadlines,
    ) -> Self {
        let state = Mutex::new(State { timed, batches_out: 0 });
        let (started, returned) = (Instant::now(), Condvar::new());
        Self { test, pool, jobs: 1.into(), started, deadlines, state, returned }
    }

    /// Executes batches until the slice is over. Only planning and learning hold the lock: runs,
    /// decoding and prediction go on side by side.
    pub fn work(&self, progress: impl Fn(Progress)) {
        let mut executor = self.pool.executor(self.deadlines.cutoff);
        let mut size = 1;
        while let Some(batch) = self.next_batch(size) {
            let started = Instant::now();
            let executed = batch.execute(&mut executor, self.deadlines.deadline);
            let each = started.elapsed() / executed.runs() as u32;
            size = (BATCH_TIME.div_duration_f32(each) as usize).max(1);

            let mut state = self.state.lock();
            state.timed.fresh_run.get_or_insert(each);
            state.timed.campaign.take_in(executed, &mut executor);
            state.batches_out -= 1;
            let now = state.timed.campaign.progress();
            drop(state);
            self.returned.notify_all();
            progress(now);
        }
    }

    fn next_batch(&self, most: usize) -> Option<Batch<'a>> {
        let mut state = self.state.lock();
        loop {
            let State { timed: TimedCampaign { campaign, .. }, batches_out } = &mut *state;
            let is_late =
                self.deadlines.deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let has_begun = *batches_out > 0 || campaign.progress().runs > 0;
            if campaign.is_over() || is_late && has_begun {
                return None;
            }
            let is_serial = self.pool.has_side_effects();
            let sharers = if is_serial { 1 } else { self.jobs.load(Relaxed) };
            if !(is_serial && *batches_out > 0)
                && let Some(batch) = campaign.hand_out(most, sharers)
            {
                *batches_out += 1;
                return Some(batch);
            }
            self.returned.wait(&mut state);
        }
    }

    /// The campaign, and how long this slice has taken.
    pub fn end(self) -> (TimedCampaign<'a>, Duration) {
        let timed = self.state.into_inner().timed;
        let took = self.started.elapsed();
        (TimedCampaign { spent: timed.spent + took, ..timed }, took)
    }
}
