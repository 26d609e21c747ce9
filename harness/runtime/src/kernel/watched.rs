//! The files that waiting threads watch.
//!
//! A call that waits in the kernel keeps its files open, and goes on with them even if another thread
//! closes their descriptors or reuses the numbers. So a wait here watches duplicates.

use std::ffi::{c_int, c_short};

use libc::pollfd;
use racefuzz_core::engine::{ActorId, Nanos};

use super::Call;
use super::folders::File;
use super::waits::{Restart, until_done};
use crate::state::with;
use crate::sys;

/// Duplicates get numbers from here on, so that the program's own are mostly what they would be.
const FIRST_DUPLICATE: usize = 512;

/// The events that end a wait for data or for room, whether or not they were asked for.
pub const ALWAYS: c_short = libc::POLLERR | libc::POLLHUP | libc::POLLNVAL;

struct Entry {
    serial: u64,
    thread: ActorId,
    /// `events` holds every event that ends the wait.
    files: Vec<pollfd>,
    /// The program's own descriptor for each, with the duplicate if there is one.
    originals: Vec<(c_int, Option<File>)>,
}

/// What all threads watch.
#[derive(Default)]
pub struct Watched {
    entries: Vec<Entry>,
    serials: u64,
}

impl Watched {
    pub fn release_all(&mut self, thread: ActorId) {
        self.entries.retain(|entry| entry.thread != thread);
    }

    /// Has the calls of `thread` go on with the program's own descriptors. As on Linux, a call keeps no
    /// file open while a signal handler runs, which may never return to it.
    pub fn close_duplicates(&mut self, thread: ActorId) {
        for entry in self.entries.iter_mut().filter(|entry| entry.thread == thread) {
            for (file, (original, duplicate)) in entry.files.iter_mut().zip(&mut entry.originals) {
                (file.fd, *duplicate) = (*original, None);
            }
        }
    }

    fn files(&mut self, serial: u64) -> &mut [pollfd] {
        let entry = self.entries.iter_mut().find(|entry| entry.serial == serial);
        entry.map_or(&mut [], |entry| &mut entry.files)
    }
}

/// The files of one call, which stay open until this is dropped.
pub struct Watch(u64);

impl Watch {
    /// Watches each descriptor for its events.
    pub fn new(descriptors: impl IntoIterator<Item = (c_int, c_short)>) -> Self {
        let (mut files, mut originals) = (Vec::new(), Vec::new());
        for (descriptor, events) in descriptors.into_iter().filter(|&(it, _)| it >= 0) {
            let duplicate = duplicate(descriptor);
            let fd = duplicate.as_ref().map_or(descriptor, File::descriptor);
            files.push(pollfd { fd, events, revents: 0 });
            originals.push((descriptor, duplicate));
        }
        with(|runtime| {
            let (watched, thread) = (&mut runtime.process.run.watched, runtime.current);
            watched.serials += 1;
            watched.entries.push(Entry { serial: watched.serials, thread, files, originals });
            Self(watched.serials)
        })
    }

    /// The descriptor by which the call goes on with the file at `position`.
    pub fn descriptor(&self, position: usize) -> c_int {
        with(|runtime| {
            runtime.process.run.watched.files(self.0).get(position).map_or(-1, |it| it.fd)
        })
    }

    /// Waits until some file has one of its events, and gives 0, or else `EINTR`. None if `deadline`
    /// comes first.
    pub fn until_any(
        &self,
        call: &Call,
        deadline: Option<Nanos>,
        restart: Restart,
    ) -> Option<isize> {
        self.until(call, deadline, restart, |files| files.iter().any(is_ready))
    }

    /// The same until every file has.
    pub fn until_all(
        &self,
        call: &Call,
        deadline: Option<Nanos>,
        restart: Restart,
    ) -> Option<isize> {
        self.until(call, deadline, restart, |files| files.iter().all(is_ready))
    }

    fn until(
        &self,
        call: &Call,
        deadline: Option<Nanos>,
        restart: Restart,
        is_over: fn(&[pollfd]) -> bool,
    ) -> Option<isize> {
        until_done(call, deadline, restart, &mut |process| {
            let files = process.run.watched.files(self.0);
            let poll = call.other(libc::SYS_poll, [files.as_mut_ptr() as usize, files.len()]);
            (poll.perform_at_once() > 0 && is_over(files)).then_some(0)
        })
    }
}

/// None if the process has no descriptor to spare.
fn duplicate(descriptor: c_int) -> Option<File> {
    // SAFETY: this command takes no pointer, and gives a new descriptor.
    let from = |lowest| unsafe {
        File::adopt(sys::syscall(
            libc::SYS_fcntl,
            [descriptor as usize, libc::F_DUPFD_CLOEXEC as usize, lowest],
        ))
    };
    // The program may have lowered its limit.
    std::iter::successors(Some(FIRST_DUPLICATE), |&lowest| (lowest > 4).then_some(lowest / 2))
        .find_map(from)
}

fn is_ready(file: &pollfd) -> bool {
    file.revents & file.events != 0
}

impl Drop for Watch {
    fn drop(&mut self) {
        with(|runtime| runtime.process.run.watched.entries.retain(|entry| entry.serial != self.0));
    }
}
