//! The program's own signals.
//!
//! A handler is instrumented code, and so must not start at just any moment. The kernel therefore
//! never runs one. Actions and masks are kept here, and a thread runs handlers when it makes a system
//! call, while it waits in one, and while it spins.
//!
//! A signal for one thread is queued here. A signal for the process is queued in the kernel, which
//! merges and orders those as it always does, and shows them to a `signalfd`. For that the run moves
//! to a process of its own, in which every real signal is blocked.

mod actions;
mod calls;
mod delivery;
mod queues;
mod sending;

use std::ffi::c_int;

use libc::pid_t;

pub use self::actions::Signals;
pub use self::calls::{
    await_info, change_action, change_mask, change_stack, open_descriptor, suspend, tell_pending,
    with_mask,
};
pub use self::delivery::{Wake, hear, hear_if_spinning, interruptibly};
pub use self::queues::{Pending, collect_broken_pipe, expect};
pub use self::sending::send;

/// Signals as the kernel's mask has them.
pub type Set = u64;

/// Whether there is such a signal.
pub fn is_valid(signal: c_int) -> bool {
    (1..=Set::BITS as c_int).contains(&signal)
}

/// The set of one valid `signal`.
pub const fn bit(signal: c_int) -> Set {
    1 << (signal - 1)
}

fn members(set: Set) -> impl Iterator<Item = c_int> {
    (1..=Set::BITS as c_int).filter(move |&signal| set & bit(signal) != 0)
}

/// The kernel's `siginfo_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Info {
    signal: c_int,
    error: c_int,
    code: c_int,
    padding: c_int,
    /// A process and its user, or a timer and its overruns.
    source: [c_int; 2],
    value: usize,
    rest: [usize; 12],
}

const _: () = assert!(size_of::<Info>() == size_of::<libc::siginfo_t>());

impl Info {
    pub fn from_kernel(signal: c_int) -> Self {
        Self { signal, code: libc::SI_KERNEL, ..Self::default() }
    }

    pub fn from_timer(signal: c_int, timer: c_int, overruns: c_int, value: usize) -> Self {
        Self { signal, code: libc::SI_TIMER, source: [timer, overruns], value, ..Self::default() }
    }

    fn from_process(signal: c_int, code: c_int, sender: pid_t) -> Self {
        // SAFETY: this call has no arguments.
        let user = unsafe { crate::sys::syscall(libc::SYS_getuid, []) } as c_int;
        Self { signal, code, source: [sender, user], ..Self::default() }
    }
}
