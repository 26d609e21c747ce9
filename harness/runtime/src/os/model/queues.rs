//! Signals that have been sent and not yet taken, and which thread is to take each.
//!
//! A signal for one thread is queued here. A signal for the process is queued in the kernel, which
//! merges and orders those as it always does, and shows them to a `signalfd`. For that the run
//! moves to a process of its own, in which every real signal is blocked.

use std::ffi::c_int;

use racefuzz_core::engine::{ActorId, Actors, Nanos};

use super::actions::Disposition;
use super::process::Process;
use super::threads::Pending;
use super::timers::Expiry;
use crate::os::signals::{self, Info, Set, bit, members, take_real};
use crate::os::sys;

/// Signals from this one on are queued as often as they are sent.
const FIRST_REAL_TIME: c_int = 32;

impl Process {
    /// Queues a signal for `thread`, or for the process, whose real signals must then be held back.
    pub fn post(&mut self, mut info: Info, thread: Option<ActorId>) {
        let signal = bit(info.signal);
        let is_read = |thread: ActorId| {
            signal & self.signals.read_by_descriptor & self.threads[thread].blocked != 0
        };
        match thread {
            Some(thread) if !is_read(thread) => {
                self.queue(thread, Pending { info, interrupts: true })
            }
            // The kernel would act on these signals at once.
            _ if signal & (signals::taken() | bit(libc::SIGKILL) | bit(libc::SIGSTOP)) != 0 => {
                let thread = self.recipient(signal).unwrap_or(self.threads.main);
                self.queue(thread, Pending { info, interrupts: true });
            }
            _ => {
                // SAFETY: the signal is blocked, and its description outlives the call.
                unsafe {
                    syscall!(SYS_rt_sigqueueinfo, sys::process_id(), info.signal, &raw mut info)
                };
            }
        }
    }

    fn queue(&mut self, thread: ActorId, pending: Pending) {
        let (signal, thread) = (pending.info.signal, &mut self.threads[thread]);
        let is_ignored = self.signals.disposition(signal) == Disposition::Nothing
            && thread.blocked & bit(signal) == 0;
        let is_merged =
            signal < FIRST_REAL_TIME && thread.pending.iter().any(|it| it.info.signal == signal);
        if !is_ignored && !is_merged {
            thread.pending.push(pending);
            self.signals.is_active = true;
        }
    }

    /// The signals that are queued for the process.
    fn queued_for_all(&self) -> Set {
        let mut set = 0;
        if self.signals.are_held_back {
            // SAFETY: the set outlives the call.
            unsafe { syscall!(SYS_rt_sigpending, &raw mut set, 8) };
        }
        set & !signals::taken()
    }

    fn queued_for(&self, thread: ActorId) -> Set {
        self.threads[thread].pending.iter().fold(0, |set, it| set | bit(it.info.signal))
    }

    /// The signals that `thread` could take if it blocked none.
    pub fn pending(&self, thread: ActorId) -> Set {
        self.queued_for(thread) | self.queued_for_all()
    }

    /// Takes the lowest of `set` from the queue of `thread`.
    pub fn take_own(&mut self, thread: ActorId, set: Set) -> Option<Pending> {
        let signal = members(self.queued_for(thread) & set).next()?;
        let queue = &mut self.threads[thread].pending;
        Some(queue.remove(queue.iter().position(|it| it.info.signal == signal)?))
    }

    /// Takes the lowest of `set` from the queue of `thread`, or else from the process's queue.
    pub fn take(&mut self, thread: ActorId, set: Set) -> Option<Info> {
        let own = self.take_own(thread, set).map(|pending| pending.info);
        own.or_else(|| take_real(set & !signals::taken()))
    }

    /// The thread that a signal for the process goes to. As on Linux, the main one is preferred.
    fn recipient(&self, signal: Set) -> Option<ActorId> {
        self.threads.live().find(|&thread| self.threads[thread].blocked & signal == 0)
    }

    /// Moves the process's signals to threads that can take them now, and gives the waiting threads
    /// that have one to take. A recipient that is neither `running` nor listening may never get to
    /// it, so another thread runs the handler in its place.
    pub fn hand_out_signals(&mut self, running: Option<ActorId>) -> Actors {
        for signal in members(self.queued_for_all()).map(bit) {
            let threads = &self.threads;
            let can_take = |&thread: &ActorId| {
                threads[thread].blocked & signal == 0
                    && (threads[thread].is_listening || running == Some(thread))
            };
            let Some(recipient) = self.recipient(signal) else { continue };
            let Some(taker) =
                [recipient].into_iter().chain(running).chain(threads.live()).find(can_take)
            else {
                continue;
            };
            while let Some(info) = take_real(signal) {
                self.queue(taker, Pending { info, interrupts: taker == recipient });
            }
        }
        if !self.signals.is_active {
            return Actors::new();
        }
        self.listeners().into_iter().filter(|&thread| self.has_signal(thread)).collect()
    }

    fn has_signal(&self, thread: ActorId) -> bool {
        self.queued_for(thread) & !self.threads[thread].blocked != 0
    }

    /// The threads that wait in a way that a signal can end.
    pub fn listeners(&self) -> Actors {
        self.threads.live().filter(|&thread| self.threads[thread].is_listening).collect()
    }

    /// When a timer next sends a signal that has a handler.
    pub fn next_alarm(&self) -> Option<Nanos> {
        let is_handled = |expiry| matches!(expiry, Expiry::Signal(signal, ..) if self.signals.is_handled(signal));
        self.run.timers.next(is_handled)
    }

    /// Whether a thread would have taken a signal by now, if it were not in a wait that signals
    /// cannot end.
    pub fn has_undelivered_signal(&self) -> bool {
        let for_all = self.queued_for_all();
        let is_due = |thread| {
            let due = (self.queued_for(thread) | for_all) & !self.threads[thread].blocked;
            members(due).any(|signal| self.signals.disposition(signal) != Disposition::Nothing)
        };
        self.next_alarm().is_some() || self.threads.live().any(is_due)
    }
}
