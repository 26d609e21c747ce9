//! What a system call leaves behind, in the process and outside it.

use std::ffi::c_int;

use libc::*;

use super::call::Call;
use super::ids::{F_SETOWN_EX, SET_OWNER};
use super::isolation;
use super::paths::{self, PathArgument};
use crate::arch::legacy;
use crate::os::control::CONTROL;
use crate::state::with;

/// Gets ready for `call`: moves the run to a process of its own, and notes side effects.
pub fn prepare_for(call: &Call) {
    if outlasts_a_reset(call) {
        isolation::isolate();
    }
    let locks = [F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW];
    if call.number == SYS_flock || call.number == SYS_fcntl && locks.contains(&call.int(1)) {
        with(|runtime| runtime.process.run.has_locked_files = true);
    }
    if paths::changed(call).any(|argument| is_shared(call, argument)) {
        with(|runtime| runtime.process.side_effects = true);
    }
}

/// Whether `call` may change the process in a way that
/// [`crate::os::model::process::Process::reset`] does not undo. A call that is not listed here is
/// assumed to.
#[expect(non_upper_case_globals, reason = "the names are libc's")]
fn outlasts_a_reset(call: &Call) -> bool {
    let is_kept = |index| (0..=CONTROL as c_int).contains(&call.int(index));
    match call.number {
        SYS_close | SYS_close_range | SYS_shutdown => is_kept(0),
        legacy::SYS_dup2 | SYS_dup3 => is_kept(1),
        SYS_fcntl => match call.int(1) {
            F_SETFD | F_SETFL => is_kept(0),
            // These locks belong to the process, so a later fork would lose them.
            F_SETLK | F_SETLKW => true,
            // These commands have the kernel send signals.
            F_SETOWN | F_SETOWN_EX | F_SETLEASE | F_NOTIFY => true,
            _ => false,
        },
        SYS_ioctl if SET_OWNER.contains(&call.int(1)) => true,
        SYS_prlimit64 => call.args[2] != 0,
        SYS_prctl => call.int(0) != PR_SET_VMA,
        // Moving data.
        SYS_read | SYS_write | SYS_readv | SYS_writev | SYS_pread64 | SYS_pwrite64 | SYS_preadv
        | SYS_pwritev | SYS_preadv2 | SYS_pwritev2 | SYS_sendfile | SYS_splice | SYS_tee
        | SYS_copy_file_range => false,
        // New descriptors.
        SYS_dup | SYS_pipe2 | SYS_eventfd2 | SYS_memfd_create | SYS_inotify_init1 => false,
        // Open files.
        SYS_lseek | SYS_ioctl | SYS_flock | SYS_fsync | SYS_fdatasync | SYS_ftruncate
        | SYS_fallocate | SYS_fadvise64 => false,
        SYS_inotify_add_watch | SYS_inotify_rm_watch => false,
        // Waits.
        legacy::SYS_poll
        | legacy::SYS_select
        | legacy::SYS_epoll_create
        | legacy::SYS_epoll_wait => false,
        SYS_ppoll | SYS_pselect6 | SYS_epoll_create1 | SYS_epoll_ctl | SYS_epoll_pwait
        | SYS_epoll_pwait2 | SYS_timerfd_create | SYS_timerfd_settime | SYS_timerfd_gettime => {
            false
        }
        // Sockets.
        SYS_socket | SYS_socketpair | SYS_bind | SYS_listen | SYS_accept | SYS_accept4
        | SYS_connect | SYS_sendto | SYS_sendmsg | SYS_sendmmsg | SYS_recvfrom | SYS_recvmsg
        | SYS_recvmmsg | SYS_getsockname | SYS_getpeername | SYS_getsockopt | SYS_setsockopt => {
            false
        }
        // Questions.
        SYS_fstat | SYS_newfstatat | SYS_statx | SYS_statfs | SYS_fstatfs | SYS_faccessat
        | SYS_faccessat2 | SYS_readlinkat | SYS_getdents64 | SYS_getcwd | SYS_getuid
        | SYS_geteuid | SYS_getgid | SYS_getegid | SYS_getrlimit | SYS_getrusage | SYS_uname
        | SYS_sysinfo | SYS_clock_getres => false,
        // What the runtime answers by itself, moving the run where it must.
        SYS_tkill | SYS_tgkill | SYS_rt_sigpending | SYS_membarrier | SYS_times
        | SYS_io_uring_setup => false,
        // Files are not the process's, and the working folder is put back.
        SYS_openat | SYS_chdir | SYS_fchdir | SYS_fchmod => false,
        _ => paths::changed(call).next().is_none(),
    }
}

/// Whether runs in other processes could come upon the file at `argument`.
fn is_shared(call: &Call, argument: PathArgument) -> bool {
    let path = argument.absolute(call);
    path != b"/dev/null" && !with(|runtime| runtime.process.is_temporary(&path))
}
