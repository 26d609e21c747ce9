//! The arguments of system calls that are paths.

#![expect(non_upper_case_globals, reason = "the names are libc's")]

use std::ffi::{CString, c_int};

use libc::*;

use super::call::Call;
use crate::os::procfs;

/// Where a call has a path: the index of the argument, and that of the folder which the path is
/// relative to, unless that is the working one.
#[derive(Clone, Copy)]
pub struct PathArgument {
    pub index: usize,
    folder: Option<usize>,
}

const fn at(folder: usize, index: usize) -> PathArgument {
    PathArgument { index, folder: Some(folder) }
}

impl PathArgument {
    /// The descriptor of the folder.
    pub fn folder(self, call: &Call) -> c_int {
        self.folder.map_or(AT_FDCWD, |index| call.int(index))
    }

    /// The path from the root, in which only the folder's links are resolved.
    pub fn absolute(self, call: &Call) -> Vec<u8> {
        match call.string(self.index) {
            absolute @ [b'/', ..] => absolute.to_vec(),
            relative => [&procfs::path_of(self.folder(call))[..], b"/", relative].concat(),
        }
    }

    /// The path of the folder that holds the file, relative to the same folder as the argument.
    pub fn parent(self, call: &Call) -> CString {
        let path = call.string(self.index);
        let name_end = path.iter().rposition(|&byte| byte != b'/').unwrap_or(0);
        let length = path[..name_end].iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1);
        CString::new([&path[..length], b"."].concat()).unwrap_or_default()
    }
}

/// The flags with which `call` opens a file, if it does.
pub fn open_flags(call: &Call) -> Option<c_int> {
    match call.number {
        SYS_openat => Some(call.int(2)),
        SYS_openat2 => call.pointee(2).copied(),
        _ => None,
    }
}

/// The file that `call` opens or asks about.
pub fn looked_up(call: &Call) -> Option<PathArgument> {
    match call.number {
        SYS_openat | SYS_openat2 | SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2
        | SYS_readlinkat => Some(at(0, 1)),
        _ => None,
    }
}

/// The files that `call` creates, changes or removes.
pub fn changed(call: &Call) -> impl Iterator<Item = PathArgument> + use<> {
    let writes = |flags| flags & (O_ACCMODE | O_CREAT | O_TRUNC) != O_RDONLY;
    let both = match call.number {
        _ if open_flags(call).is_some_and(writes) => [looked_up(call), None],
        SYS_truncate => [Some(PathArgument { index: 0, folder: None }), None],
        SYS_mkdirat | SYS_unlinkat | SYS_mknodat | SYS_fchmodat | SYS_utimensat => {
            [Some(at(0, 1)), None]
        }
        SYS_linkat => [Some(at(2, 3)), None],
        SYS_symlinkat => [Some(at(1, 2)), None],
        SYS_renameat | SYS_renameat2 => [Some(at(0, 1)), Some(at(2, 3))],
        _ => [None; 2],
    };
    both.into_iter().flatten()
}
