//! What the program wants done about each signal.

use std::ffi::c_int;

use crate::os::signals::{self, Action, Set, bit, members};

/// The signals that do nothing unless they are handled.
const HARMLESS: Set =
    bit(libc::SIGCHLD) | bit(libc::SIGCONT) | bit(libc::SIGURG) | bit(libc::SIGWINCH);

/// The signals that stop the process unless they are handled.
const STOPPING: Set =
    bit(libc::SIGSTOP) | bit(libc::SIGTSTP) | bit(libc::SIGTTIN) | bit(libc::SIGTTOU);

/// What comes of a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Nothing,
    Handler,
    Stop,
    End,
}

#[derive(Clone, Copy)]
struct Table {
    actions: [Action; Set::BITS as usize],
    /// The signals that have a handler.
    handled: Set,
}

/// The process's signal actions, and how much attention signals need in this run.
#[derive(Default)]
pub struct Signals {
    table: Table,
    at_snapshot: Table,
    /// Whether a signal may be due, so that threads must look for one.
    pub is_active: bool,
    /// Whether the table differs from the snapshot's.
    has_changed: bool,
    /// Whether the kernel queues the process's signals. It then has the program's actions too, for
    /// children to inherit.
    pub are_held_back: bool,
    /// The signals that some `signalfd` reads.
    pub read_by_descriptor: Set,
}

impl Signals {
    /// Takes over the actions that the process has inherited, or that libraries have installed.
    pub fn inherit(&mut self) {
        members(!0).for_each(|signal| self.table.set(signal, signals::real_action(signal)));
    }

    pub fn take_snapshot(&mut self) {
        (self.at_snapshot, self.has_changed, self.are_held_back) = (self.table, false, false);
        signals::stop_holding_back();
    }

    pub fn reset(&mut self) {
        if std::mem::take(&mut self.has_changed) {
            self.table = self.at_snapshot;
        }
        self.is_active = self.are_held_back && self.has_handlers();
    }

    /// Has the kernel queue every signal from now on, for as long as this process lives.
    pub fn hold_back(&mut self) {
        if !std::mem::replace(&mut self.are_held_back, true) {
            signals::hold_back();
            members(!signals::taken()).for_each(|signal| self.install(signal));
            self.is_active |= self.has_handlers();
        }
    }

    pub fn has_handlers(&self) -> bool {
        self.table.handled != 0
    }

    pub fn is_handled(&self, signal: c_int) -> bool {
        self.table.handled & bit(signal) != 0
    }

    pub fn action(&self, signal: c_int) -> Action {
        self.table.actions[signal as usize - 1]
    }

    pub fn disposition(&self, signal: c_int) -> Disposition {
        match self.action(signal).handler {
            libc::SIG_IGN => Disposition::Nothing,
            libc::SIG_DFL if HARMLESS & bit(signal) != 0 => Disposition::Nothing,
            libc::SIG_DFL if STOPPING & bit(signal) != 0 => Disposition::Stop,
            libc::SIG_DFL => Disposition::End,
            _ => Disposition::Handler,
        }
    }

    pub fn set_action(&mut self, signal: c_int, action: Action) {
        self.table.set(signal, action);
        self.has_changed = true;
        if self.are_held_back {
            members(bit(signal) & !signals::taken()).for_each(|signal| self.install(signal));
            self.is_active |= self.has_handlers();
        }
    }

    /// Gives the kernel the actions for this library's signals too, in a child that is not
    /// controlled.
    pub fn install_all(&self) {
        members(!0).for_each(|signal| self.install(signal));
    }

    fn install(&self, signal: c_int) {
        // SAFETY: the signal is blocked, so its handler runs only in a child that unblocks it.
        unsafe { signals::set_real_action(signal, self.action(signal)) };
    }
}

impl Default for Table {
    fn default() -> Self {
        Self { actions: [Action::default(); _], handled: 0 }
    }
}

impl Table {
    fn set(&mut self, signal: c_int, action: Action) {
        self.actions[signal as usize - 1] = action;
        self.handled = self.handled & !bit(signal)
            | if action.handler > libc::SIG_IGN { bit(signal) } else { 0 };
    }
}
