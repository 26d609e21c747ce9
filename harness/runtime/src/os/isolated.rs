//! A child process that finishes one run, and hands the outcome back through shared memory.

use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::pid_t;
use racefuzz_core::run::Outcome;

use super::sys::{self, error, pointer};
use super::{interception, procfs, signals};
use crate::arch;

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
pub fn fork() -> Option<Isolated> {
    let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    let flags = (libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE) as usize;
    // Signals that come from now on stay queued until `wait` passes them on.
    signals::hold_back();
    // SAFETY: the mapping replaces nothing. This is the only real thread, and
    // libc's handlers for `fork` must not run: to the program, nothing happens.
    let (mailbox, id) = unsafe {
        let mailbox = syscall!(SYS_mmap, 0, MAILBOX_SIZE, access, flags, usize::MAX);
        (mailbox, syscall!(SYS_clone, libc::SIGCHLD))
    };
    let (Ok(mailbox), Ok(id)) = (usize::try_from(mailbox), usize::try_from(id)) else {
        sys::die("cannot start a process for this run");
    };
    if id != 0 {
        return Some(Isolated { id, mailbox });
    }
    MAILBOX.store(mailbox, Relaxed);
    sys::end_with_parent();
    interception::enable_again();
    signals::start_ticking();
    None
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
    /// Waits for the run's outcome, and ends all descendants but the `spared` children. A child
    /// that dies takes this process along, so that the command hears of it as of any worker's
    /// death.
    pub fn outcome(self, spared: &[pid_t]) -> Outcome {
        let mailbox = self.mailbox..self.mailbox + MAILBOX_SIZE;
        let status = self.wait();
        // After a failure this process ends too, and leaves nobody behind.
        end_all(if status == 0 { spared } else { &[] });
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

    /// Reaps orphans until the child ends, and gives its status. The program has this process's id
    /// for its own, so signals that come here meanwhile are meant for the child.
    fn wait(&self) -> c_int {
        let (mut status, mut passed_on) = (0, !signals::taken());
        // SAFETY: each pointer outlives its call, and the child's id is its own until it is reaped.
        unsafe {
            let mut next_signal =
                |timeout| syscall!(SYS_rt_sigtimedwait, &raw mut passed_on, 0, timeout, 8);
            let any_child = [usize::MAX, pointer(&mut status), libc::WNOHANG as usize];
            loop {
                let signal = match arch::syscall(libc::SYS_wait4, any_child) {
                    0 => next_signal(0),
                    orphan if orphan > 0 && orphan != self.id as isize => continue,
                    _ => break,
                };
                if signal > 0 && signal != libc::SIGCHLD as isize {
                    syscall!(SYS_kill, self.id, signal);
                }
            }
            while next_signal(pointer(&mut [0_i64; 2])) != sys::error(libc::EAGAIN) {}
        }
        signals::stop_holding_back();
        status
    }
}

/// Makes the worker the parent of each descendant whose own parent ends. The worker stands in for
/// `init`, so a run in a process of its own does not see orphans as its children.
pub fn adopt_orphans() {
    // SAFETY: this call takes no pointers.
    unsafe { syscall!(SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1) };
}

/// Ends and reaps every descendant that the worker is permitted to, except the `spared` children.
///
/// Only children are signalled, since only their ids cannot pass to another process meanwhile. As
/// each ends, its own children are adopted.
fn end_all(spared: &[pid_t]) {
    // SAFETY: these calls take no pointers but null.
    let end = |id: pid_t| unsafe {
        let (id, any_kind) = (id as usize, libc::__WALL as usize);
        let is_killed = syscall!(SYS_kill, id, libc::SIGKILL) == 0;
        is_killed && syscall!(SYS_wait4, id, 0, any_kind) != error(libc::ECHILD)
    };
    while procfs::own_children().into_iter().filter(|&id| !spared.contains(&id) && end(id)).count()
        > 0
    {}
}
