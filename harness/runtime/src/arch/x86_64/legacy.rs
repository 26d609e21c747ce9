//! The older system calls, which Linux keeps on x86-64 and leaves out on newer processors.

#![expect(non_upper_case_globals, reason = "the names are libc's")]

use libc::*;
// No newer call takes the same arguments as these, so they are modelled by themselves. A port that
// lacks them gives each a number that no call has.
pub use libc::{
    SYS_alarm, SYS_dup2, SYS_epoll_create, SYS_epoll_wait, SYS_fork, SYS_pause, SYS_poll,
    SYS_select, SYS_time, SYS_vfork,
};

/// The call that does the same on every processor, with its arguments.
pub fn modernise(number: c_long, args: [usize; 6]) -> (c_long, [usize; 6]) {
    const HERE: usize = AT_FDCWD as usize;
    const CREATE: usize = (O_CREAT | O_WRONLY | O_TRUNC) as usize;
    let [a, b, c, ..] = args;
    let (number, [a, b, c, d]) = match number {
        SYS_open => (SYS_openat, [HERE, a, b, c]),
        SYS_creat => (SYS_openat, [HERE, a, CREATE, b]),
        SYS_stat => (SYS_newfstatat, [HERE, a, b, 0]),
        SYS_lstat => (SYS_newfstatat, [HERE, a, b, AT_SYMLINK_NOFOLLOW as usize]),
        SYS_access => (SYS_faccessat, [HERE, a, b, 0]),
        SYS_readlink => (SYS_readlinkat, [HERE, a, b, c]),
        SYS_mkdir => (SYS_mkdirat, [HERE, a, b, 0]),
        SYS_mknod => (SYS_mknodat, [HERE, a, b, c]),
        SYS_chmod => (SYS_fchmodat, [HERE, a, b, 0]),
        SYS_unlink => (SYS_unlinkat, [HERE, a, 0, 0]),
        SYS_rmdir => (SYS_unlinkat, [HERE, a, AT_REMOVEDIR as usize, 0]),
        SYS_link => (SYS_linkat, [HERE, a, HERE, b]),
        SYS_symlink => (SYS_symlinkat, [a, HERE, b, 0]),
        SYS_rename => (SYS_renameat, [HERE, a, HERE, b]),
        SYS_pipe => (SYS_pipe2, [a, 0, 0, 0]),
        SYS_eventfd => (SYS_eventfd2, [a, 0, 0, 0]),
        SYS_signalfd => (SYS_signalfd4, [a, b, c, 0]),
        SYS_inotify_init => (SYS_inotify_init1, [0; 4]),
        SYS_getpgrp => (SYS_getpgid, [0; 4]),
        _ => return (number, args),
    };
    (number, [a, b, c, d, 0, 0])
}
