//! Fuzzing many tests with several jobs.
//!
//! A job is a thread that either computes or waits for the one worker that it has given runs to, so
//! no more cores are busy than there are jobs. A free job starts the [`TimeSlice`] that the
//! [`SuiteScheduler`] picks. If that has none, the job joins another job's slice. A campaign's results
//! depend neither on the slices nor on the number of jobs.

mod budget;
mod scheduler;
mod time_slice;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{io, process, thread};

use parking_lot::{Condvar, Mutex};
use racefuzz_campaign::regressions::{self, Store};
use racefuzz_campaign::{Campaign, Progress, Settings, Target, propose_fixes};
use racefuzz_report::{Status, TestReport};

use self::budget::{SuiteBudget, within_own_time};
use self::scheduler::{Next, Paused, SuiteScheduler, Upkeep};
use self::time_slice::{TimeSlice, TimedCampaign};
use crate::files::CorpusFile;
use crate::interrupt;
use crate::worker::Pool;

/// A job's stack, as large as the main thread's.
const STACK: usize = 8 << 20;

/// A test, ready to be fuzzed.
pub struct Entry<'a> {
    pub target: Target<'a>,
    pub settings: Settings<'a>,
    pub pool: Pool<'a>,
    /// The cargo target that holds the test.
    pub cargo_target: &'a str,
    /// Where its findings are saved, if they are.
    pub store: Option<&'a Store>,
    /// Where its corpus is kept, if it is.
    pub corpus: Option<&'a CorpusFile>,
}

/// What a suite may use.
#[derive(Clone, Copy)]
pub struct Resources {
    pub jobs: u32,
    /// How many tests may be under way at a time. The other jobs join those.
    pub tests_at_once: u32,
    pub total_time: Option<Duration>,
}

/// Fuzzes `entries`. `done` gets the position and the report of each as it ends. After an interrupt,
/// the tests that had not begun get no report.
pub fn fuzz<'a>(
    entries: &'a [Entry<'a>],
    resources: Resources,
    progress: &(dyn Fn(&str, Progress) + Sync),
    mut done: impl FnMut(usize, TestReport),
) -> io::Result<()> {
    let Resources { jobs, tests_at_once, total_time } = resources;
    let scheduler = SuiteScheduler::new(entries.len(), tests_at_once, total_time);
    let state = Mutex::new(State { scheduler, joinable: Vec::new(), active: 0 });
    let budget = total_time.and_then(|total| SuiteBudget::new(total, entries.len(), tests_at_once));
    let suite = &Suite { entries, tests_at_once, budget, state, changed: Condvar::new() };
    let (reports, received) = mpsc::channel();
    thread::scope(|scope| {
        for job in 0..jobs {
            let reports = reports.clone();
            let work = move || {
                // After a panic, the other jobs would wait for this job's batch for ever.
                panic::catch_unwind(AssertUnwindSafe(|| suite.work(progress, &reports)))
                    .unwrap_or_else(|_| process::exit(101));
            };
            match thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work) {
                Err(error) if job == 0 => return Err(error),
                // Fewer jobs do the same work.
                Err(_) => break,
                Ok(_) => {}
            }
        }
        drop(reports);
        received.into_iter().for_each(|(test, report)| done(test, report));
        Ok(())
    })
}

struct Suite<'a> {
    entries: &'a [Entry<'a>],
    tests_at_once: u32,
    budget: Option<SuiteBudget>,
    state: Mutex<State<'a>>,
    /// Signals that a slice has begun or has ended.
    changed: Condvar,
}

struct State<'a> {
    scheduler: SuiteScheduler<Box<TimedCampaign<'a>>>,
    joinable: Vec<Arc<TimeSlice<'a>>>,
    /// How many tests some job is busy with. No job ends until there are none, since a worker dies
    /// with the thread that started it, and another job may be using that worker.
    active: usize,
}

