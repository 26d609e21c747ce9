//! Futexes and yields.

use racefuzz_core::engine::{Nanos, Op, OpKind, Reason};
use racefuzz_core::symbols::Role;

use super::call::Call;
use super::time;
use crate::os::clock;
use crate::os::model::futex::ANY_BIT;
use crate::os::sys::error;
use crate::state::with;
use crate::step::delivery::{Wake, catch_up, interruptibly, take_signals};
use crate::step::{block, step};

/// How often a thread looks at a word that another process may change.
const RECHECK: Nanos = 1_000_000;

/// Whether the running thread is in code that is known to use futexes correctly. The call then
/// belongs to the step of the atomic access before it.
fn follows_known_access() -> bool {
    with(|runtime| {
        !matches!(runtime.fiber().role, Role::Ordinary | Role::RefCount | Role::Artefact)
    })
}

/// Whether the word of `call` may be shared with a process that the run has started.
#[inline(always)]
fn reaches_children(call: &Call) -> bool {
    call.int(1) & libc::FUTEX_PRIVATE_FLAG == 0 && with(|it| it.process.run.children.are_alive())
}

#[inline(always)]
pub fn serve(call: &Call) -> isize {
    let (kind, set) = match call.int(1) & libc::FUTEX_CMD_MASK {
        libc::FUTEX_WAIT => (OpKind::Wait, ANY_BIT),
        libc::FUTEX_WAKE => (OpKind::Wake, ANY_BIT),
        libc::FUTEX_WAIT_BITSET => (OpKind::Wait, call.args[5] as u32),
        libc::FUTEX_WAKE_BITSET => (OpKind::Wake, call.args[5] as u32),
        command => call.refuse(&format!("uses futex operation {command}, which is not controlled")),
    };
    if set == 0 || !call.args[0].is_multiple_of(align_of::<u32>()) {
        return error(libc::EINVAL);
    }
    let op = call.place.op(kind, call.args[0], size_of::<u32>());
    if !follows_known_access() {
        step(call.place, op);
    }
    with(|runtime| {
        if runtime.records_atomics {
            runtime.now.run.note_futex_call(runtime.actor, op);
        }
    });
    if kind == OpKind::Wake { wake(call, set) } else { await_wake(call, op, set) }
}

#[inline(always)]
fn wake(call: &Call, set: u32) -> isize {
    let (word, count, at) = (call.args[0], call.int(2).max(1) as usize, call.place.statement);
    let woken = with(|runtime| {
        let (run, thread) = (&mut runtime.now.run, runtime.actor);
        let mut woken = run.notify(thread, Reason::Word(word as u64), count, at);
        for queue in runtime.process.bit_sets.matching(word, set) {
            woken += run.notify(thread, queue, count - woken, at);
        }
        woken
    });
    let has_more = woken < count && reaches_children(call);
    woken as isize + if has_more { wake_children(&call.with(2, count - woken)) } else { 0 }
}

/// Wakes waiters in child processes. Those are at rest before and after, so that the run repeats.
#[cold]
fn wake_children(call: &Call) -> isize {
    catch_up();
    let woken = call.perform().max(0);
    catch_up();
    woken
}

#[inline(always)]
fn await_wake(call: &Call, op: Op, set: u32) -> isize {
    let deadline = match call.pointee(3).map(|timeout| (clock::checked(timeout), timeout)) {
        None => None,
        Some((None, _)) => return error(libc::EINVAL),
        Some((Some(duration), _)) if call.int(1) & libc::FUTEX_CMD_MASK == libc::FUTEX_WAIT => {
            Some(time::after(duration))
        }
        Some((_, moment)) if call.int(1) & libc::FUTEX_CLOCK_REALTIME != 0 => {
            Some(time::at(libc::CLOCK_REALTIME, moment))
        }
        Some((_, moment)) => Some(time::at(libc::CLOCK_MONOTONIC, moment)),
    };
    let Some(&mut value) = call.pointee::<u32>(0) else { return error(libc::EFAULT) };
    if value != call.args[2] as u32 {
        with(|runtime| runtime.now.run.note_comparison(op.address));
        return error(libc::EAGAIN);
    }
    let queue = match set {
        ANY_BIT => Reason::Word(op.address),
        _ => with(|runtime| runtime.process.bit_sets.join(call.args[0], set)),
    };
    let request = with(|runtime| {
        runtime.fiber().request.filter(|_| runtime.fiber().role == Role::InsideLock)
    });
    let shown = request.map_or(op, |(request, _)| request);
    let wake = match reaches_children(call) {
        true => await_other_process(call, shown, queue, deadline),
        false => interruptibly(
            call.place,
            deadline,
            #[inline(always)]
            |alarm| block(call.place, shown, queue, alarm),
        ),
    };
    if !follows_known_access() {
        // libc may go on to take a lock of its own, unseen.
        with(|runtime| runtime.record_quietly(call.op(OpKind::External)));
    }
    match wake {
        // The thread may have been woken as well, so a wait that is to restart returns as a
        // spurious wake-up.
        Wake::Woken => 0,
        Wake::Interrupted { restarts: true } if deadline.is_none() => 0,
        Wake::Interrupted { .. } => error(libc::EINTR),
        Wake::TimedOut => {
            if let Some((request, true)) = request {
                // A writer that has claimed the lock, and gives up waiting for its readers.
                with(|runtime| runtime.now.run.engine.release(runtime.actor, request.address));
            }
            error(libc::ETIMEDOUT)
        }
    }
}

/// Another process's wake-up goes to the kernel, so the thread looks for a change of the word.
#[cold]
fn await_other_process(call: &Call, shown: Op, queue: Reason, deadline: Option<Nanos>) -> Wake {
    loop {
        let goes_on = with(|runtime| runtime.process.run.children.are_alive());
        if call.pointee::<u32>(0).is_some_and(|word| *word != call.args[2] as u32) {
            return Wake::Woken;
        }
        let recheck = Some(time::after(RECHECK)).filter(|_| goes_on);
        let next = deadline.into_iter().chain(recheck).min();
        match interruptibly(call.place, next, |alarm| block(call.place, shown, queue, alarm)) {
            Wake::TimedOut if next != deadline => {}
            wake => return wake,
        }
    }
}

pub fn yield_now(call: &Call) -> isize {
    // A recognised lock yields a few times and then parks. It may as well park at once.
    let in_lock = with(|runtime| {
        runtime.fiber().role == Role::InsideLock && runtime.fiber().request.is_some()
    });
    if !in_lock {
        step(call.place, call.op(OpKind::Yield));
        take_signals(call.place);
    }
    0
}
