//! Signals that have been sent and not yet taken, and which thread is to take each.

use std::ffi::c_int;

use racefuzz_core::engine::{ActorId, Actors, Nanos};
use racefuzz_core::scheduler::Caveat;

use super::actions::Effect;
use super::{Info, Set, bit, members};
use crate::kernel::call::pointer;
use crate::kernel::timers::Expiry;
use crate::kernel::{Process, isolation, time, traps};
use crate::state::with;
use crate::sys;

/// Signals from this one on are queued as often as they are sent.
const FIRST_REAL_TIME: c_int = 32;

/// A signal in a thread's queue.
#[derive(Clone, Copy)]
pub struct Pending {
    pub(super) info: Info,
    /// False if the thread only runs the handler for another one, and its own call is not affected.
    pub(super) interrupts: bool,
}

/// Gets ready for signals to the process, at moments that an exhaustive search does not vary.
pub fn expect() {
    isolation::isolate();
    with(|runtime| {
        runtime.process.signals.is_active = true;
        runtime.now.run.note_caveat(Caveat::Interruption);
    });
}

/// Takes one of `set` from the kernel's queue.
fn take_real(mut set: Set) -> Option<Info> {
    let (mut info, mut at_once) = (Info::default(), time::spec(0));
    let args = [pointer(&mut set), pointer(&mut info), pointer(&mut at_once), 8];
    // SAFETY: each pointer outlives the call.
    (unsafe { sys::syscall(libc::SYS_rt_sigtimedwait, args) } > 0).then_some(info)
}

/// Gives the running thread the `SIGPIPE` that its call has caused, if it has.
pub fn collect_broken_pipe() {
    if take_real(bit(libc::SIGPIPE)).is_some() {
        with(|runtime| {
            let sender = runtime.process.threads.process_id;
            let info = Info::from_process(libc::SIGPIPE, libc::SI_USER, sender);
            runtime.process.post(info, Some(runtime.current));
        });
    }
}

impl Process {
    /// Queues a signal for `thread`, or for the process, which must [`expect`] that.
    pub(in crate::kernel) fn post(&mut self, mut info: Info, thread: Option<ActorId>) {
        let signal = bit(info.signal);
        let is_read = |thread: ActorId| {
            signal & self.signals.read_by_descriptor & self.threads[thread].blocked != 0
        };
        match thread {
            Some(thread) if !is_read(thread) => {
                self.queue(thread, Pending { info, interrupts: true })
            }
            // The kernel would act on these at once.
            _ if signal & (traps::taken() | bit(libc::SIGKILL) | bit(libc::SIGSTOP)) != 0 => {
                let thread = self.recipient(signal).unwrap_or(self.threads.main);
                self.queue(thread, Pending { info, interrupts: true });
            }
            _ => {
                let args = [sys::process_id() as usize, info.signal as usize, pointer(&mut info)];
                // SAFETY: the signal is blocked, and its description outlives the call.
                unsafe { sys::syscall(libc::SYS_rt_sigqueueinfo, args) };
            }
        }
    }

    fn queue(&mut self, thread: ActorId, pending: Pending) {
        let (signal, thread) = (pending.info.signal, &mut self.threads[thread]);
        let is_ignored =
            self.signals.effect(signal) == Effect::Nothing && thread.blocked & bit(signal) == 0;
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
            unsafe { sys::syscall(libc::SYS_rt_sigpending, [pointer(&mut set), 8]) };
        }
        set & !traps::taken()
    }

    fn queued_for(&self, thread: ActorId) -> Set {
        self.threads[thread].pending.iter().fold(0, |set, it| set | bit(it.info.signal))
    }

    /// The signals that `thread` could take if it blocked none.
    pub(in crate::kernel) fn pending(&self, thread: ActorId) -> Set {
        self.queued_for(thread) | self.queued_for_all()
    }

    /// Takes the lowest of `set` from the queue of `thread`.
    pub(super) fn take_own(&mut self, thread: ActorId, set: Set) -> Option<Pending> {
        let signal = members(self.queued_for(thread) & set).next()?;
        let queue = &mut self.threads[thread].pending;
        Some(queue.remove(queue.iter().position(|it| it.info.signal == signal)?))
    }

    /// The same, or else from the process's queue.
    pub(super) fn take(&mut self, thread: ActorId, set: Set) -> Option<Info> {
        let own = self.take_own(thread, set).map(|pending| pending.info);
        own.or_else(|| take_real(set & !traps::taken()))
    }

    /// The thread that a signal for the process goes to. As on Linux, the main one is preferred.
    fn recipient(&self, signal: Set) -> Option<ActorId> {
        self.threads.live().find(|&thread| self.threads[thread].blocked & signal == 0)
    }

    /// Moves the process's signals to threads that can take them now, and gives the waiting threads
    /// that have one to take. A recipient that is neither `running` nor listening may never get to
    /// it, so another thread runs the handler in its place.
    pub(in crate::kernel) fn hand_out_signals(&mut self, running: Option<ActorId>) -> Actors {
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
    pub(in crate::kernel) fn listeners(&self) -> Actors {
        self.threads.live().filter(|&thread| self.threads[thread].is_listening).collect()
    }

    /// When a timer next sends a signal that has a handler.
    pub fn next_alarm(&self) -> Option<Nanos> {
        let is_handled = |expiry| matches!(expiry, Expiry::Signal(signal, ..) if self.signals.is_handled(signal));
        self.run.timers.next(is_handled)
    }

    /// Whether a thread would have taken a signal by now, if it were not where it cannot.
    pub fn has_undelivered_signal(&self) -> bool {
        let for_all = self.queued_for_all();
        let is_due = |thread| {
            let due = (self.queued_for(thread) | for_all) & !self.threads[thread].blocked;
            members(due).any(|signal| self.signals.effect(signal) != Effect::Nothing)
        };
        self.next_alarm().is_some() || self.threads.live().any(is_due)
    }
}
