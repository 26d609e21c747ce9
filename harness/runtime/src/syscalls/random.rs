//! Random bytes, which follow from the run's seed.

use std::ffi::c_uint;

use racefuzz_core::run::Unsearched;
use racefuzz_core::symbols::{Marker, Statement};

use super::call::Call;
use crate::os::files::Status;
use crate::os::sys::error;
use crate::state::{Runtime, with};

/// The most that one call moves, which is Linux's `MAX_RW_COUNT`.
const MOST: usize = 0x7fff_f000;

/// Serves `getrandom`.
pub fn get(call: &Call) -> isize {
    const CONTRADICTORY: c_uint = libc::GRND_RANDOM | libc::GRND_INSECURE;
    let flags = call.args[2] as c_uint;
    if flags & !(CONTRADICTORY | libc::GRND_NONBLOCK) != 0 || flags & CONTRADICTORY == CONTRADICTORY
    {
        return error(libc::EINVAL);
    }
    fill(call, 0, call.args[1])
}

/// Serves a call that reads, if it reads `/dev/random` or `/dev/urandom`.
pub fn read(call: &Call) -> Option<isize> {
    let status = Status::of_open(call.int(0)).filter(|status| status.kind() == libc::S_IFCHR)?;
    if !matches!((status.0.stx_rdev_major, status.0.stx_rdev_minor), (1, 8 | 9)) {
        return None;
    }
    if matches!(call.number, libc::SYS_read | libc::SYS_pread64) {
        return Some(fill(call, 1, call.args[2]));
    }
    let fill = |part: &libc::iovec| fill(&call.with(1, part.iov_base as usize), 1, part.iov_len);
    Some(call.slice(1, call.args[2]).iter().map(|part| fill(part).max(0)).sum())
}

/// Answers a request for `count` bytes at argument `index`.
fn fill(call: &Call, index: usize, count: usize) -> isize {
    let buffer = call.slice::<u8>(index, count.min(MOST));
    if buffer.is_empty() && count > 0 {
        return error(libc::EFAULT);
    }
    // The program's memory must not be touched while the runtime is borrowed.
    let mut drawn = [0; 256];
    for part in buffer.chunks_mut(drawn.len()) {
        with(|runtime| runtime.read_random(call.place.statement, &mut drawn[..part.len()]));
        part.copy_from_slice(&drawn[..part.len()]);
    }
    buffer.len() as isize
}

impl Runtime {
    /// Gives random bytes to the running thread, which has asked for them `at` this statement.
    fn read_random(&mut self, at: Statement, bytes: &mut [u8]) {
        if self.sites.marker_of(at.site) == Some(Marker::HashKeys) {
            return self.now.run.read_hash_keys(bytes);
        }
        self.now.run.note_unsearched(Unsearched::Random, at);
        self.now.run.read_random(bytes);
    }
}
