//! One stretch of one test's campaign, which any number of jobs work on.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use racefuzz_campaign::{Batch, Campaign, Progress};

use crate::locks::{lock, unpoisoned};
use crate::worker::Pool;

/// Batches grow or shrink to take about this long: waking a worker then costs next to nothing, and
/// a turn still ends on time.
const BATCH_TIME: Duration = Duration::from_millis(10);

/// A campaign, and how long it has been worked on.
pub struct Timed<'a> {
    pub campaign: Campaign<'a>,
    pub spent: Duration,
    /// How long its first run took, with the start of the worker.
    pub fresh_run: Option<Duration>,
}

/// When a turn ends, if its campaign does not end it.
#[derive(Clone, Copy, Default)]
pub struct Term {
    /// No batch begins after this, but for a campaign's first.
    pub deadline: Option<Instant>,
    /// A run that is still under way by then is cut short.
    pub cutoff: Option<Instant>,
}

pub struct Turn<'a> {
    pub test: usize,
    pub pool: &'a Pool<'a>,
    /// How many jobs have joined it.
    pub crew: AtomicUsize,
    started: Instant,
    term: Term,
    state: Mutex<State<'a>>,
    /// Signals that a batch has come back.
    returned: Condvar,
}

struct State<'a> {
    timed: Timed<'a>,
    batches_out: usize,
}

impl<'a> Turn<'a> {
    pub fn new(test: usize, pool: &'a Pool<'a>, timed: Timed<'a>, term: Term) -> Self {
        let state = Mutex::new(State { timed, batches_out: 0 });
        Self {
            test,
            pool,
            crew: 1.into(),
            started: Instant::now(),
            term,
            state,
            returned: Condvar::new(),
        }
    }

    /// Executes batches until the turn is over. Only planning and taking in hold the lock: runs,
    /// decoding and prediction go on side by side.
    pub fn work(&self, progress: impl Fn(Progress)) {
        let mut executor = self.pool.executor(self.term.cutoff);
        let mut size = 1;
        while let Some(batch) = self.next_batch(size) {
            let started = Instant::now();
            let executed = batch.execute(&mut executor, self.term.deadline);
            let each = started.elapsed() / executed.runs() as u32;
            size = (BATCH_TIME.div_duration_f32(each) as usize).max(1);

            let mut state = lock(&self.state);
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
        let mut state = lock(&self.state);
        loop {
            let State { timed: Timed { campaign, .. }, batches_out } = &mut *state;
            let is_late = self.term.deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let has_begun = *batches_out > 0 || campaign.progress().runs > 0;
            if campaign.is_over() || is_late && has_begun {
                return None;
            }
            let is_serial = self.pool.has_side_effects();
            let sharers = if is_serial { 1 } else { self.crew.load(Relaxed) };
            if !(is_serial && *batches_out > 0)
                && let Some(batch) = campaign.hand_out(most, sharers)
            {
                *batches_out += 1;
                return Some(batch);
            }
            state = unpoisoned(self.returned.wait(state));
        }
    }

    /// The campaign, and how long this turn has taken.
    pub fn end(self) -> (Timed<'a>, Duration) {
        let timed = unpoisoned(self.state.into_inner()).timed;
        let took = self.started.elapsed();
        (Timed { spent: timed.spent + took, ..timed }, took)
    }
}
