//! What this library reads of `/proc`.
//!
//! The `procfs` crate cannot serve here. It opens and reads files through libc, whose system calls
//! would be caught as the program's, and whose `opendir` would allocate from the program's heap.

use std::ffi::{CString, c_int};
use std::fmt::Arguments;

use libc::pid_t;

use super::files::{File, Status};

/// Opens `path`, which is relative to `/proc`.
pub fn open(path: Arguments) -> Option<File> {
    File::open(&CString::new(format!("/proc/{path}")).ok()?)
}

/// The number after `name`, in a file that has a `name: value` on each line.
pub fn field(path: Arguments, name: &str) -> Option<c_int> {
    let value = |line: &str| line.strip_prefix(name)?.strip_prefix(':')?.trim().parse().ok();
    open(path)?.text().lines().find_map(value)
}

/// The descriptors that this process has open, including the one that is opened to list them.
pub fn descriptors() -> Vec<c_int> {
    let names = File::open(c"/proc/self/fd").map(|all| all.entries()).unwrap_or_default();
    names.iter().filter_map(|name| name.to_str().ok()?.parse().ok()).collect()
}

/// The path of what `descriptor` has open; empty if there is none.
pub fn path_of(descriptor: c_int) -> Vec<u8> {
    let link = match descriptor {
        libc::AT_FDCWD => "/proc/self/cwd\0".into(),
        _ => format!("/proc/self/fd/{descriptor}\0"),
    };
    let mut path = vec![0; libc::PATH_MAX as usize];
    let (start, room) = (path.as_mut_ptr(), path.len());
    // SAFETY: the link is a C string, and the pointer and length are those of `path`.
    path.truncate(
        unsafe { syscall!(SYS_readlinkat, libc::AT_FDCWD, link.as_ptr(), start, room) }.max(0)
            as usize,
    );
    path
}

/// Whether another descriptor of this process holds a lock on the file of `descriptor`. `kind` is
/// the word for such a lock in `fdinfo`.
pub fn has_other_lock(descriptor: c_int, kind: &str) -> bool {
    let file = |descriptor| Status::of_open(descriptor).map(|status| status.id());
    let has_lock = |other| {
        open(format_args!("self/fdinfo/{other}")).is_some_and(|it| it.text().contains(kind))
    };
    let mut others = descriptors().into_iter().filter(|&other| other != descriptor);
    others.any(|other| file(other) == file(descriptor) && has_lock(other))
}

/// The parent of the process or thread `id`, then the parent of that, and so on.
pub fn ancestors(id: pid_t) -> impl Iterator<Item = pid_t> {
    let parent = |id: &pid_t| field(format_args!("{id}/status"), "PPid");
    std::iter::successors(parent(&id), parent)
}

/// The ids in a `list`, such as a thread's file `children`.
pub fn ids_in(list: Option<File>) -> Vec<pid_t> {
    let list = list.map(|list| list.text()).unwrap_or_default();
    list.split_whitespace().filter_map(|id| id.parse().ok()).collect()
}

/// The children of the first real thread. Every fiber runs on that thread, and in the worker it
/// also adopts orphans.
pub fn own_children() -> Vec<pid_t> {
    ids_in(File::open(c"/proc/thread-self/children"))
}

/// The kernel's letter for the state of a thread, given its folder.
pub fn state_of(thread: &File) -> Option<char> {
    // The state follows the name, which may hold anything.
    thread.open_within(c"stat")?.text().rsplit_once(") ")?.1.chars().next()
}
