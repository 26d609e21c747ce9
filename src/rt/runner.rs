//! One run, from its plan to its outcome.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use parking_lot::Mutex;
use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::plan::Plan;
use racefuzz_core::run::{End, Outcome, Pace, Panic};
use racefuzz_core::symbols::{Site, Statement};
use racefuzz_core::wire::Job;

use super::execution::{self, Execution, Phase, with};
use super::{Limits, PrintFrames, panics, strays, teardown};

/// The exit status of a test that fails.
const FAILURE: i32 = 101;

/// What the root thread of each run does. It catches its own panics.
pub type Body = Arc<dyn Fn() -> Verdict + Send + Sync>;

/// Puts a failed run into words, with its seed.
pub type Describe = Arc<dyn Fn(&Plan, &Outcome) -> String + Send + Sync>;

/// What a test's body came to.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// What it should.
    Passed,
    /// A panic, with its message if it has one.
    Panicked(Option<String>),
    /// A panic that is not the expected one, in words for the user.
    WrongPanic(String),
    /// A return that is a failure, likewise.
    Failed(String),
}

/// Signs of life, for a watchdog on another OS thread.
#[derive(Default)]
pub struct Pulse {
    /// A count of turns above the site of the last one; 0 between runs.
    beat: AtomicU64,
    /// Whether the watchdog has stopped waiting.
    pub is_abandoned: AtomicBool,
    /// The first failed run whose threads have not all been cleared away. They may hold static
    /// locks or end the process, and then the campaign cannot report it in the usual way.
    pub stranded: Mutex<Option<(Plan, Outcome)>>,
}

impl Pulse {
    #[inline]
    pub(super) fn beat(&self, turn: u64, site: Site) {
        self.beat.store(1 << 63 | turn << 32 | u64::from(site.0), Relaxed);
    }

    /// During a run, a number that each step changes, and where the last step was.
    pub fn read(&self) -> Option<(u64, Site)> {
        let beat = self.beat.load(Relaxed);
        (beat != 0).then_some((beat, Site(beat as u32)))
    }
}

/// Runs one test. An OS thread serves only one runner.
pub struct Runner {
    /// The test.
    pub body: Body,
    /// The name of its root thread.
    pub name: String,
    /// The least size of a thread's stack.
    pub stack_size: usize,
    /// Present if the test is a model.
    pub limits: Option<Limits>,
    /// Whether a run may pass without freeing what it has made.
    pub allows_leaks: bool,
    /// How to tell that a thread is printing.
    pub print_frames: PrintFrames,
    /// The moment at which each run seems to begin.
    pub epoch: Instant,
    /// Hears of every step.
    pub pulse: Arc<Pulse>,
    /// For when the process is about to end.
    pub describe: Describe,
}

impl Runner {
    /// Runs `job`. It fails only for want of a stack or an OS thread.
    pub fn run(&self, job: &Job) -> io::Result<Outcome> {
        Pace::settle(&job.plan, |pace| self.run_at(job, pace))
    }

    fn run_at(&self, job: &Job, pace: Pace) -> io::Result<Outcome> {
        panics::install_hook();
        execution::begin(self, job, pace);
        let body = Arc::clone(&self.body);
        let root: Box<dyn FnOnce()> = Box::new(move || {
            let verdict = body();
            with(|execution| execution.verdict = Some(verdict));
        });
        with(|execution| {
            execution.add_thread(Some(&self.name), 0, &mut Some(root))?;
            execution.pass_turn();
            io::Result::Ok(())
        })?;
        while with(|execution| execution.phase == Phase::Running) {
            if resume() {
                with(Execution::pass_last_turn);
            }
        }
        // Until teardown, whatever an unfinished thread owns looks leaked.
        let has_cut_off = with(|execution| execution.threads.iter().any(|it| !it.is_finished));
        let leak = |execution: &mut Execution| execution.ledger.oldest_leak(has_cut_off);
        let has_passed = with(|it| it.stuck.is_none() && it.verdict == Some(Verdict::Passed));
        let suspect = with(leak).filter(|_| has_passed && !self.allows_leaks);
        let mut outcome = with(|execution| {
            execution.run.note_leak(suspect);
            execution.conclude()
        });
        let is_cleared = self.clear_away(&job.plan, &outcome);
        if outcome.annotated.leak.take().is_some() && is_cleared {
            outcome.annotated.leak = with(leak);
        }
        let states = with(|execution| execution.objects.clear());
        panics::contain(|| drop(states));
        self.pulse.beat.store(0, Relaxed);
        Ok(outcome)
    }

    /// True if every thread could be unwound.
    fn clear_away(&self, plan: &Plan, outcome: &Outcome) -> bool {
        let stranded = &self.pulse.stranded;
        let is_at_risk =
            !matches!(outcome.end, End::Passed | End::CutShort(_)) && stranded.lock().is_none();
        if is_at_risk {
            stranded.lock().replace((plan.clone(), outcome.clone()));
        }
        let is_cleared = teardown::clear_away();
        if is_cleared && is_at_risk {
            stranded.lock().take();
        }
        is_cleared
    }
}

/// Runs the thread whose turn it is until it suspends. True if it has finished instead.
#[inline(always)]
pub(super) fn resume() -> bool {
    let (id, context) = with(|execution| (execution.running, execution.thread().context.take()));
    let mut context = context.expect("only a stopped thread gets a turn");
    let is_finished = context.resume();
    with(|execution| {
        let thread = &mut execution.threads[id.index()];
        thread.is_finished = is_finished;
        if is_finished {
            execution.contexts.recycle(context)
        } else {
            thread.context = Some(context)
        }
    });
    is_finished
}

impl Execution {
    fn pass_last_turn(&mut self) {
        match self.running {
            ActorId::ROOT => self.run.exit(ActorId::ROOT),
            thread => self.run.finish(thread),
        }
        self.pass_turn();
    }

    pub(super) fn conclude(&mut self) -> Outcome {
        let end = self.stuck.take().unwrap_or_else(|| self.exit_status());
        let mut outcome = self.run.conclude(end, &self.panics.output);
        if let Some(record) = &mut outcome.annotated.symbolic {
            strays::settle(self.serial, record);
        }
        outcome
    }

    fn exit_status(&mut self) -> End {
        let mut panics = std::mem::take(&mut self.panics.all);
        let note = match self.verdict.take() {
            Some(Verdict::Passed) | None => return End::Passed,
            Some(Verdict::WrongPanic(why)) => Some(why),
            Some(Verdict::Failed(why)) => {
                panics.clear();
                Some(why)
            }
            Some(Verdict::Panicked(message)) => {
                // The program may have replaced the hook, and `resume_unwind` calls none. If the
                // hook has not heard this message, the panics that it has heard were caught.
                let heard = String::from_utf8_lossy(&self.panics.output);
                if message.as_ref().is_some_and(|it| !heard.contains(&format!(":\n{it}\n"))) {
                    panics.clear();
                }
                let is_unheard = panics.is_empty();
                if panics.iter().all(|panic| panic.at.0 != ActorId::ROOT) {
                    let at = (ActorId::ROOT, Op::bare(OpKind::External, Statement::default()));
                    // Nothing was printed for it.
                    panics.push(Panic { is_resumed: true, ..Panic::new(at, 0) });
                }
                message.filter(|_| is_unheard)
            }
        };
        let verdict = note.map(|note| format!("note: {note}")).unwrap_or_default();
        End::Failed { status: FAILURE, exit: None, panics, verdict }
    }
}
