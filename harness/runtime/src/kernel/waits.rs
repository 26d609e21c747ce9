//! Threads that wait for the kernel.
//!
//! A real wait would stop every fiber. So a thread leaves here a form of its call that never waits,
//! and blocks in the engine. That attempt is made again after every other thread's call, and the
//! thread wakes once it succeeds.

use racefuzz::engine::{Nanos, OpKind, Reason, ThreadId, Threads};
use racefuzz::run::Outside;

use super::watchdog::{CALL_SECONDS, Stopwatch, pause};
use super::{Call, Process, handlers, time};
use crate::state::with;
use crate::step::wait;

/// A call that never waits, and what it answers where the real one would.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub call: Call,
    pub not_yet: isize,
}

struct Waiter {
    thread: ThreadId,
    /// It points into the stack of its thread, which is stopped.
    attempt: Attempt,
    result: Option<isize>,
}

#[derive(Default)]
pub struct Waits(Vec<Waiter>);

impl Waits {
    /// Makes each open attempt, and gives the threads of those that succeed.
    fn retry(&mut self) -> Threads {
        let open = self.0.iter_mut().filter(|waiter| waiter.result.is_none());
        open.filter_map(|Waiter { thread, attempt, result }| {
            // An attempt that a tick interrupts has found nothing.
            let in_vain = [attempt.not_yet, crate::sys::error(libc::EINTR)];
            *result = Some(attempt.call.perform_at_once()).filter(|got| !in_vain.contains(got));
            result.map(|_| *thread)
        })
        .collect()
    }

    pub fn threads(&self) -> Threads {
        self.0.iter().map(|waiter| waiter.thread).collect()
    }

    /// Whether a thread waits for a lock on a file, which any process may hold.
    fn want_a_file_lock(&self) -> bool {
        let is_lock = |call: &Call| matches!(call.number, libc::SYS_flock | libc::SYS_fcntl);
        self.0.iter().any(|waiter| is_lock(&waiter.attempt.call))
    }
}

/// Lets all happen that is due without the program's doing, and wakes those who waited for it.
pub fn catch_up() {
    with(|runtime| {
        let (run, process) = (&mut runtime.now.run, &mut runtime.process);
        process.timers.fire(run.engine.now());
        process.children.settle();
        run.rouse(process.waits.retry());
    });
}

/// The result of `attempt` once it succeeds. None if `deadline` comes first.
pub fn until_done(attempt: Attempt, deadline: Option<Nanos>) -> Option<isize> {
    let (call, thread) = (attempt.call, with(|runtime| runtime.current));
    let mut result = Some(call.perform()).filter(|&got| got != attempt.not_yet);
    while result.is_none() && deadline.is_none_or(|deadline| deadline > time::after(0)) {
        let timer = with(|runtime| {
            runtime.process.waits.0.push(Waiter { thread, attempt, result: None });
            runtime.process.timers.next()
        });
        let alarm = deadline.into_iter().chain(timer).min();
        if !wait(call.place, call.op(OpKind::External), Reason::Io(thread), alarm) {
            catch_up();
        }
        result = with(|runtime| runtime.process.end_wait(thread));
        if handlers::deliver() && result.is_none() {
            result = Some(call.perform()).filter(|&got| got != attempt.not_yet);
        }
    }
    result
}

impl Process {
    /// Makes no more attempts for `thread`, and gives the result of the one that has succeeded.
    pub fn end_wait(&mut self, thread: ThreadId) -> Option<isize> {
        let index = self.waits.0.iter().position(|waiter| waiter.thread == thread)?;
        self.waits.0.remove(index).result
    }

    /// Whether another process is known to be at work for this run.
    fn has_partner(&self) -> bool {
        let awaited = !self.waits.0.is_empty();
        awaited && self.network.has_stranger()
            || self.waits.want_a_file_lock()
            || self.children.are_alive()
    }

    /// Whether a process that the run has started is alive.
    pub fn has_children(&self) -> bool {
        self.children.are_alive()
    }

    /// Whether another process could end a wait. If not, a wait without end is a deadlock.
    pub fn is_open_to_outside(&self) -> bool {
        self.listens_outside
            || self.has_handlers
            || self.network.awaits_stranger()
            || self.has_partner()
    }

    /// Whether a handler may yet run, and end a wait of any kind.
    pub fn expects_signal(&self) -> bool {
        self.has_handlers && (self.has_alarm || handlers::is_pending() || self.children.are_alive())
    }

    /// See [`racefuzz::run::Machine::await_outside`]. If a signal comes while no thread waits for the
    /// kernel, `listener` gives one that can run the handler.
    pub fn await_outside(
        &mut self,
        gap: Option<Nanos>,
        listener: impl Fn() -> Option<ThreadId>,
    ) -> Outside {
        if !self.touched {
            return Outside::Quiet;
        }
        let stopwatch = Stopwatch::start();
        loop {
            // Asked first, so that what a partner does as it ends is still seen below.
            let is_expected = self.has_partner() || self.network.is_in_transit(&stopwatch);
            self.children.settle();
            let woken = match handlers::is_pending() {
                true if self.waits.0.is_empty() => listener().into_iter().collect(),
                true => self.waits.threads(),
                false => self.waits.retry(),
            };
            if !woken.is_empty() {
                return Outside::Woke(woken);
            } else if !is_expected || gap.is_some_and(|gap| stopwatch.elapsed() >= gap) {
                return Outside::Quiet;
            } else if stopwatch.seconds() >= CALL_SECONDS {
                // Nobody listens to the partner, so it does no harm that time runs ahead of it.
                return if self.waits.0.is_empty() { Outside::Quiet } else { Outside::Slow };
            }
            pause();
        }
    }
}
