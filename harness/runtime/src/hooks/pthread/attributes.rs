//! What a thread can be asked about. libc would answer for the TLS host thread.

use std::ffi::{CStr, c_char};

use libc::pthread_attr_t;

use crate::arch::Frame;
use crate::arch::layout::PAGE;
use crate::fiber::ThreadName;
use crate::state::with;

const NO_SUCH_THREAD: usize = libc::ESRCH as usize;
const TOO_LONG: usize = libc::ERANGE as usize;

unsafe extern "C" fn set_name(_: &Frame, handle: usize, name: *const c_char) -> usize {
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    if name.len() >= size_of::<ThreadName>() {
        return TOO_LONG;
    }
    let found = with(|runtime| runtime.thread_of(handle).map(|id| runtime.rename(id, name)));
    found.map_or(NO_SUCH_THREAD, |()| 0)
}

unsafe extern "C" fn get_name(
    _: &Frame,
    handle: usize,
    out: *mut ThreadName,
    room: usize,
) -> usize {
    if room < size_of::<ThreadName>() {
        return TOO_LONG;
    }
    let name = with(|runtime| runtime.thread_of(handle).map(|thread| runtime.name_of(thread)));
    let Some(name) = name else { return NO_SUCH_THREAD };
    // SAFETY: the caller has room for a name there.
    unsafe { out.write(name) };
    0
}

unsafe extern "C" fn get_attributes(_: &Frame, handle: usize, out: *mut pthread_attr_t) -> usize {
    let found = with(|runtime| {
        let fiber = &runtime.now.fibers[runtime.thread_of(handle)?];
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
