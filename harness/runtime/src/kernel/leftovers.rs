//! What a run would leave in the kernel after its descriptors are closed.
//!
//! Thousands of runs would pile these up until the machine has no ports or no memory left, so they
//! are released when the run ends. Only what the run has created itself is.

use std::ffi::{CString, c_int, c_long};

use super::call::pointer;
use super::file_times::Status;
use super::folders::File;
use super::paths::PathArgument;
use super::{Call, network};
use crate::state::with;
use crate::sys::{self, error};

pub enum Leftover {
    /// The end at `from` of a TCP connection, which keeps its port for a minute if it closes first.
    TimeWait { from: network::Name, to: network::Name },
    /// A System V object, with the call that controls its kind.
    Object { control: c_long, id: usize },
    /// POSIX shared memory or a named semaphore, with its device and inode.
    SharedMemory { path: CString, file: (libc::dev_t, u64) },
}

pub fn note(leftover: Leftover) {
    with(|runtime| runtime.process.run.leftovers.push(leftover));
}

/// Notes that `call` has created a file.
pub fn note_file(call: &Call, argument: PathArgument, file: (libc::dev_t, u64)) {
    if call.string(argument.index).starts_with(b"/dev/shm/") {
        note(Leftover::SharedMemory { path: call.c_string(argument.index).into(), file });
    }
}

/// Serves `shmget`, `semget` or `msgget`, given the call that controls such objects.
pub fn get_object(call: &Call, control: c_long) -> isize {
    let is_new = call.int(0) == libc::IPC_PRIVATE
        || call.other(call.number, [call.args[0]]).perform() == error(libc::ENOENT);
    let result = call.perform();
    if is_new && let Ok(id) = usize::try_from(result) {
        note(Leftover::Object { control, id });
    }
    result
}

impl Leftover {
    /// Releases it, unless the program has. The run's descriptors must be closed.
    pub fn release(self) {
        match self {
            Self::TimeWait { from, to } => end_time_wait(from, to),
            Self::Object { control, id } => {
                // `IPC_RMID` is 0, wherever this call has its command. An id includes a sequence
                // number, so it does not name a later object.
                // SAFETY: this command takes no pointer.
                unsafe { sys::syscall(control, [id]) };
            }
            Self::SharedMemory { path, file } => {
                let status = Status::of(libc::AT_FDCWD, &path, libc::AT_SYMLINK_NOFOLLOW);
                if status.is_some_and(|status| status.id() == file) {
                    // SAFETY: the path is a C string.
                    unsafe { sys::syscall(libc::SYS_unlink, [path.as_ptr() as usize]) };
                }
            }
        }
    }
}

/// Linux lets a socket that is bound by number take the place of a connection in `TIME_WAIT`. With
/// TCP Fast Open, `connect` does that and then waits for data, so that not one packet is sent.
fn end_time_wait(mut from: network::Name, mut to: network::Name) {
    const OPTIONS: [(c_int, c_int); 3] = [
        (libc::SOL_SOCKET, libc::SO_REUSEADDR),
        (libc::IPPROTO_TCP, libc::TCP_FASTOPEN_CONNECT),
        (libc::IPPROTO_TCP, libc::TCP_FASTOPEN_NO_COOKIE),
    ];
    let kind = (libc::SOCK_STREAM | libc::SOCK_NONBLOCK) as usize;
    // SAFETY: each pointer outlives its call, and is passed with the size of what it points to.
    unsafe {
        let Some(socket) =
            File::adopt(sys::syscall(libc::SYS_socket, [from.family() as usize, kind]))
        else {
            return;
        };
        let (number, size) = (socket.descriptor() as usize, size_of::<network::Name>());
        if OPTIONS
            .iter()
            .all(|&(level, name)| network::set_option(socket.descriptor(), level, name, 1))
            && sys::syscall(libc::SYS_bind, [number, pointer(&mut from), size]) == 0
        {
            sys::syscall(libc::SYS_connect, [number, pointer(&mut to), size]);
        }
    }
}
