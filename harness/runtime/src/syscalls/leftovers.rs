//! Noting each [`Leftover`] that a run creates.

use std::ffi::c_long;

use super::call::Call;
use super::paths::PathArgument;
use crate::os::files::FileId;
use crate::os::leftover::Leftover;
use crate::os::sys::error;
use crate::state::with;

pub fn note(leftover: Leftover) {
    with(|runtime| runtime.process.run.leftovers.push(leftover));
}

/// Notes that `call` has created a file.
pub fn note_file(call: &Call, argument: PathArgument, file: FileId) {
    if call.string(argument.index).starts_with(b"/dev/shm/") {
        note(Leftover::SharedMemory { path: call.c_string(argument.index).into(), file });
    }
}

/// Serves `shmget`, `semget` or `msgget`, given the call that controls such objects.
pub fn get_object(call: &Call, control: c_long) -> isize {
    let is_new = call.int(0) == libc::IPC_PRIVATE
        || call.other(call.number, [call.args[0]]).perform() == error(libc::ENOENT);
    let result = call.perform();
    if is_new && let Ok(id) = usize::try_from(result) {
        note(Leftover::Object { control, id });
    }
    result
}
