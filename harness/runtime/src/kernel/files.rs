//! Opening and locking files, and whether their descriptors block.

use std::ffi::c_int;

use super::file_times::Status;
use super::folders::File;
use super::waits::{Restart, unless, until_done};
use super::{Call, cpus, folders, paths};
use crate::state::with;
use crate::sys::{self, error};

/// Serves a call that opens a file by its path.
pub fn open(call: &Call) -> isize {
    let result = call.perform();
    let is_fifo = |status: Status| status.kind() == libc::S_IFIFO;
    if result >= 0 && Status::of(result as c_int, c"", 0).is_some_and(is_fifo) {
        let path = folders::path_of(result as c_int);
        with(|runtime| runtime.process.run.listens_outside |= !runtime.process.is_temporary(&path));
    }
    result
}

/// Serves a call that opens a file whose text is made up for the run. None for any other.
pub fn open_virtual(call: &Call) -> Option<isize> {
    let flags =
        paths::open_flags(call).filter(|flags| flags & libc::O_ACCMODE == libc::O_RDONLY)?;
    let text = cpus::file(call.string(paths::looked_up(call)?.index))?;
    let flags = if flags & libc::O_CLOEXEC != 0 { libc::MFD_CLOEXEC } else { 0 };
    let file =
        call.other(libc::SYS_memfd_create, [c"cpus".as_ptr() as usize, flags as usize]).perform();
    call.other(libc::SYS_pwrite64, [file as usize, text.as_ptr() as usize, text.len()]).perform();
    Some(file)
}

/// Serves a call that opens something which other processes can make ready.
pub fn open_to_outside(call: &Call) -> isize {
    let result = call.perform();
    with(|runtime| runtime.process.run.listens_outside |= result >= 0);
    result
}

/// Serves a call that waits for a lock on a file, given its form that does not wait.
pub fn lock(at_once: Call) -> isize {
    let busy = error(libc::EAGAIN);
    until_done(&at_once, None, Restart::IfAsked, &mut unless(at_once, busy)).unwrap_or(busy)
}

/// Whether the lock that `call` waits for is held through another descriptor of this process.
pub fn is_own_lock(call: &Call) -> bool {
    let kind = match (call.number, call.int(1)) {
        (libc::SYS_flock, _) => " FLOCK ",
        (_, libc::F_OFD_SETLK) => " OFDLCK ",
        // A process never waits for its own record locks.
        _ => return false,
    };
    let file = |descriptor| Status::of(descriptor, c"", 0).map(|status| status.id());
    let has_lock = |descriptor| File::about(descriptor).is_some_and(|it| it.text().contains(kind));
    let mut others = File::descriptors().into_iter().filter(|&other| other != call.int(0));
    others.any(|other| file(other) == file(call.int(0)) && has_lock(other))
}

fn control(descriptor: c_int, command: c_int, mode: isize) -> isize {
    // SAFETY: the commands for a descriptor's mode take no pointer.
    unsafe { sys::syscall(libc::SYS_fcntl, [descriptor as usize, command as usize, mode as usize]) }
}

/// Whether `descriptor` is open, and calls on it wait.
pub fn is_blocking(descriptor: c_int) -> bool {
    let mode = control(descriptor, libc::F_GETFL, 0);
    mode >= 0 && mode as c_int & libc::O_NONBLOCK == 0
}

/// Does `action` while calls on `descriptor` do not wait.
pub fn without_blocking<T>(descriptor: c_int, action: impl FnOnce() -> T) -> T {
    let mode = control(descriptor, libc::F_GETFL, 0);
    if mode < 0 || mode as c_int & libc::O_NONBLOCK != 0 {
        return action();
    }
    control(descriptor, libc::F_SETFL, mode | libc::O_NONBLOCK as isize);
    let result = action();
    control(descriptor, libc::F_SETFL, mode);
    result
}

/// Has calls on `descriptor` wait.
pub fn make_blocking(descriptor: c_int) {
    control(descriptor, libc::F_SETFL, 0);
}
