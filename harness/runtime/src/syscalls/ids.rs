//! Calls that name a process, a thread or a process group by its id.
//!
//! The ids that the program knows for itself are not the kernel's, so they are translated. And a
//! test is run thousands of times under schedules that its author never saw, with ids that the
//! kernel may have given to others meanwhile. So a call that would change or signal a process is
//! made only if that process is the run's own or descends from it.

use std::ffi::c_int;

use libc::pid_t;
use racefuzz_core::engine::ActorId;

use super::call::Call;
use super::proxies;
use crate::os::procfs;
use crate::os::proxy::IOPRIO_WHO_PROCESS;
use crate::os::sys::{self, error};
use crate::state::with;

/// The process or thread that an id names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// A thread of the run. The main thread's id is also the process's.
    Thread(ActorId),
    /// A process that the run has started, or a thread or a descendant of one.
    Descendant,
    /// Any other process or thread.
    Stranger,
    Nobody,
}

impl Target {
    /// What `id` names. To the running thread, 0 names that thread.
    pub fn of(id: pid_t) -> Self {
        let thread = with(|runtime| {
            let threads = &runtime.process.threads;
            if id == 0 { Some(runtime.current) } else { threads.with_either_id(id) }
        });
        match thread {
            Some(thread) => Self::Thread(thread),
            None if id < 0 || !exists(id) => Self::Nobody,
            None if is_descendant(id) => Self::Descendant,
            None => Self::Stranger,
        }
    }
}

/// Whether the process or thread `id` descends from the run's process, or from its worker, which
/// has the children that were started before the snapshot.
fn is_descendant(id: pid_t) -> bool {
    let ours = [sys::process_id(), with(|runtime| runtime.process.threads.process_id)];
    procfs::ancestors(id).any(|ancestor| ours.contains(&ancestor))
}

/// Whether there is a process or thread with this `id`, or a group if it is negative.
pub fn exists(id: pid_t) -> bool {
    // SAFETY: signal 0 is not sent.
    unsafe { syscall!(SYS_kill, id, 0) != error(libc::ESRCH) }
}

/// Ends the run, because `call` would act on `whom`.
pub fn refuse_stranger(call: &Call, whom: &str) -> ! {
    call.refuse(&format!("would act on {whom}, which the test has not started"))
}

/// Makes `call`, which acts on the process or thread `id`, if that descends from the run.
pub fn act_on_descendant(call: &Call, id: pid_t) -> isize {
    match Target::of(id) {
        Target::Descendant => call.perform(),
        Target::Stranger => refuse_stranger(call, "another process"),
        Target::Thread(_) | Target::Nobody => error(libc::ESRCH),
    }
}

/// The process that the `pidfd` of argument 0 refers to. The id is -1 once the process has been
/// reaped.
pub fn behind_descriptor(call: &Call) -> Option<pid_t> {
    procfs::field(format_args!("self/fdinfo/{}", call.int(0)), "Pid")
}

/// Whether a call only asks about its target, or changes it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Asks,
    Acts,
}

/// Whether a call is about one thread, or about its whole process.
#[derive(Clone, Copy)]
enum Scope {
    Thread,
    Process,
}

/// Serves a call with an id among its arguments, other than one that sends a signal. None for any
/// other call.
#[expect(non_upper_case_globals, reason = "the names are libc's")]
pub fn serve(call: &Call) -> Option<isize> {
    use Access::{Acts, Asks};
    use libc::*;
    let on_thread = |index, access| translate(call, index, Scope::Thread, access).perform();
    let on_process = |index, access| translate(call, index, Scope::Process, access).perform();
    Some(match call.number {
        SYS_sched_getparam
        | SYS_sched_getscheduler
        | SYS_sched_getattr
        | SYS_sched_rr_get_interval
        | SYS_get_robust_list => on_thread(0, Asks),
        SYS_sched_setparam | SYS_sched_setscheduler | SYS_sched_setattr => on_thread(0, Acts),
        SYS_getpriority if call.int(0) == PRIO_PROCESS as c_int => on_thread(1, Asks),
        SYS_ioprio_get if call.int(0) == IOPRIO_WHO_PROCESS => on_thread(1, Asks),
        SYS_setpriority => set_priority(call, call.int(0) - PRIO_PROCESS as c_int),
        SYS_ioprio_set => set_priority(call, call.int(0) - IOPRIO_WHO_PROCESS),
        SYS_getpgid | SYS_getsid => as_known(on_process(0, Asks)),
        SYS_setsid => as_known(call.perform()),
        SYS_setpgid => set_group(call),
        SYS_prlimit64 if call.args[2] == 0 => on_process(0, Asks),
        SYS_process_vm_readv | SYS_pidfd_open => on_process(0, Asks),
        SYS_prlimit64 | SYS_process_vm_writev | SYS_migrate_pages | SYS_move_pages => {
            on_process(0, Acts)
        }
        SYS_kcmp => {
            translate(&translate(call, 0, Scope::Process, Asks), 1, Scope::Process, Asks).perform()
        }
        SYS_ptrace if call.args[0] != PTRACE_TRACEME as usize => on_process(1, Acts),
        SYS_ptrace => call.refuse("asks to be traced by its parent, which is racefuzz"),
        SYS_perf_event_open => call.refuse("counts events in the processor, which do not repeat"),
        SYS_process_madvise | SYS_pidfd_getfd => match behind_descriptor(call).map(Target::of) {
            Some(Target::Stranger) => refuse_stranger(call, "another process"),
            _ => call.perform(),
        },
        SYS_capget | SYS_capset => capabilities(call),
        SYS_getsockopt if (call.int(1), call.int(2)) == (SOL_SOCKET, SO_PEERCRED) => peer(call),
        SYS_fcntl if call.int(1) == F_SETOWN => set_owner(call, call.int(2)),
        SYS_fcntl if call.int(1) == F_GETOWN => as_known(call.perform()),
        SYS_fcntl if call.int(1) == F_SETOWN_EX => {
            let &mut [kind, id] = call.pointee::<[c_int; 2]>(2)?;
            set_owner(call, if kind == F_OWNER_PGRP { id.wrapping_neg() } else { id })
        }
        SYS_ioctl if SET_OWNER.contains(&call.int(1)) => set_owner(call, *call.pointee(2)?),
        _ => return None,
    })
}

