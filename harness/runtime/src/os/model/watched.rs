//! The files that waiting threads watch.
//!
//! A call that waits in the kernel keeps its files open, and goes on with them even if another
//! thread closes their descriptors or reuses the numbers. A modelled wait therefore watches
//! duplicates of the descriptors.

use std::ffi::{c_int, c_short};

use libc::pollfd;
use racefuzz_core::engine::ActorId;

use crate::os::files::File;

/// Duplicates get numbers from here on, so that the program's own are mostly what they would be.
const FIRST_DUPLICATE: usize = 512;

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
    /// Has `thread` watch each descriptor for its events. Gives the serial number of the new entry.
    pub fn add(&mut self, thread: ActorId, descriptors: &[(c_int, c_short)]) -> u64 {
        let (mut files, mut originals) = (Vec::new(), Vec::new());
        for &(descriptor, events) in descriptors.iter().filter(|(it, _)| *it >= 0) {
            let duplicate = duplicate(descriptor);
            let fd = duplicate.as_ref().map_or(descriptor, File::descriptor);
            files.push(pollfd { fd, events, revents: 0 });
            originals.push((descriptor, duplicate));
        }
        self.serials += 1;
        self.entries.push(Entry { serial: self.serials, thread, files, originals });
        self.serials
    }

    pub fn release(&mut self, serial: u64) {
        self.entries.retain(|entry| entry.serial != serial);
    }

    pub fn release_all(&mut self, thread: ActorId) {
        self.entries.retain(|entry| entry.thread != thread);
    }

    /// Has the calls of `thread` go on with the program's own descriptors. As on Linux, a call
    /// keeps no file open while a signal handler runs, which may never return to it.
    pub fn close_duplicates(&mut self, thread: ActorId) {
        for entry in self.entries.iter_mut().filter(|entry| entry.thread == thread) {
            for (file, (original, duplicate)) in entry.files.iter_mut().zip(&mut entry.originals) {
                (file.fd, *duplicate) = (*original, None);
            }
        }
    }

    pub fn files(&mut self, serial: u64) -> &mut [pollfd] {
        let entry = self.entries.iter_mut().find(|entry| entry.serial == serial);
        entry.map_or(&mut [], |entry| &mut entry.files)
    }
}

/// None if the process has no descriptor to spare.
fn duplicate(descriptor: c_int) -> Option<File> {
    // SAFETY: this command takes no pointer, and gives a new descriptor.
    let from = |lowest| unsafe {
        File::adopt(syscall!(SYS_fcntl, descriptor, libc::F_DUPFD_CLOEXEC, lowest))
    };
    // The program may have lowered its limit.
    std::iter::successors(Some(FIRST_DUPLICATE), |&lowest| (lowest > 4).then_some(lowest / 2))
        .find_map(from)
}