enum Task<'a> {
    Work(Arc<TimeSlice<'a>>),
    End(usize, Box<TimedCampaign<'a>>),
    Miss(usize),
}

impl<'a> Suite<'a> {
    fn work(&self, progress: &dyn Fn(&str, Progress), reports: &Sender<(usize, TestReport)>) {
        while let Some(task) = self.next_task() {
            let ended = match task {
                Task::Work(slice) => {
                    slice.work(|now| progress(self.entries[slice.test].target.name, now));
                    self.state.lock().joinable.retain(|other| !Arc::ptr_eq(other, &slice));
                    // The last job to leave ends the slice.
                    let Some(slice) = Arc::into_inner(slice) else { continue };
                    self.end_slice(slice)
                }
                Task::End(test, timed) => Some((test, self.finish(test, *timed))),
                Task::Miss(test) => Some((test, missed(&self.entries[test]))),
            };
            if let Some(ended) = ended {
                reports.send(ended).expect("the receiver outlives the jobs");
            }
            self.state.lock().active -= 1;
            self.changed.notify_all();
        }
    }

    fn next_task(&self) -> Option<Task<'a>> {
        let mut state = self.state.lock();
        loop {
            let mut left = self.budget.map(SuiteBudget::left);
            if interrupt::requested() {
                state.scheduler.cancel_unstarted();
                left = Some(Duration::ZERO);
            }
            if state.active < self.tests_at_once as usize
                && let Some(next) = state.scheduler.next(left)
            {
                let task = self.task(next);
                if let Task::Work(slice) = &task {
                    state.joinable.push(Arc::clone(slice));
                    self.changed.notify_all();
                }
                state.active += 1;
                return Some(task);
            }
            let shareable = state.joinable.iter().filter(|slice| !slice.pool.has_side_effects());
            if let Some(slice) = shareable.min_by_key(|slice| slice.jobs.load(Relaxed)) {
                slice.jobs.fetch_add(1, Relaxed);
                return Some(Task::Work(Arc::clone(slice)));
            }
            if state.active == 0 {
                return None;
            }
            self.changed.wait(&mut state);
        }
    }

    fn task(&self, next: Next<Box<TimedCampaign<'a>>>) -> Task<'a> {
        let entries = self.entries;
        let (test, timed, length) = match next {
            Next::Begin(test, length) => {
                let campaign = Campaign::new(&entries[test].target, &entries[test].settings);
                (test, TimedCampaign { campaign, spent: Duration::ZERO, fresh_run: None }, length)
            }
            Next::Resume(Paused { test, campaign, .. }, length) => (test, *campaign, Some(length)),
            Next::End(Paused { test, campaign, .. }) => return Task::End(test, campaign),
            Next::Miss(test) => return Task::Miss(test),
        };
        let slice = self.budget.zip(length).map(|(budget, length)| budget.slice(length));
        let own_time = entries[test].settings.budget.time;
        let deadlines = within_own_time(slice.unwrap_or_default(), own_time, timed.spent);
        Task::Work(Arc::new(TimeSlice::new(test, &entries[test].pool, timed, deadlines)))
    }

    /// Pauses the slice's campaign, or ends it if it wants no other slice.
    fn end_slice(&self, slice: TimeSlice<'a>) -> Option<(usize, TestReport)> {
        let test = slice.test;
        let Entry { settings, pool, .. } = &self.entries[test];
        let (timed, took) = slice.end();
        let is_spent = settings.budget.time.is_some_and(|time| timed.spent >= time);
        if timed.campaign.is_over() || is_spent || self.budget.is_none() {
            return Some((test, self.finish(test, timed)));
        }
        pool.dismiss();
        let (novelty, footprint) = (timed.campaign.novelty(), timed.campaign.footprint());
        let upkeep = Upkeep { footprint, closing: timed.fresh_run.unwrap_or_default() };
        self.state.lock().scheduler.pause(test, Box::new(timed), took, novelty, upkeep);
        None
    }

    fn finish(&self, test: usize, mut timed: TimedCampaign<'a>) -> TestReport {
        let Entry { target, pool, cargo_target, store, corpus, .. } = &self.entries[test];
        if let Some(file) = corpus {
            file.write(&timed.campaign.corpus());
        }
        let deadline = self.budget.and_then(SuiteBudget::closing_deadline);
        let mut report = timed.campaign.finish(&mut pool.executor(None), timed.spent, deadline);
        propose_fixes(target, &mut report, &mut pool.executor(None), deadline);
        if let Some(store) = store {
            regressions::save(store, target, cargo_target, &mut report, &mut pool.executor(None));
        }
        pool.dismiss();
        report
    }
}

fn missed(entry: &Entry<'_>) -> TestReport {
    TestReport {
        name: entry.target.name.into(),
        status: Status::Inconclusive,
        reason: Some("`--total-time` ran out before its first run".into()),
        ..TestReport::default()
    }
}
