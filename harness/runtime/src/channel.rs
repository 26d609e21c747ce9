//! Messages to and from the command.

use racefuzz_core::wire::Reply;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::debugger;
use crate::os::{control, sys};

pub fn receive<T: DeserializeOwned>() -> T {
    let mut length = [0; 4];
    control::read(&mut length);
    let mut message = vec![0; u32::from_le_bytes(length) as usize];
    control::read(&mut message);
    postcard::from_bytes(&message)
        .unwrap_or_else(|_| sys::die("cannot decode the command's message"))
}

pub fn send(message: &impl Serialize) {
    if !debugger::is_present() {
        control::write(racefuzz_core::wire::frame(message));
    }
}

/// Tells the command that the program cannot be run, and why.
pub fn refuse(reason: String) -> ! {
    send(&Reply::Refused(reason));
    sys::exit(0)
}
