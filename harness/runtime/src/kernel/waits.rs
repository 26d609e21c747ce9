//! Threads that wait for the kernel.
//!
//! A real wait would stop every fiber. So a thread leaves here a form of its call that never waits,
//! and blocks in the engine. That attempt is made again after every other thread's call, and the
//! thread wakes once it succeeds.
//!
//! A run may end while a thread waits, and its stack is then abandoned. So nothing on that stack may
//! own memory of this library's.

use racefuzz_core::engine::{ActorId, Actors, Nanos, OpKind, Reason};
use racefuzz_core::run::Outside;

use super::signals::{self, Wake};
use super::timers::Expiry;
use super::watchdog::{CALL_SECONDS, Stopwatch, pause};
use super::{Call, Process, files, time};
use crate::state::with;
use crate::step::wait;
use crate::sys::error;

/// A form of a call that never waits, and gives nothing where the real one would. It runs while the
/// runtime is borrowed.
pub type Attempt<'a> = dyn FnMut(&mut Process) -> Option<isize> + 'a;

/// Whether a call goes on after a signal handler has run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restart {
    /// If the handler was installed with `SA_RESTART`.
    IfAsked,
    Never,
}

struct Waiter {
    thread: ActorId,
    /// It lies on the stack of its thread, which is stopped.
    attempt: *mut Attempt<'static>,
    result: Option<isize>,
    /// Its call, if that waits for a lock on a file, which any process may hold.
    file_lock: Option<Call>,
}

#[derive(Default)]
pub struct Waits(Vec<Waiter>);

impl Waits {
    pub fn threads(&self) -> Actors {
        self.0.iter().map(|waiter| waiter.thread).collect()
    }

    /// Makes no more attempts for `thread`, and gives the result of the one that has succeeded.
    fn end(&mut self, thread: ActorId) -> Option<isize> {
        let index = self.0.iter().position(|waiter| waiter.thread == thread)?;
        self.0.remove(index).result
    }
}

/// The attempt to make `call`, which answers `not_yet` where it would wait.
pub fn unless(call: Call, not_yet: isize) -> impl FnMut(&mut Process) -> Option<isize> {
    // A call that a tick interrupts has found nothing.
    move |_| Some(call.perform_at_once()).filter(|got| ![not_yet, error(libc::EINTR)].contains(got))
}

/// Lets all happen that is due without the program's doing, and wakes those who waited for it.
pub fn catch_up() {
    with(|runtime| {
        let (run, process) = (&mut runtime.now.run, &mut runtime.process);
        process.fire_timers(run.engine.now());
        process.run.children.settle();
        let woken = process.due_threads(Some(runtime.current));
        if !woken.is_empty() {
            run.interrupt(woken);
        }
    });
}

/// The result of `attempt` once it succeeds, or `EINTR`. None if `deadline` comes first.
pub fn until_done(
    call: &Call,
    deadline: Option<Nanos>,
    restart: Restart,
    attempt: &mut Attempt<'_>,
) -> Option<isize> {
    call.touch();
    let thread = with(|runtime| runtime.current);
    let file_lock = matches!(call.number, libc::SYS_flock | libc::SYS_fcntl).then_some(*call);
    loop {
        let mut result = with(|runtime| attempt(&mut runtime.process));
        if result.is_some() {
            return result;
        }
        let wake = signals::interruptibly(call.place, deadline, |alarm| {
            if deadline.is_some_and(|deadline| deadline <= time::now()) {
                return false;
            }
            // SAFETY: only the lifetime changes. The waiter is withdrawn below, or when the thread is
            // cancelled, or when the run ends.
            let attempt =
                unsafe { std::mem::transmute::<*mut Attempt<'_>, *mut Attempt<'static>>(attempt) };
            let timer = with(|runtime| {
                let process = &mut runtime.process;
                process.run.waits.0.push(Waiter { thread, attempt, result: None, file_lock });
                process.run.timers.next(|expiry| process.may_end_wait(expiry, thread))
            });
            let alarm = alarm.into_iter().chain(timer).min();
            let is_woken = wait(call.place, call.op(OpKind::External), Reason::Io(thread), alarm);
            if !is_woken {
                catch_up();
            }
            result = with(|runtime| runtime.process.run.waits.end(thread));
            is_woken || alarm != deadline
        });
        match wake {
            _ if result.is_some() => return result,
            Wake::Woken => {}
            Wake::Interrupted { restarts: true } if restart == Restart::IfAsked => {}
            Wake::Interrupted { .. } => return Some(error(libc::EINTR)),
            Wake::TimedOut => return None,
        }
    }
}

