//! What happens to waiting threads without the program's doing: timers, signals and other
//! processes.

use std::ffi::c_int;

use racefuzz_core::engine::{ActorId, Actors, Nanos};
use racefuzz_core::run::Outside;

use super::process::Process;
use super::timers::{ALARM, Expiry, overrun};
use crate::os::clock::{CALL_SECONDS, Stopwatch, pause};
use crate::os::procfs;
use crate::os::signals::{self, Info};

impl Process {
    /// Has the timers that have expired by `now` take effect.
    pub fn fire_timers(&mut self, now: Nanos) {
        let mut timers = std::mem::take(&mut self.run.timers.all);
        timers.retain_mut(|timer| match (timer.expire(now), &mut timer.expiry) {
            (0, _) | (_, Expiry::Nothing) => true,
            (count, Expiry::Descriptor(real)) => {
                timer.expirations += count;
                timer.expirations > count && real.is_open() || real.make_ready()
            }
            (count, &mut Expiry::Signal(signal, value, thread)) => {
                // A timer has one signal queued at most, and counts the rest as overruns.
                if timer.expirations > 0
                    && self.pending(thread.unwrap_or(self.threads.main)) & signals::bit(signal) != 0
                {
                    timer.expirations += count;
                    return true;
                }
                timer.expirations = count;
                let info = match timer.id {
                    ALARM => Info::from_kernel(signal),
                    id => Info::from_timer(signal, id, overrun(count), value),
                };
                self.post(info, thread);
                true
            }
        });
        self.run.timers.all = timers;
    }

    /// Withdraws the call that `thread` waits in, because it will not return from it.
    pub fn end_wait(&mut self, thread: ActorId) {
        self.run.waits.end(thread);
        self.run.watched.release_all(thread);
        self.threads[thread].is_listening = false;
    }

    /// Makes each open attempt and hands out signals. Gives the threads that should wake for
    /// either.
    pub fn due_threads(&mut self, running: Option<ActorId>) -> Actors {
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

    /// Whether `expiry` may end a wait of `thread` other than by a handler. A timer that only
    /// guards against a hang does not, so that the hang is what is reported.
    pub fn may_end_wait(&self, expiry: Expiry, thread: ActorId) -> bool {
        match expiry {
            Expiry::Descriptor(_) => true,
            Expiry::Signal(signal, ..) => self.threads[thread].blocked & signals::bit(signal) != 0,
            Expiry::Nothing => false,
        }
    }

    /// Whether this run has a *partner*: another process that is known to be at work for it.
    fn has_partner(&self) -> bool {
        let waiters = &self.run.waits.0;
        let is_own_lock = |(descriptor, kind): (c_int, Option<&str>)| {
            kind.is_some_and(|kind| procfs::has_other_lock(descriptor, kind))
        };
        !waiters.is_empty() && self.network.has_stranger
            || !waiters.iter().filter_map(|waiter| waiter.file_lock).all(is_own_lock)
            || self.run.children.are_alive()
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
