//! Waiting for System V semaphores and messages, and for POSIX message queues.

use std::ffi::c_int;

use racefuzz_core::engine::Nanos;

use super::call::Call;
use super::time;
use super::waits::{Restart, unless, until_done};
use crate::os::clock;
use crate::os::sys::{error, pointer};
use crate::state::with;

/// Serves a call, given its form that does not wait and answers `not_yet`. That is also the answer
/// once `deadline` has passed.
pub fn wait(at_once: Call, not_yet: c_int, deadline: Option<Nanos>) -> isize {
    let is_posix = matches!(at_once.number, libc::SYS_mq_timedsend | libc::SYS_mq_timedreceive);
    let restart = if is_posix { Restart::IfAsked } else { Restart::Never };
    // Any process may use these objects.
    with(|runtime| runtime.process.run.listens_outside = true);
    until_done(&at_once, deadline, restart, &mut unless(at_once, error(not_yet)))
        .unwrap_or(error(not_yet))
}

/// Serves `semop` and `semtimedop`.
pub fn change_semaphores(call: &Call) -> isize {
    let timeout = call.pointee(3).filter(|_| call.number == libc::SYS_semtimedop);
    let operations = call.slice::<libc::sembuf>(1, call.args[2] as u32 as usize);
    let deadline = match timeout.map(|timeout| clock::checked(timeout)) {
        Some(None) => return error(libc::EINVAL),
        _ if operations.iter().any(|it| c_int::from(it.sem_flg) & libc::IPC_NOWAIT != 0) => Some(0),
        timeout => timeout.flatten().map(time::after),
    };
    let mut at_once = clock::spec(0);
    wait(
        Call { number: libc::SYS_semtimedop, ..call.with(3, pointer(&mut at_once)) },
        libc::EAGAIN,
        deadline,
    )
}

/// Serves `mq_timedsend` and `mq_timedreceive`.
pub fn use_queue(call: &Call) -> isize {
    let deadline = match call.pointee(4) {
        Some(date) if clock::checked(date).is_none() => return error(libc::EINVAL),
        date => date.map(|date| time::at(libc::CLOCK_REALTIME, date)),
    };
    let mut long_ago = clock::spec(0);
    wait(call.with(4, pointer(&mut long_ago)), libc::ETIMEDOUT, deadline)
}
