//! The calls by which a thread sets up its signals, and waits for one.

use std::ffi::c_int;

use racefuzz_core::scheduler::Caveat;

use super::call::Call;
use super::waits::{Restart, until_done};
use super::{isolation, open, time};
use crate::os::clock;
use crate::os::model::actions::Disposition;
use crate::os::signals::{Action, Info, Set, bit, is_valid, take_real};
use crate::os::sys::error;
use crate::state::with;
use crate::step::delivery::take_signals;

const INVALID: isize = error(libc::EINVAL);

/// The signals that can be neither blocked nor handled.
const UNSTOPPABLE: Set = bit(libc::SIGKILL) | bit(libc::SIGSTOP);

fn blocked() -> Set {
    with(|runtime| runtime.thread().blocked)
}

fn block_only(set: Set) {
    with(|runtime| runtime.thread().blocked = set & !UNSTOPPABLE);
}

/// Serves `rt_sigaction`.
pub fn change_action(call: &Call) -> isize {
    let (signal, given) = (call.int(0), call.pointee::<Action>(1).copied());
    if !is_valid(signal)
        || call.args[3] != size_of::<Set>()
        || given.is_some() && bit(signal) & UNSTOPPABLE != 0
    {
        return INVALID;
    }
    let mut old = with(|runtime| runtime.process.signals.action(signal));
    if matches!(signal, libc::SIGSEGV | libc::SIGBUS) && old.handler == libc::SIG_DFL {
        // Answering "ignored" keeps std from installing its stack overflow handler, and with it a
        // signal stack for each thread.
        old.handler = libc::SIG_IGN;
    }
    if let Some(action) = given {
        with(|runtime| {
            let process = &mut runtime.process;
            process
                .signals
                .set_action(signal, Action { mask: action.mask & !UNSTOPPABLE, ..action });
            if process.signals.disposition(signal) == Disposition::Nothing {
                for thread in process.threads.all_mut() {
                    thread.pending.retain(|it| it.info.signal != signal);
                }
            }
        });
    }
    call.answer(2, old);
    0
}

/// Serves `rt_sigprocmask`.
pub fn change_mask(call: &Call) -> isize {
    let old = blocked();
    let new = match (call.pointee::<Set>(1).copied(), call.int(0)) {
        _ if call.args[3] != size_of::<Set>() => return INVALID,
        (None, _) => old,
        (Some(given), libc::SIG_BLOCK) => old | given,
        (Some(given), libc::SIG_UNBLOCK) => old & !given,
        (Some(given), libc::SIG_SETMASK) => given,
        _ => return INVALID,
    };
    block_only(new);
    call.answer(2, old);
    if old & !new != 0 {
        take_signals(call.place);
    }
    0
}

/// Has `wait` serve `call` while the thread blocks only the set at `address`, unless that is null.
pub fn with_mask(call: &Call, address: usize, size: usize, wait: impl FnOnce() -> isize) -> isize {
    let Some(&mut mask) = call.with(0, address).pointee::<Set>(0) else { return wait() };
    if size != size_of::<Set>() {
        return INVALID;
    }
    let old = blocked();
    block_only(mask);
    let result = wait();
    block_only(old);
    result
}

/// Serves `rt_sigpending`.
pub fn tell_pending(call: &Call) -> isize {
    call.answer(0, with(|runtime| runtime.process.pending(runtime.current)) & blocked())
}

/// Serves `sigaltstack`. Handlers run on the thread's own stack all the same.
pub fn change_stack(call: &Call) -> isize {
    /// The kernel's least size, which is below libc's.
    const SMALLEST: usize = 2048;
    const AUTODISARM: c_int = 1 << 31;
    let old = with(|runtime| runtime.thread().signal_stack);
    if let Some(&mut libc::stack_t { ss_sp, ss_flags, ss_size }) = call.pointee(0) {
        let new = match ss_flags & !AUTODISARM {
            libc::SS_DISABLE => None,
            0 | libc::SS_ONSTACK if ss_size < SMALLEST => return error(libc::ENOMEM),
            0 | libc::SS_ONSTACK => Some((ss_sp as usize, ss_flags & AUTODISARM, ss_size)),
            _ => return INVALID,
        };
        with(|runtime| runtime.thread().signal_stack = new);
    }
    let (address, ss_flags, ss_size) = old.unwrap_or((0, libc::SS_DISABLE, 0));
    call.answer(1, libc::stack_t { ss_sp: address as _, ss_flags, ss_size });
    0
}

/// Serves `pause`, and `rt_sigsuspend` with the set at `mask`.
pub fn suspend(call: &Call, mask: usize) -> isize {
    with(|runtime| runtime.process.run.listens_outside = true);
    let wait = || until_done(call, None, Restart::Never, &mut |_| None).unwrap_or(0);
    with_mask(call, mask, call.args[1], wait)
}

/// Serves `rt_sigtimedwait`.
pub fn await_info(call: &Call) -> isize {
    let Some(&mut set) = call.pointee::<Set>(0) else { return error(libc::EFAULT) };
    let timeout = call.pointee(2).map(|timeout| clock::checked(timeout));
    if timeout == Some(None) || call.args[3] != size_of::<Set>() {
        return INVALID;
    }
    let thread = with(|runtime| {
        runtime.process.run.listens_outside = true;
        runtime.current
    });
    // A signal that is waited for is taken here and not by its action, even if it is not blocked.
    let (old, mut taken) = (blocked(), None);
    block_only(old | set);
    let result =
        until_done(call, timeout.flatten().map(time::after), Restart::Never, &mut |process| {
            taken = process.take(thread, set & !UNSTOPPABLE);
            taken.map(|info| info.signal as isize)
        });
    block_only(old);
    taken.map(|info| call.answer(1, info));
    result.unwrap_or(error(libc::EAGAIN))
}

/// Serves `signalfd4`. The descriptor is real, so what it is to read must be in the kernel's queue.
pub fn open_descriptor(call: &Call) -> isize {
    expect_signals();
    let result = open::to_outside(call);
    if let (0.., Some(&mut set)) = (result, call.pointee::<Set>(1)) {
        with(|runtime| {
            let (process, thread) = (&mut runtime.process, runtime.current);
            process.signals.read_by_descriptor |= set;
            for pending in std::mem::take(&mut process.threads[thread].pending) {
                process.post(pending.info, Some(thread));
            }
        });
    }
    result
}

/// Gets ready for signals to the process, at moments that an exhaustive search does not vary.
pub fn expect_signals() {
    isolation::isolate();
    with(|runtime| {
        runtime.process.signals.is_active = true;
        runtime.now.run.note_caveat(Caveat::Interruption);
    });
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
