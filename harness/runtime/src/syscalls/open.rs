//! The calls that open a file.

use std::ffi::c_int;

use super::call::Call;
use super::{cpus, paths};
use crate::os::files::Status;
use crate::os::procfs;
use crate::state::with;

/// Serves a call that opens a file by its path.
pub fn file(call: &Call) -> isize {
    let result = call.perform();
    let is_fifo = |status: Status| status.kind() == libc::S_IFIFO;
    if result >= 0 && Status::of_open(result as c_int).is_some_and(is_fifo) {
        let path = procfs::path_of(result as c_int);
        with(|runtime| runtime.process.run.listens_outside |= !runtime.process.is_temporary(&path));
    }
    result
}

/// Serves a call that opens a file whose text is made up for the run. None for any other.
pub fn virtual_file(call: &Call) -> Option<isize> {
    let flags =
        paths::open_flags(call).filter(|flags| flags & libc::O_ACCMODE == libc::O_RDONLY)?;
    let text = cpus::file(call.string(paths::looked_up(call)?.index))?;
    let flags = if flags & libc::O_CLOEXEC != 0 { libc::MFD_CLOEXEC } else { 0 };
    let file =
        call.other(libc::SYS_memfd_create, [c"cpus".as_ptr() as usize, flags as usize]).perform();
    call.other(libc::SYS_pwrite64, [file as usize, text.as_ptr() as usize, text.len()]).perform();
    Some(file)
}

/// Serves a call that opens something which other processes can make ready.
pub fn to_outside(call: &Call) -> isize {
    let result = call.perform();
    with(|runtime| runtime.process.run.listens_outside |= result >= 0);
    result
}
