//! The socket to the command. When the command goes away, so does this process.

use std::ffi::c_long;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::sys;
use crate::arch;

/// The control socket's descriptor, in a process that is reset between runs.
pub const CONTROL: usize = 3;

/// The socket's descriptor, which is [`CONTROL`] unless a library's constructor has taken that.
static SOCKET: AtomicUsize = AtomicUsize::new(CONTROL);

/// Moves the socket out of the program's way, and leaves it an empty standard input.
pub fn open() {
    sys::end_with_parent();
    // SAFETY: the path is a C string, and nothing has used these descriptors yet.
    let empty = unsafe {
        let socket = syscall!(SYS_fcntl, 0, libc::F_DUPFD_CLOEXEC, CONTROL);
        SOCKET.store(socket as usize, Relaxed);
        syscall!(SYS_close, 0);
        syscall!(SYS_openat, libc::AT_FDCWD, c"/dev/null".as_ptr(), libc::O_RDONLY)
    };
    if empty != 0 {
        sys::die("cannot open /dev/null");
    }
}

/// Fills `bytes` from the socket.
pub fn read(bytes: &mut [u8]) {
    transfer(libc::SYS_read, bytes);
}

/// Sends all of `bytes`.
pub fn write(mut bytes: Vec<u8>) {
    transfer(libc::SYS_write, &mut bytes);
}

/// Repeats `read` or `write` until all of `bytes` is moved.
fn transfer(call: c_long, mut bytes: &mut [u8]) {
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a slice that may be written.
        match unsafe {
            arch::syscall(call, [SOCKET.load(Relaxed), bytes.as_mut_ptr() as usize, bytes.len()])
        } {
            moved @ 1.. => bytes = &mut bytes[moved as usize..],
            result if result == sys::error(libc::EINTR) => {}
            _ => sys::exit(0),
        }
    }
}
