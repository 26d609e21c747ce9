//! Fuzzing many tests with several jobs.
//!
//! A job is a thread that either computes or waits for the one worker that it has given runs to, so
//! no more cores are busy than there are jobs. It takes a [`Turn`] of its own while the [`Rota`] has
//! any, and otherwise joins another's. A campaign's results depend on neither.

mod rota;
mod turn;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use racefuzz_campaign::regressions::{self, Store};
use racefuzz_campaign::{Campaign, Progress, Settings, Target};
use racefuzz_report::{Status, TestReport};

use self::rota::{Keep, Next, Paused, Rota};
use self::turn::{Term, Timed, Turn};
use crate::interrupt;
use crate::locks::{lock, unpoisoned};
use crate::worker::Pool;

/// The run that is under way when a budget ends gets as long again, within these bounds.
const LEAST_GRACE: Duration = Duration::from_secs(1);
const MOST_GRACE: Duration = Duration::from_secs(10);

/// A run may outlast its slice by this part of the suite's budget, or by its test's even share.
const PATIENCE_PARTS: u32 = 10;

/// A job's stack, as large as the main thread's.
const STACK: usize = 8 << 20;

/// A test, ready to be fuzzed.
pub struct Entry<'a> {
    pub target: Target<'a>,
    pub settings: Settings<'a>,
    pub pool: Pool<'a>,
    /// The cargo target that holds it.
    pub cargo_target: &'a str,
    /// Where its findings are saved, if they are.
    pub store: Option<&'a Store>,
}

/// What a suite may use.
#[derive(Clone, Copy)]
pub struct Means {
    pub jobs: u32,
    /// How many tests may be under way at a time. The other jobs join those.
    pub tests_at_once: u32,
    pub total_time: Option<Duration>,
}

