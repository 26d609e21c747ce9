//! The functions that the kernel maps into each process, to tell the time or draw random bytes
//! without a system call.
//!
//! `rustix` and libc itself call them directly. They are made to enter the kernel after all, where
//! the call is caught.

use super::files::File;
use crate::arch::{self, VDSO_FUNCTIONS};

/// Rewrites those functions through `/proc`, which can write to pages that cannot be made writable.
/// Where that is forbidden, a program that reads the time from the vDSO is reported as one that
/// does not repeat.
pub fn reroute() {
    // SAFETY: the names are C strings. No other thread exists, and each function is replaced by one
    // with the same meaning, which is no longer than the functions' alignment.
    unsafe {
        let vdso = libc::dlopen(c"linux-vdso.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        let Some(memory) = File::open_for_writing(c"/proc/self/mem") else { return };
        for (name, number) in VDSO_FUNCTIONS.into_iter().filter(|_| !vdso.is_null()) {
            let (function, code) =
                (libc::dlsym(vdso, name.as_ptr()), arch::system_call_code(number));
            if !function.is_null() {
                syscall!(SYS_pwrite64, memory.descriptor(), code.as_ptr(), code.len(), function);
            }
        }
    }
}
