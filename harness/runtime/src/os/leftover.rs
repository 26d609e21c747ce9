//! What a run would leave in the kernel after its descriptors are closed.
//!
//! Thousands of runs would pile these up until the machine has no ports or no memory left, so they
//! are released when the run ends. Only what the run itself has created is released.

use std::ffi::{CString, c_int, c_long};

use super::files::{File, FileId, Status};
use super::sockets::{self, RawAddress};
use crate::arch;

pub enum Leftover {
    /// The end at `from` of a TCP connection, which keeps its port for a minute if it closes first.
    TimeWait { from: RawAddress, to: RawAddress },
    /// A System V object, with the call that controls its kind.
    Object { control: c_long, id: usize },
    /// POSIX shared memory or a named semaphore, with its device and inode.
    SharedMemory { path: CString, file: FileId },
}

impl Leftover {
    /// Releases this, unless the program has done so. The run's descriptors must be closed.
    pub fn release(self) {
        match self {
            Self::TimeWait { from, to } => end_time_wait(from, to),
            Self::Object { control, id } => {
                // `IPC_RMID` is 0, wherever this call has its command. An id includes a sequence
                // number, so it does not name a later object.
                // SAFETY: this command takes no pointer.
                unsafe { arch::syscall(control, [id]) };
            }
            Self::SharedMemory { path, file } => {
                let status = Status::of(libc::AT_FDCWD, &path, libc::AT_SYMLINK_NOFOLLOW);
                if status.is_some_and(|status| status.id() == file) {
                    // SAFETY: the path is a C string.
                    unsafe { syscall!(SYS_unlinkat, libc::AT_FDCWD, path.as_ptr()) };
                }
            }
        }
    }
}

/// Linux lets a socket that is bound by number take the place of a connection in `TIME_WAIT`. With
/// TCP Fast Open, `connect` does that and then waits for data, so that not one packet is sent.
fn end_time_wait(mut from: RawAddress, mut to: RawAddress) {
    const OPTIONS: [(c_int, c_int); 3] = [
        (libc::SOL_SOCKET, libc::SO_REUSEADDR),
        (libc::IPPROTO_TCP, libc::TCP_FASTOPEN_CONNECT),
        (libc::IPPROTO_TCP, libc::TCP_FASTOPEN_NO_COOKIE),
    ];
    let kind = (libc::SOCK_STREAM | libc::SOCK_NONBLOCK) as usize;
    // SAFETY: each pointer outlives its call, and is passed with the size of what it points to.
    unsafe {
        let Some(socket) = File::adopt(syscall!(SYS_socket, from.family(), kind)) else {
            return;
        };
        let (number, size) = (socket.descriptor() as usize, size_of::<RawAddress>());
        if OPTIONS
            .iter()
            .all(|&(level, name)| sockets::set_option(socket.descriptor(), level, name, 1))
            && syscall!(SYS_bind, number, &raw mut from, size) == 0
        {
            syscall!(SYS_connect, number, &raw mut to, size);
        }
    }
}
