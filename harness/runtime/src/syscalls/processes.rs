//! The calls that start a process, and wait for one.

use std::ffi::c_int;

use super::call::Call;
use super::isolation;
use super::waits::{Restart, unless, until_done};
use crate::arch::legacy;
use crate::mode::Mode;
use crate::os::children::Children;
use crate::os::signals;
use crate::os::sys::pointer;
use crate::state::with;

/// The flags of a call that starts a process, and whether the call gives the process a stack.
fn clone_request(call: &Call) -> (c_int, bool) {
    match call.number {
        libc::SYS_clone => (call.int(0), call.args[1] != 0),
        libc::SYS_clone3 => {
            let request = call.pointee::<libc::clone_args>(0);
            request.map_or((0, false), |request| (request.flags as c_int, request.stack != 0))
        }
        legacy::SYS_vfork => (libc::CLONE_VM, false),
        _ => (0, false),
    }
}

/// Whether `call` starts a process that cannot come back through this library's frames, because it
/// shares them or has a stack of its own.
pub fn starts_elsewhere(call: &Call) -> bool {
    let (flags, has_stack) = clone_request(call);
    flags & libc::CLONE_VM != 0 || has_stack
}

/// Serves a call that starts a process, for which [`starts_elsewhere`] is expected to be false.
pub fn fork(call: &Call) -> isize {
    prepare_for(call);
    if starts_elsewhere(call) {
        call.refuse("starts a process in its own memory by `syscall`, which is not controlled");
    }
    let result = call.perform();
    if result == 0 {
        signals::set_mask(with(|runtime| runtime.thread().blocked));
        leave_to_child();
    }
    result
}

/// Gives up control, in a child that the program has forked.
pub extern "C" fn leave_to_child() {
    Mode::Outside.enter();
    with(|runtime| {
        runtime.is_forked = true;
        runtime.fence_traps.arm(false);
        runtime.process.leave_to_child();
    });
}

/// Gets ready for a call that starts a process.
pub fn prepare_for(call: &Call) {
    if clone_request(call).0 & libc::CLONE_THREAD != 0 {
        call.stop("starts a thread other than by `pthread_create`, which is not controlled".into());
    }
    isolation::isolate();
    call.touch();
    with(|runtime| {
        let process = &mut runtime.process;
        process.side_effects = true;
        process.run.file_times.begin();
        if process.run.children == Children::None {
            process.run.children = Children::Calm;
        }
    });
}

/// Serves an `exec` that no `fork` has come before. If it is bound to fail, as in a search of
/// `PATH`, it is made and fails.
pub fn replace_program(call: &Call) -> isize {
    let may_run = call
        .other(libc::SYS_faccessat, [libc::AT_FDCWD as usize, call.args[0], libc::X_OK as usize]);
    if call.number == libc::SYS_execve && may_run.perform_at_once() != 0 {
        return call.perform();
    }
    call.refuse("replaces the program by `exec`, which is not controlled")
}

/// Serves `wait4`, given its form that does not wait.
pub fn wait(at_once: Call) -> isize {
    until_done(&at_once, None, Restart::IfAsked, &mut unless(at_once, 0)).unwrap_or(0)
}

/// Serves `waitid`, given its form that does not wait. That form answers 0 whether or not a child
/// has ended.
pub fn wait_for_info(at_once: Call) -> isize {
    // SAFETY: it is plain data.
    let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
    let result = until_done(&at_once, None, Restart::IfAsked, &mut |_| {
        let result = at_once.with(2, pointer(&mut info)).perform_at_once();
        // SAFETY: the kernel has set the field, to 0 if no child has ended.
        (result != 0 || unsafe { info.si_pid() } != 0).then_some(result)
    });
    if result == Some(0) {
        at_once.answer(2, info);
    }
    result.unwrap_or(0)
}
