//! The limits on what one run may take of the kernel. The command watches the rest from outside.
//!
//! A run that passes a limit is refused by name. An error from the call would look like a bug in
//! the test.

use std::ffi::c_int;

use super::call::Call;
use crate::os::files::Status;
use crate::os::sys::{self, error, pointer};
use crate::state::with;

const BLOCKS_PER_MIB: u64 = 2048;

fn refuse_descriptors(call: &Call) -> ! {
    let most = with(|runtime| runtime.process.limits.descriptors);
    call.stop(format!(
        "needs more than {most} descriptors; `--max-descriptors` allows more, up to `ulimit -Hn`"
    ))
}

/// Refuses a call that would raise the limit on descriptors.
pub fn check_request(call: &Call) {
    let (resource, index) = match call.number {
        libc::SYS_setrlimit => (call.int(0), 1),
        libc::SYS_prlimit64 => (call.int(1), 2),
        _ => return,
    };
    let most = with(|runtime| runtime.process.limits.descriptors).into();
    if resource == libc::RLIMIT_NOFILE as c_int
        && call.pointee::<libc::rlimit>(index).is_some_and(|limit| limit.rlim_max > most)
    {
        refuse_descriptors(call);
    }
}

/// Counts what `call` has taken, given its `result`.
pub fn check_result(call: &Call, result: isize) {
    let limits = with(|runtime| runtime.process.limits);
    // A test that has lowered the limit expects the error.
    if result == error(libc::EMFILE)
        && sys::descriptor_limit().rlim_cur == u64::from(limits.descriptors)
    {
        refuse_descriptors(call);
    }
    let opened = match call.number {
        libc::SYS_socket | libc::SYS_accept | libc::SYS_accept4 if result >= 0 => 1,
        libc::SYS_socketpair if result >= 0 => 2,
        _ => return,
    };
    let sockets = with(|runtime| {
        runtime.process.run.usage.sockets += opened;
        runtime.process.run.usage.sockets
    });
    if sockets > limits.sockets {
        let most = limits.sockets;
        call.stop(format!(
            "opens more than {most} sockets in one run; `--max-sockets` allows more"
        ));
    }
}

/// Notes a call about mappings. What is written through a mapping stays in the file after `munmap`,
/// and is then no longer the process's own memory.
pub fn check_mapping(call: &Call) {
    if call.number == libc::SYS_mmap && call.int(3) & libc::MAP_SHARED != 0 && call.int(4) >= 0 {
        call.touch();
        with(|runtime| runtime.process.run.usage.mapped.insert(call.int(4)));
    } else if call.number == libc::SYS_munmap {
        for descriptor in with(|runtime| runtime.process.run.usage.mapped.clone()) {
            Status::of_open(descriptor)
                .iter()
                .for_each(|it| note_size(it, Some((call, descriptor))));
        }
    }
}

/// Notes the size of a file. If a call has `written` to it through a descriptor, and the file is
/// kept in memory, its growth counts against the limit on memory.
pub fn note_size(status: &Status, written: Option<(&Call, c_int)>) {
    let blocks = status.0.stx_blocks;
    let before = with(|runtime| runtime.process.run.usage.blocks.insert(status.id(), blocks));
    let growth = blocks.saturating_sub(before.unwrap_or(blocks));
    let Some((call, descriptor)) = written.filter(|_| growth > 0) else { return };
    // SAFETY: it is plain data.
    let mut system: libc::statfs = unsafe { std::mem::zeroed() };
    call.other(libc::SYS_fstatfs, [descriptor as usize, pointer(&mut system)]).perform_at_once();
    if system.f_type != libc::TMPFS_MAGIC {
        return;
    }
    let (total, most) = with(|runtime| {
        runtime.process.run.usage.blocks_in_memory += growth;
        (runtime.process.run.usage.blocks_in_memory, runtime.process.limits.memory)
    });
    if total / BLOCKS_PER_MIB >= most {
        call.stop(format!("writes over {most} MiB to files in memory; `--max-memory` allows more"));
    }
}
