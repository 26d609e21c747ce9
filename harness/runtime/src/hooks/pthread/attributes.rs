//! What a thread can be asked about. libc would answer for its donor.

use std::ffi::{CStr, c_char};

use libc::pthread_attr_t;
use racefuzz_core::engine::ActorId;

use crate::layout::PAGE;
use crate::state::{Runtime, with};
use crate::stub::Frame;
use crate::sys;

/// A thread's name as the kernel keeps it, with its zero.
pub type Name = [u8; 16];

const NO_SUCH_THREAD: usize = libc::ESRCH as usize;
const TOO_LONG: usize = libc::ERANGE as usize;

impl Runtime {
    /// Gives `thread` as much of `name` as the kernel would keep.
    pub fn rename(&mut self, thread: ActorId, name: &[u8]) {
        let mut kept = Name::default();
        let name = &name[..name.len().min(kept.len() - 1)];
        kept[..name.len()].copy_from_slice(name);
        self.now.fibers[thread.index()].posix.name = Some(kept);
        self.now.run.engine.name(thread, String::from_utf8_lossy(name).into_owned());
    }

    pub fn name_of(&self, thread: ActorId) -> Name {
        self.now.fibers[thread.index()].posix.name.unwrap_or_else(name_of_process)
    }
}

unsafe extern "C" fn set_name(_: &Frame, handle: usize, name: *const c_char) -> usize {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    if name.len() >= size_of::<Name>() {
        return TOO_LONG;
    }
    let found = with(|runtime| runtime.thread_of(handle).map(|id| runtime.rename(id, name)));
    found.map_or(NO_SUCH_THREAD, |()| 0)
}

unsafe extern "C" fn get_name(_: &Frame, handle: usize, out: *mut Name, room: usize) -> usize {
    if room < size_of::<Name>() {
        return TOO_LONG;
    }
    let name = with(|runtime| runtime.thread_of(handle).map(|thread| runtime.name_of(thread)));
    let Some(name) = name else { return NO_SUCH_THREAD };
    // SAFETY: the caller has room for a name there.
    unsafe { out.write(name) };
    0
}

fn name_of_process() -> Name {
    let mut name = Name::default();
    // SAFETY: the kernel writes at most a name.
    unsafe { sys::syscall(libc::SYS_prctl, [libc::PR_GET_NAME as usize, &raw mut name as usize]) };
    name
}

unsafe extern "C" fn get_attributes(_: &Frame, handle: usize, out: *mut pthread_attr_t) -> usize {
    let found = with(|runtime| {
        let fiber = &runtime.now.fibers[runtime.thread_of(handle)?.index()];
        Some((fiber.lease.stack.0.clone(), fiber.detached))
    });
    let Some((stack, is_detached)) = found else { return NO_SUCH_THREAD };
    // SAFETY: the caller gave this place for attributes, which are initialised first.
    unsafe {
        libc::pthread_attr_init(out);
        libc::pthread_attr_setstack(out, stack.start as _, stack.len());
        libc::pthread_attr_setguardsize(out, PAGE);
        libc::pthread_attr_setdetachstate(out, is_detached.into());
    }
    0
}

replace! {
    harness:
    pthread_setname_np => set_name;
    pthread_getname_np => get_name;
    pthread_getattr_np => get_attributes;
}