impl Process {
    /// Withdraws the call that `thread` waits in, because it will not return from it.
    pub fn end_wait(&mut self, thread: ActorId) {
        self.run.waits.end(thread);
        self.run.watched.release_all(thread);
        self.threads[thread].is_listening = false;
    }

    /// Makes each open attempt and hands out signals. Gives the threads that should wake for either.
    fn due_threads(&mut self, running: Option<ActorId>) -> Actors {
        let (mut waiters, mut due) = (std::mem::take(&mut self.run.waits.0), Actors::new());
        for waiter in waiters.iter_mut().filter(|waiter| waiter.result.is_none()) {
            // SAFETY: its thread is stopped in `until_done`, which has lent the attempt.
            waiter.result = unsafe { (*waiter.attempt)(self) };
            due.extend(waiter.result.map(|_| waiter.thread));
        }
        self.run.waits.0 = waiters;
        due.extend(self.hand_out_signals(running));
        due
    }

    /// Whether `expiry` may end a wait of `thread` other than by a handler. A timer that only guards
    /// against a hang does not, so that the hang is what is reported.
    fn may_end_wait(&self, expiry: Expiry, thread: ActorId) -> bool {
        match expiry {
            Expiry::Descriptor(_) => true,
            Expiry::Signal(signal, ..) => self.threads[thread].blocked & signals::bit(signal) != 0,
            Expiry::Nothing => false,
        }
    }

    /// Whether another process is known to be at work for this run.
    fn has_partner(&self) -> bool {
        let waiters = &self.run.waits.0;
        !waiters.is_empty() && self.network.has_stranger()
            || waiters
                .iter()
                .filter_map(|waiter| waiter.file_lock)
                .any(|it| !files::is_own_lock(&it))
            || self.run.children.are_alive()
    }

    /// Whether a process that the run has started is alive.
    pub fn has_children(&self) -> bool {
        self.run.children.are_alive()
    }

    /// Whether another process could end a wait. If not, a wait without end is a deadlock.
    pub fn is_open_to_outside(&self) -> bool {
        self.run.listens_outside
            || self.signals.has_handlers()
            || self.network.awaits_stranger()
            || self.has_partner()
    }

    /// Whether another process could end a wait for a wake-up, through a signal or shared memory.
    pub fn expects_wake_up(&self) -> bool {
        (self.signals.has_handlers() || self.mapped > 0) && self.run.children.are_alive()
    }

    /// See [`racefuzz_core::run::Machine::await_outside`].
    pub fn await_outside(&mut self, gap: Option<Nanos>) -> Outside {
        if !self.touched {
            return Outside::Quiet;
        }
        let stopwatch = Stopwatch::start();
        loop {
            // Asked first, so that what a partner does as it ends is still seen below.
            let is_expected = self.has_partner() || self.network.is_in_transit(&stopwatch);
            self.run.children.settle();
            let woken = self.due_threads(None);
            if !woken.is_empty() {
                return Outside::Woke(woken);
            } else if !is_expected || gap.is_some_and(|gap| stopwatch.elapsed() >= gap) {
                return Outside::Quiet;
            } else if stopwatch.seconds() >= CALL_SECONDS {
                // Nobody listens to the partner, so it does no harm that time runs ahead of it.
                return if self.run.waits.0.is_empty() { Outside::Quiet } else { Outside::Slow };
            }
            pause();
        }
    }
}
