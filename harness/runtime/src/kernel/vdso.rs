//! The functions that the kernel maps into each process, to tell the time or draw random bytes
//! without a system call.
//!
//! `rustix` and libc itself call them directly. They are made to enter the kernel after all, where
//! the call is caught.

use std::ffi::{CStr, c_long};

use crate::sys;

const FUNCTIONS: [(&CStr, c_long); 5] = [
    (c"__vdso_clock_gettime", libc::SYS_clock_gettime),
    (c"__vdso_gettimeofday", libc::SYS_gettimeofday),
    (c"__vdso_time", libc::SYS_time),
    (c"__vdso_getcpu", libc::SYS_getcpu),
    (c"__vdso_getrandom", libc::SYS_getrandom),
];

/// Rewrites them, through `/proc`, which may write to pages that cannot be made writable. Where it
/// may not, a program that reads the time so is reported as one that does not repeat.
pub fn reroute() {
    // SAFETY: the names are C strings. No other thread exists, and each function is replaced by one
    // with the same meaning, which is no longer than the functions' alignment.
    unsafe {
        let vdso = libc::dlopen(c"linux-vdso.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD);
        let path = c"/proc/self/mem".as_ptr() as usize;
        let memory = sys::syscall(libc::SYS_open, [path, libc::O_WRONLY as usize]) as usize;
        for (name, number) in FUNCTIONS.into_iter().filter(|_| !vdso.is_null()) {
            let [low, high, ..] = number.to_le_bytes();
            // mov eax, number; syscall; ret
            let code = [0xb8, low, high, 0, 0, 0x0f, 0x05, 0xc3];
            let function = libc::dlsym(vdso, name.as_ptr()) as usize;
            if function != 0 {
                sys::syscall(
                    libc::SYS_pwrite64,
                    [memory, code.as_ptr() as usize, code.len(), function],
                );
            }
        }
        sys::syscall(libc::SYS_close, [memory]);
    }
}
