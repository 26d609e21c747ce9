//! Threads that wait for the kernel.
//!
//! A real wait would stop every fiber. A thread therefore registers an *attempt*, which is a form
//! of its call that never waits, and blocks in the engine. The attempt is made again after every
//! other thread's call, and the thread wakes once it succeeds.
//!
//! A run may end while a thread waits, and its stack is then abandoned. Nothing on that stack may
//! therefore own memory from this library's heap.

use racefuzz_core::engine::{Nanos, OpKind, Reason};

use super::call::Call;
use super::time;
use crate::os::model::process::Process;
use crate::os::model::waits::{Attempt, IoWaiter};
use crate::os::sys::error;
use crate::state::with;
use crate::step::cancellation;
use crate::step::delivery::{Wake, catch_up, interruptibly};

/// Whether a call goes on after a signal handler has run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restart {
    /// If the handler was installed with `SA_RESTART`.
    IfAsked,
    Never,
}

/// The attempt to make `call`, which answers `not_yet` where it would wait.
pub fn unless(call: Call, not_yet: isize) -> impl FnMut(&mut Process) -> Option<isize> {
    // A call that a tick interrupts has found nothing.
    move |_| Some(call.perform_at_once()).filter(|got| ![not_yet, error(libc::EINTR)].contains(got))
}

/// The result of `attempt` once it succeeds, or `EINTR`. None if `deadline` comes first.
pub fn until_done(
    call: &Call,
    deadline: Option<Nanos>,
    restart: Restart,
    attempt: &mut Attempt<'_, Process>,
) -> Option<isize> {
    call.touch();
    let thread = with(|runtime| runtime.current);
    let file_lock = match call.number {
        libc::SYS_flock => Some((call.int(0), Some(" FLOCK "))),
        libc::SYS_fcntl => {
            Some((call.int(0), (call.int(1) == libc::F_OFD_SETLK).then_some(" OFDLCK ")))
        }
        _ => None,
    };
    loop {
        let mut result = with(|runtime| attempt(&mut runtime.process));
        if result.is_some() {
            return result;
        }
        let wake = interruptibly(call.place, deadline, |alarm| {
            if deadline.is_some_and(|deadline| deadline <= time::now()) {
                return false;
            }
            // SAFETY: only the lifetime changes. The waiter is withdrawn below, or when the thread
            // is cancelled, or when the run ends.
            let attempt = unsafe {
                std::mem::transmute::<*mut Attempt<'_, Process>, *mut Attempt<'static, _>>(attempt)
            };
            let timer = with(|runtime| {
                let process = &mut runtime.process;
                process.run.waits.0.push(IoWaiter { thread, attempt, result: None, file_lock });
                process.run.timers.next(|expiry| process.may_end_wait(expiry, thread))
            });
            let alarm = alarm.into_iter().chain(timer).min();
            let is_woken = cancellation::block_or_end(
                call.place,
                call.op(OpKind::External),
                Reason::Io(thread),
                alarm,
            );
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

/// Serves a call that waits for a lock on a file, given its form that does not wait.
pub fn lock_file(at_once: Call) -> isize {
    let busy = error(libc::EAGAIN);
    until_done(&at_once, None, Restart::IfAsked, &mut unless(at_once, busy)).unwrap_or(busy)
}
