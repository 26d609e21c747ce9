//! Messages over the control socket. When the command goes away, so does this process.

use std::ffi::c_long;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::CONTROL;
use crate::sys;

/// The socket's descriptor, which is [`CONTROL`] unless a library's constructor has taken that.
static SOCKET: AtomicUsize = AtomicUsize::new(CONTROL);

/// Moves the socket out of the program's way, and leaves it an empty standard input.
pub fn open() {
    // SAFETY: the path is a C string, and nothing has used these descriptors yet.
    let empty = unsafe {
        sys::syscall(libc::SYS_prctl, [libc::PR_SET_PDEATHSIG as usize, libc::SIGKILL as usize]);
        let socket = sys::syscall(libc::SYS_fcntl, [0, libc::F_DUPFD_CLOEXEC as usize, CONTROL]);
        SOCKET.store(socket as usize, Relaxed);
        sys::syscall(libc::SYS_close, [0]);
        sys::syscall(libc::SYS_open, [c"/dev/null".as_ptr() as usize, libc::O_RDONLY as usize])
    };
    if empty != 0 {
        sys::die("cannot open /dev/null");
    }
}

/// Repeats `read` or `write` until all of `bytes` is moved.
fn transfer(call: c_long, mut bytes: &mut [u8]) {
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a slice that may be written.
        match unsafe {
            sys::syscall(call, [SOCKET.load(Relaxed), bytes.as_mut_ptr() as usize, bytes.len()])
        } {
            moved @ 1.. => bytes = &mut bytes[moved as usize..],
            result if result == sys::error(libc::EINTR) => {}
            _ => sys::exit(0),
        }
    }
}

pub fn receive<T: DeserializeOwned>() -> T {
    let mut length = [0; 4];
    transfer(libc::SYS_read, &mut length);
    let mut message = vec![0; u32::from_le_bytes(length) as usize];
    transfer(libc::SYS_read, &mut message);
    postcard::from_bytes(&message)
        .unwrap_or_else(|_| sys::die("cannot decode the command's message"))
}

pub fn send(message: &impl Serialize) {
    if super::debugger::is_present() {
        return;
    }
    let mut frame = racefuzz_core::wire::frame(message);
    transfer(libc::SYS_write, &mut frame);
}