pub const F_SETOWN_EX: c_int = 15;
const F_OWNER_PGRP: c_int = 2;

/// `FIOSETOWN` and `SIOCSPGRP`.
pub const SET_OWNER: [c_int; 2] = [0x8901, 0x8902];

/// An id that no process has.
const NOBODY: pid_t = pid_t::MAX;

/// `call` with the kernel's id in place of the one at argument `index`.
fn translate(call: &Call, index: usize, scope: Scope, access: Access) -> Call {
    call.with(index, real_id(call, call.int(index), scope, access) as usize)
}

fn real_id(call: &Call, id: pid_t, scope: Scope, access: Access) -> pid_t {
    match (Target::of(id), scope) {
        (Target::Thread(_), Scope::Process) => sys::process_id(),
        (Target::Thread(thread), Scope::Thread) => {
            proxies::update();
            with(|runtime| runtime.process.threads.real_id(thread)).unwrap_or(NOBODY)
        }
        (Target::Stranger, _) if access == Access::Acts => refuse_stranger(call, "another process"),
        // The id may be given to a new process at any moment.
        (Target::Nobody, _) if id > 0 => NOBODY,
        _ => id,
    }
}

/// A `result` that is an id, as the program knows it.
fn as_known(result: isize) -> isize {
    let is_own = result == sys::process_id() as isize;
    if is_own { with(|runtime| runtime.process.threads.process_id) as isize } else { result }
}

/// The kernel's id for the process `group`, in which 0 stands for the run's own.
pub fn real_group(group: pid_t) -> pid_t {
    let is_own = group == 0 || group == with(|runtime| runtime.process.threads.process_id);
    if is_own { sys::group_of(0) } else { group }
}

/// Serves a call that sets the priority of a thread, a group or a user, if `which` is 0, 1 or 2.
fn set_priority(call: &Call, which: c_int) -> isize {
    match which {
        0 => translate(call, 1, Scope::Thread, Access::Acts).perform(),
        1 => call.refuse("changes the priority of a whole process group, which is not controlled"),
        2 => refuse_stranger(call, "all the processes of a user"),
        _ => error(libc::EINVAL),
    }
}

/// The kernel lets a process move only itself and its children.
fn set_group(call: &Call) -> isize {
    let group = if call.int(1) == 0 { 0 } else { real_group(call.int(1)) };
    if group > 0 && group != real_group(0) && Target::of(group) == Target::Stranger {
        refuse_stranger(call, "another process group");
    }
    translate(call, 0, Scope::Process, Access::Asks).with(1, group as usize).perform()
}

/// All fibers have the capabilities of the one real thread.
fn capabilities(call: &Call) -> isize {
    let Some([_, id]) = call.pointee::<[pid_t; 2]>(0) else { return call.perform() };
    let given = *id;
    *id = real_id(call, given, Scope::Process, Access::Asks);
    let result = call.perform();
    *id = given;
    result
}

/// Tells who is at the other end of a Unix socket.
fn peer(call: &Call) -> isize {
    let result = call.perform();
    let has_id = call.pointee::<u32>(4).is_some_and(|size| *size as usize >= size_of::<pid_t>());
    if let Some(id) = call.pointee::<pid_t>(3).filter(|_| result == 0 && has_id) {
        *id = as_known(*id as isize) as pid_t;
    }
    result
}

/// Has a descriptor send `SIGIO` to `owner`, which is a group if it is negative.
fn set_owner(call: &Call, owner: pid_t) -> isize {
    let real = match owner {
        0 => 0,
        1.. => real_id(call, owner, Scope::Process, Access::Acts),
        _ => call.refuse("has signals about I/O sent to a process group, which is not controlled"),
    };
    call.other(libc::SYS_fcntl, [call.args[0], libc::F_SETOWN as usize, real as usize]).perform()
}
