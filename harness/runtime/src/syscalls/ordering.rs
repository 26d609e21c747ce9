//! What a system call means for data races: which memory it touches, and whether it can order threads.

#![expect(non_upper_case_globals, reason = "the names are libc's")]

use libc::*;
use racefuzz_core::engine::{Op, OpKind};
use racefuzz_core::trace::{Effect, Event};

use super::call::Call;
use crate::arch::legacy;
use crate::hot::HOT;
use crate::os::files::{Status, is_read_only};
use crate::state::with;
use crate::step::check_op_live;

/// Makes `call` by `perform`, and records it with the accesses to its buffers.
pub fn record(call: &Call, perform: impl FnOnce() -> isize) -> isize {
    buffers(call, usize::MAX).for_each(check_op_live);
    if !with(|runtime| runtime.records_atomics) {
        return perform();
    }
    let event = Event {
        effect: effect(call),
        ..Event::new(with(|it| it.actor), call.op(OpKind::External))
    };
    // What a call sends must be read before another thread can learn of it, and what it receives is
    // written only after it has learned what the sender knew.
    record_accesses(buffers(call, usize::MAX).filter(|op| op.kind == OpKind::Read));
    with(|runtime| runtime.now.run.record(event));
    let result = perform();
    let again = || with(|runtime| runtime.now.run.record(Event { quiet: true, ..event }));
    again();
    if record_accesses(buffers(call, result.max(0) as usize).filter(|op| op.kind == OpKind::Write))
    {
        again();
    }
    result
}

/// True if there were any.
fn record_accesses(accesses: impl Iterator<Item = Op>) -> bool {
    let record = |op: Op| {
        with(|runtime| {
            runtime.note_sharing(op.address as usize);
            runtime.now.run.record(Event::new(runtime.actor, op));
        });
    };
    HOT.is_recording() && accesses.map(record).count() > 0
}

/// The accesses by which `call` moves its first `length` bytes.
fn buffers(call: &Call, mut length: usize) -> impl Iterator<Item = Op> {
    let kind = match call.number {
        SYS_read | SYS_readv | SYS_pread64 | SYS_preadv | SYS_recvfrom | SYS_recvmsg => {
            Some(OpKind::Write)
        }
        SYS_write | SYS_writev | SYS_pwrite64 | SYS_pwritev | SYS_sendto | SYS_sendmsg => {
            Some(OpKind::Read)
        }
        _ => None,
    };
    let parts =
        kind.into_iter().flat_map(|kind| call.buffers().map(move |(bytes, _)| (kind, bytes)));
    parts.filter_map(move |(kind, bytes)| {
        let size = bytes.len().min(length);
        length -= size;
        (size > 0).then(|| call.place.op(kind, bytes.as_ptr() as usize, size))
    })
}

/// Whether `call` may change something that another thread could see. If not, it may learn what others
/// have done, but tells them nothing.
fn effect(call: &Call) -> Effect {
    let is_plain_input = || {
        let kind = Status::of_open(call.int(0)).map(|status| status.kind());
        matches!(kind, Some(S_IFREG | S_IFDIR | S_IFCHR)) && is_read_only(call.int(0))
    };
    let only_looks = match call.number {
        SYS_fstat | SYS_newfstatat | SYS_statx | SYS_statfs | SYS_fstatfs | SYS_faccessat
        | SYS_faccessat2 | SYS_readlinkat | SYS_getdents64 | SYS_getcwd | SYS_getuid
        | SYS_geteuid | SYS_getgid | SYS_getegid | SYS_getrlimit | SYS_getrusage | SYS_uname
        | SYS_sysinfo | SYS_clock_getres | SYS_times | SYS_getsockname | SYS_getpeername => true,
        legacy::SYS_poll | legacy::SYS_select | SYS_ppoll | SYS_pselect6 => true,
        SYS_openat => call.int(2) & (O_ACCMODE | O_CREAT | O_TRUNC) == O_RDONLY,
        SYS_fcntl => matches!(call.int(1), F_GETFD | F_GETFL),
        SYS_read | SYS_readv | SYS_pread64 | SYS_lseek => is_plain_input(),
        // To close a file releases its locks.
        SYS_close => is_plain_input() && !with(|runtime| runtime.process.run.has_locked_files),
        _ => false,
    };
    if only_looks { Effect::None } else { Effect::Changed }
}
