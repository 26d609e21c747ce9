//! Real threads that stand for the program's, in calls that ask the kernel about one thread.
//!
//! A thread has a priority, a scheduling policy and a folder in `/proc`. Fibers have none of these,
//! and to model them would mean to model the kernel's permissions too. Once a run asks, each live
//! thread therefore gets a *proxy*, a real thread that only sleeps, and the kernel answers for the
//! proxy. The main thread's proxy is the real thread on which all fibers run.

use std::ffi::CString;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use libc::pid_t;

use super::files::File;
use super::{signals, sys};
use crate::arch;

/// The `which` of `ioprio_get` and `ioprio_set` for one thread.
pub const IOPRIO_WHO_PROCESS: i32 = 1;

#[derive(Clone, Copy)]
pub struct Proxy {
    pub id: pid_t,
    /// Set to end the proxy. Proxies exist only in a process that ends with its run, so this is
    /// never freed.
    is_dismissed: &'static AtomicU32,
}

/// Gives the real thread `id` this `name`.
pub fn rename_real_thread(id: pid_t, name: &[u8]) {
    let path = CString::new(format!("/proc/self/task/{id}/comm")).unwrap_or_default();
    File::open_for_writing(&path).iter().for_each(|file| file.write(name));
}

impl Proxy {
    /// Starts a proxy with the scheduling attributes of the real thread `model`.
    pub fn start(model: pid_t) -> Self {
        use libc::{CLONE_FILES, CLONE_FS, CLONE_SIGHAND, CLONE_SYSVSEM, CLONE_THREAD, CLONE_VM};
        let flags =
            CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
        let is_dismissed = &*Box::leak(Box::new(AtomicU32::new(0)));
        // SAFETY: the new thread blocks every signal, since it inherits this mask.
        let id = signals::with_all_blocked(|| unsafe { arch::clone_sleeper(flags, is_dismissed) });
        let Ok(id) = usize::try_from(id) else { sys::die("the system allows no more threads") };
        let mut attributes = [0_u64; 6];
        let size = size_of_val(&attributes);
        // SAFETY: the attributes outlive the calls, and are as large as the first version of them.
        unsafe {
            syscall!(SYS_sched_getattr, model, &raw mut attributes, size);
            syscall!(SYS_sched_setattr, id, &raw mut attributes);
            let priority = syscall!(SYS_ioprio_get, IOPRIO_WHO_PROCESS, model);
            syscall!(SYS_ioprio_set, IOPRIO_WHO_PROCESS, id, priority);
        }
        Self { id: id as pid_t, is_dismissed }
    }

    /// Ends the proxy, and returns once the kernel has forgotten it.
    pub fn end(self) {
        self.is_dismissed.store(1, SeqCst);
        // SAFETY: the word is never freed, and signal 0 only asks whether a thread of ours exists.
        unsafe {
            syscall!(SYS_futex, self.is_dismissed.as_ptr(), libc::FUTEX_WAKE, 1);
            while syscall!(SYS_tgkill, sys::process_id(), self.id) == 0 {
                syscall!(SYS_sched_yield);
            }
        }
    }
}
