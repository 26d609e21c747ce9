//! A process of its own for a run that does what a reset cannot undo.
//!
//! All threads are fibers, so `fork` copies a run whole, even half way through. The worker forks
//! just *before* the first such call. The child makes the call, finishes the run and hands back the
//! outcome, while the parent stays as clean as it was. A run that needs none of this pays nothing.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::run::Outcome;

use super::call::pointer;
use super::{children, traps};
use crate::state::{Interruption, with};
use crate::step::abandon;
use crate::sys;

/// Room for an outcome, which costs nothing until it is used.
const MAILBOX_SIZE: usize = 1 << 30;

/// In the child, the address of the memory that it shares with its parent.
static MAILBOX: AtomicUsize = AtomicUsize::new(0);

/// A run that goes on in a child process.
pub struct Isolated {
    id: usize,
    mailbox: usize,
}

/// Whether this process is for one run only.
pub fn is_isolated() -> bool {
    MAILBOX.load(Relaxed) != 0
}

/// Forks. Gives the child to the parent, and nothing to the child.
pub fn fork_run() -> Option<Isolated> {
    // Under a debugger there is only one run, and it must stay where the debugger is.
    if crate::server::debugger::is_present() {
        return None;
    }
    let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    let flags = (libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE) as usize;
    // They wait until they are passed on.
    traps::hold_back();
    // SAFETY: the mapping replaces nothing. This is the only real thread, and
    // libc's handlers for `fork` must not run: to the program, nothing happens.
    let (mailbox, id) = unsafe {
        let mailbox = sys::syscall(libc::SYS_mmap, [0, MAILBOX_SIZE, access, flags, usize::MAX]);
        (mailbox, sys::syscall(libc::SYS_fork, []))
    };
    let (Ok(mailbox), Ok(id)) = (usize::try_from(mailbox), usize::try_from(id)) else {
        sys::die("cannot start a process for this run");
    };
    if id != 0 {
        return Some(Isolated { id, mailbox });
    }
    MAILBOX.store(mailbox, Relaxed);
    // SAFETY: this call takes no pointers.
    unsafe {
        sys::syscall(libc::SYS_prctl, [libc::PR_SET_PDEATHSIG as usize, libc::SIGKILL as usize])
    };
    traps::take_over_again();
    with(|runtime| runtime.process.signals.hold_back());
    None
}

/// Has the running thread's run go on in a process of its own. Before the snapshot there is nothing
/// to protect: every run begins with what is done then.
pub fn isolate() {
    if with(|runtime| runtime.process.is_resettable())
        && let Some(child) = fork_run()
    {
        with(|runtime| {
            // The child may leave temporary files.
            runtime.process.touched = true;
            runtime.now.interrupt(Interruption::Isolated(child));
        });
        abandon();
    }
    with(|runtime| runtime.process.signals.hold_back());
}

/// Ends the child, leaving `outcome` for its parent.
pub fn hand_back(outcome: &Outcome) -> ! {
    let start = MAILBOX.load(Relaxed);
    // SAFETY: the mailbox is mapped, and the parent reads it only once this process has ended.
    match postcard::to_slice(outcome, unsafe { sys::bytes(start..start + MAILBOX_SIZE) }) {
        Ok(_) => sys::exit(0),
        Err(_) => sys::die("the outcome of a run is too large"),
    }
}

impl Isolated {
    /// Waits for the run's outcome. A child that dies takes this process along, so that the command
    /// hears of it as of any worker's death.
    pub fn outcome(self) -> Outcome {
        let mailbox = self.mailbox..self.mailbox + MAILBOX_SIZE;
        let status = self.wait();
        // After a failure this process ends too, and leaves nobody behind.
        with(|runtime| {
            children::end_all(if status == 0 { &runtime.process.early_children } else { &[] })
        });
        // SAFETY: the mailbox is mapped until the last line.
        unsafe {
            if libc::WIFSIGNALED(status) {
                sys::die(&format!("a run was ended by signal {}", libc::WTERMSIG(status)));
            }
            // An untouched mailbox would decode as a run that has passed.
            let is_filled = status == 0 && sys::bytes(mailbox.clone())[..16] != [0; 16];
            let outcome =
                postcard::from_bytes(sys::bytes(mailbox.clone())).ok().filter(|_| is_filled);
            sys::unmap(mailbox);
            outcome.unwrap_or_else(|| sys::die("a run's process ended without an outcome"))
        }
    }

    /// Reaps orphans until the child ends, and gives its status. The program has this process's id for its
    /// own, so signals that come here meanwhile are meant for the child.
    fn wait(&self) -> c_int {
        let (mut status, mut passed_on) = (0, !traps::taken());
        // SAFETY: each pointer outlives its call, and the child's id is its own until it is reaped.
        unsafe {
            let mut next_signal = |timeout| {
                sys::syscall(libc::SYS_rt_sigtimedwait, [pointer(&mut passed_on), 0, timeout, 8])
            };
            let any_child = [usize::MAX, pointer(&mut status), libc::WNOHANG as usize];
            loop {
                let signal = match sys::syscall(libc::SYS_wait4, any_child) {
                    0 => next_signal(0),
                    orphan if orphan > 0 && orphan != self.id as isize => continue,
                    _ => break,
                };
                if signal > 0 && signal != libc::SIGCHLD as isize {
                    sys::syscall(libc::SYS_kill, [self.id, signal as usize]);
                }
            }
            while next_signal(pointer(&mut [0_i64; 2])) != sys::error(libc::EAGAIN) {}
        }
        traps::stop_holding_back();
        status
    }
}