/// Fuzzes `entries`. `done` gets the position and the report of each as it ends; after an interrupt,
/// those that had not begun have none.
pub fn fuzz<'a>(
    entries: &'a [Entry<'a>],
    means: Means,
    progress: &(dyn Fn(&str, Progress) + Sync),
    mut done: impl FnMut(usize, TestReport),
) -> io::Result<()> {
    let rota = Rota::new(entries.len(), means.tests_at_once, means.total_time);
    let board = Board { rota, joinable: Vec::new(), open: 0 };
    let end = means.total_time.and_then(|total| Instant::now().checked_add(total));
    let suite = &Suite { entries, means, end, board: Mutex::new(board), changed: Condvar::new() };
    let (reports, received) = mpsc::channel();
    thread::scope(|scope| {
        for job in 0..means.jobs {
            let reports = reports.clone();
            let work = move || {
                // The others would wait for its batch for ever. The panic has been printed.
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
    means: Means,
    end: Option<Instant>,
    board: Mutex<Board<'a>>,
    /// Signals that a turn has begun or has been wound up.
    changed: Condvar,
}

struct Board<'a> {
    rota: Rota<Box<Timed<'a>>>,
    joinable: Vec<Arc<Turn<'a>>>,
    /// The tests that some job is busy with. No job ends before all have, since the workers that it
    /// has started would end with it.
    open: usize,
}

enum Task<'a> {
    Work(Arc<Turn<'a>>),
    End(usize, Box<Timed<'a>>),
    Miss(usize),
}

impl<'a> Suite<'a> {
    fn work(&self, progress: &dyn Fn(&str, Progress), reports: &Sender<(usize, TestReport)>) {
        while let Some(task) = self.next_task() {
            let ended = match task {
                Task::Work(turn) => {
                    turn.work(|now| progress(self.entries[turn.test].target.name, now));
                    lock(&self.board).joinable.retain(|other| !Arc::ptr_eq(other, &turn));
                    // The last to leave winds it up.
                    let Some(turn) = Arc::into_inner(turn) else { continue };
                    self.wind_up(turn)
                }
                Task::End(test, timed) => Some((test, self.finish(test, *timed))),
                Task::Miss(test) => Some((test, missed(&self.entries[test]))),
            };
            if let Some(ended) = ended {
                reports.send(ended).expect("the receiver outlives the jobs");
            }
            lock(&self.board).open -= 1;
            self.changed.notify_all();
        }
    }

    fn next_task(&self) -> Option<Task<'a>> {
        let mut board = lock(&self.board);
        loop {
            let mut left = self.end.map(|end| end.saturating_duration_since(Instant::now()));
            if interrupt::requested() {
                board.rota.cancel_unseen();
                left = Some(Duration::ZERO);
            }
            if board.open < self.means.tests_at_once as usize
                && let Some(next) = board.rota.next(left)
            {
                let task = self.task(next);
                if let Task::Work(turn) = &task {
                    board.joinable.push(Arc::clone(turn));
                    self.changed.notify_all();
                }
                board.open += 1;
                return Some(task);
            }
            let shareable = board.joinable.iter().filter(|turn| !turn.pool.has_side_effects());
            if let Some(turn) = shareable.min_by_key(|turn| turn.crew.load(Relaxed)) {
                turn.crew.fetch_add(1, Relaxed);
                return Some(Task::Work(Arc::clone(turn)));
            }
            if board.open == 0 {
                return None;
            }
            board = unpoisoned(self.changed.wait(board));
        }
    }

    fn task(&self, next: Next<Box<Timed<'a>>>) -> Task<'a> {
        let entries = self.entries;
        let (test, timed, slice) = match next {
            Next::Begin(test, slice) => {
                let campaign = Campaign::new(&entries[test].target, &entries[test].settings);
                (test, Timed { campaign, spent: Duration::ZERO, fresh_run: None }, slice)
            }
            Next::Resume(Paused { test, campaign, .. }, slice) => (test, *campaign, Some(slice)),
            Next::End(Paused { test, campaign, .. }) => return Task::End(test, campaign),
            Next::Miss(test) => return Task::Miss(test),
        };
        let term = self.term(entries[test].settings.budget.time, timed.spent, slice);
        Task::Work(Arc::new(Turn::new(test, &entries[test].pool, timed, term)))
    }

    /// The term of a turn that begins now, for a test that has `spent` some of its own `time`.
    fn term(&self, time: Option<Duration>, spent: Duration, slice: Option<Duration>) -> Term {
        let now = Instant::now();
        let grace = |budget: Duration| budget.clamp(LEAST_GRACE, MOST_GRACE);
        let own_end = time.and_then(|time| now.checked_add(time.saturating_sub(spent)));
        let slice_end = slice.map(|slice| now + slice);
        let (total_time, patience) = (self.means.total_time, self.patience());
        let cutoffs =
            [(own_end, time.map(grace)), (self.end, total_time.map(grace)), (slice_end, patience)];
        Term {
            deadline: own_end.into_iter().chain(slice_end).min(),
            cutoff: cutoffs.into_iter().filter_map(|(end, more)| end?.checked_add(more?)).min(),
        }
    }

    /// How long one test may keep a job beyond its slice, if the suite has a budget.
    fn patience(&self) -> Option<Duration> {
        let total = self.means.total_time?;
        let share = (total / self.entries.len() as u32).saturating_mul(self.means.tests_at_once);
        Some(share.max(total / PATIENCE_PARTS).max(LEAST_GRACE))
    }

    /// Pauses the turn's campaign, or ends it if it wants no other turn.
    fn wind_up(&self, turn: Turn<'a>) -> Option<(usize, TestReport)> {
        let test = turn.test;
        let Entry { settings, pool, .. } = &self.entries[test];
        let (timed, took) = turn.end();
        let is_spent = settings.budget.time.is_some_and(|time| timed.spent >= time);
        if timed.campaign.is_over() || is_spent || self.end.is_none() {
            return Some((test, self.finish(test, timed)));
        }
        pool.dismiss();
        let (novelty, footprint) = (timed.campaign.novelty(), timed.campaign.footprint());
        let keep = Keep { footprint, closing: timed.fresh_run.unwrap_or_default() };
        lock(&self.board).rota.pause(test, Box::new(timed), took, novelty, keep);
        None
    }

    fn finish(&self, test: usize, Timed { campaign, spent, .. }: Timed<'a>) -> TestReport {
        let Entry { target, pool, cargo_target, store, .. } = &self.entries[test];
        // Half, so that the tests that are waiting still get their time.
        let own_end = self.patience().and_then(|patience| Instant::now().checked_add(patience / 2));
        let deadline = own_end.min(self.end.and_then(|end| end.checked_add(LEAST_GRACE)));
        let mut report = campaign.finish(&mut pool.executor(None), spent, deadline);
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
