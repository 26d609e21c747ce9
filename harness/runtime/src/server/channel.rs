//! Messages over the control socket. When the command goes away, so does this process.

use std::ffi::c_long;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::CONTROL;
use crate::sys;

/// Repeats `read` or `write` until all of `bytes` is moved.
fn transfer(call: c_long, mut bytes: &mut [u8]) {
    while !bytes.is_empty() {
        // SAFETY: the pointer and length are those of a slice that may be written.
        match unsafe { sys::syscall(call, [CONTROL, bytes.as_mut_ptr() as usize, bytes.len()]) } {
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
    let mut frame = racefuzz::wire::frame(message);
    transfer(libc::SYS_write, &mut frame);
}
