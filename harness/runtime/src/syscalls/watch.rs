//! Waiting for events on files, which stay [open](crate::os::model::watched) meanwhile.

use std::convert::identity;
use std::ffi::{c_int, c_short};

use racefuzz_core::engine::Nanos;

use super::call::Call;
use super::waits::{Restart, until_done};
use crate::os::clock;
use crate::state::with;

/// The events that end a wait for data or for room, whether or not they were asked for.
pub const ALWAYS: c_short = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;

/// Which of its files a call needs.
#[derive(Clone, Copy)]
pub enum Ready {
    Any,
    All,
}

/// The files of one call, which stay open until this is dropped.
pub struct Watch(u64);

impl Watch {
    /// Watches each descriptor for its events.
    pub fn new(descriptors: impl IntoIterator<Item = (c_int, c_short)>) -> Self {
        // Collected first, since the iterator may read the program's memory.
        let descriptors = Vec::from_iter(descriptors);
        Self(with(|runtime| runtime.process.run.watched.add(runtime.current, &descriptors)))
    }

    /// The descriptor by which the call goes on with the file at `position`.
    pub fn descriptor(&self, position: usize) -> c_int {
        with(|runtime| {
            runtime.process.run.watched.files(self.0).get(position).map_or(-1, |it| it.fd)
        })
    }

    /// Waits until the `wanted` files have one of their events, and gives 0, or else `EINTR`. None
    /// if `deadline` comes first.
    pub fn until(
        &self,
        wanted: Ready,
        call: &Call,
        deadline: Option<Nanos>,
        restart: Restart,
    ) -> Option<isize> {
        until_done(call, deadline, restart, &mut |process| {
            let files = process.run.watched.files(self.0);
            let mut at_once = clock::spec(0);
            // SAFETY: the pointers outlive the call, and the length is that of `files`.
            let ready =
                unsafe { syscall!(SYS_ppoll, files.as_mut_ptr(), files.len(), &raw mut at_once) };
            let mut are_ready = files.iter().map(|file| file.revents & file.events != 0);
            let is_over = match wanted {
                Ready::Any => are_ready.any(identity),
                Ready::All => are_ready.all(identity),
            };
            (ready > 0 && is_over).then_some(0)
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        with(|runtime| runtime.process.run.watched.release(self.0));
    }
}
