//! The calls that send a signal. No signal reaches a process that the run has not started.

use std::ffi::c_int;

use libc::pid_t;
use racefuzz_core::engine::ActorId;
use racefuzz_core::scheduler::Caveat;

use super::call::Call;
use super::ids::{self, Target};
use super::signal_calls::expect_signals;
use crate::os::children;
use crate::os::signals::{Info, bit, is_valid};
use crate::os::sys::{self, error};
use crate::state::with;
use crate::step::delivery::end_if_fatal;

const NO_SUCH_PROCESS: isize = error(libc::ESRCH);

/// Serves any call that sends a signal.
pub fn send(call: &Call) -> isize {
    let [first, second] = [0, 1].map(|index| call.int(index));
    match call.number {
        libc::SYS_kill if first <= 0 => to_group(call, first.wrapping_neg(), second),
        libc::SYS_kill => to_process(call, first, second, None),
        libc::SYS_rt_sigqueueinfo => to_process(call, first, second, call.pointee(2).copied()),
        libc::SYS_tkill => to_thread(call, None, first, second, None),
        libc::SYS_tgkill => to_thread(call, Some(first), second, call.int(2), None),
        libc::SYS_rt_tgsigqueueinfo => {
            to_thread(call, Some(first), second, call.int(2), call.pointee(3).copied())
        }
        _ => match ids::behind_descriptor(call) {
            Some(id @ 1..) if call.int(3) == 0 => {
                to_process(call, id, second, call.pointee(2).copied())
            }
            Some(-1) => NO_SUCH_PROCESS,
            // Without a signal, the kernel says what is wrong with the descriptor or the flags.
            _ => match call.with(1, 0).with(2, 0).perform() {
                0 => call.refuse("sends a signal in a way whose target cannot be checked"),
                failure => failure,
            },
        },
    }
}

fn to_process(call: &Call, id: pid_t, signal: c_int, info: Option<Info>) -> isize {
    match Target::of(id) {
        _ if id <= 0 => NO_SUCH_PROCESS,
        Target::Thread(_) => to_itself(call, signal, None, info),
        _ => to_other(call, id, signal),
    }
}

fn to_thread(
    call: &Call,
    process: Option<pid_t>,
    id: pid_t,
    signal: c_int,
    info: Option<Info>,
) -> isize {
    let main = Target::Thread(with(|runtime| runtime.process.threads.main));
    match Target::of(id) {
        _ if id <= 0 || process.is_some_and(|id| id <= 0) => error(libc::EINVAL),
        Target::Thread(_) if process.is_some_and(|id| Target::of(id) != main) => NO_SUCH_PROCESS,
        Target::Thread(thread) => to_itself(call, signal, Some(thread), info),
        _ => to_other(call, id, signal),
    }
}

/// Signal 0 only asks whether the process exists.
fn to_other(call: &Call, id: pid_t, signal: c_int) -> isize {
    if is_valid(signal) { ids::act_on_descendant(call, id) } else { call.perform() }
}

/// Sends a signal to the members of `group` one by one, since racefuzz's worker is one too.
fn to_group(call: &Call, group: pid_t, signal: c_int) -> isize {
    if !is_valid(signal) {
        return call.perform();
    } else if group == 1 {
        ids::refuse_stranger(call, "every process that it may");
    }
    let group = ids::real_group(group);
    let members = children::descendants().into_iter().filter(|it| sys::group_of(it.id) == group);
    let sent = members.map(|member| call.with(0, member.id as usize).perform()).max();
    match sent {
        _ if group == ids::real_group(0) => to_itself(call, signal, None, None),
        Some(result) => result,
        None if ids::exists(group.wrapping_neg()) => {
            ids::refuse_stranger(call, "another process group")
        }
        None => NO_SUCH_PROCESS,
    }
}

fn to_itself(call: &Call, signal: c_int, thread: Option<ActorId>, info: Option<Info>) -> isize {
    if !is_valid(signal) {
        return if signal == 0 { 0 } else { error(libc::EINVAL) };
    }
    let (sender, is_open) = with(|runtime| {
        runtime.now.run.note_caveat(Caveat::Interruption);
        let threads = &runtime.process.threads;
        let is_open = |thread: ActorId| threads[thread].blocked & bit(signal) == 0;
        (threads.process_id, thread.map_or_else(|| threads.live().any(is_open), is_open))
    });
    if is_open {
        end_if_fatal(call.place, signal);
    }
    if thread.is_none() {
        expect_signals();
    }
    let code = if thread.is_some() { libc::SI_TKILL } else { libc::SI_USER };
    let mut info = info.unwrap_or_else(|| Info::from_process(signal, code, sender));
    info.signal = signal;
    with(|runtime| runtime.process.post(info, thread));
    0
}
