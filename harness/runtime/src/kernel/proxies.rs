//! Real threads that stand for the program's, in calls that ask the kernel about one thread.
//!
//! A thread has a priority, a scheduling policy and a folder in `/proc`. Fibers have none of these,
//! and to model them would mean to model the kernel's permissions too. So once a run asks, each live
//! thread gets a real one that only sleeps, and the kernel answers for that. The main thread's proxy
//! is the real thread on which all fibers run.

use std::arch::asm;
use std::ffi::CString;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use libc::pid_t;
use racefuzz_core::engine::ActorId;

use super::call::pointer;
use super::folders::File;
use super::threads::Threads;
use super::{isolation, traps};
use crate::state::{Runtime, with};
use crate::sys;

/// The `which` of `ioprio_get` and `ioprio_set` for one thread.
pub const IOPRIO_WHO_PROCESS: i32 = 1;

#[derive(Clone, Copy)]
pub struct Proxy {
    id: pid_t,
    /// Set to end it. Proxies exist only in a process that ends with its run, so this is never freed.
    is_dismissed: &'static AtomicU32,
}

/// Gives each live thread a proxy with its name, and ends the proxies of the other threads.
pub fn update() {
    isolation::isolate();
    with(Runtime::update_proxies);
}

impl Runtime {
    fn update_proxies(&mut self) {
        for thread in self.process.threads.ids() {
            let threads = &mut self.process.threads;
            if threads[thread].has_ended {
                continue;
            }
            if threads.real_id(thread).is_none() {
                // Attributes change only just after an update, so the nearest ancestor that has a
                // proxy still has those which this thread inherited.
                let mut ancestors = std::iter::successors(Some(thread), |&it| threads[it].parent);
                let model = ancestors.find_map(|it| threads.real_id(it));
                threads[thread].proxy = Some(Proxy::start(model.unwrap_or_else(sys::process_id)));
            }
            if let Some(id) = threads.real_id(thread) {
                rename(id, &self.name_of(thread));
            }
        }
        let threads = &mut self.process.threads;
        for thread in threads.ids() {
            let has_ended = threads[thread].has_ended;
            threads[thread].proxy.take_if(|_| has_ended).into_iter().for_each(Proxy::end);
        }
    }
}

impl Threads {
    /// The id of the proxy of `thread`, if it has one.
    pub(super) fn real_id(&self, thread: ActorId) -> Option<pid_t> {
        if thread == self.main {
            Some(sys::process_id())
        } else {
            self[thread].proxy.map(|it| it.id)
        }
    }

    /// The thread whose proxy has this `id`.
    pub(super) fn with_real_id(&self, id: pid_t) -> Option<ActorId> {
        self.ids().find(|&thread| self.real_id(thread) == Some(id))
    }
}

fn rename(id: pid_t, name: &[u8]) {
    let path = CString::new(format!("/proc/self/task/{id}/comm")).unwrap_or_default();
    File::open_for_writing(&path).iter().for_each(|file| file.write(name));
}

impl Proxy {
    /// Starts one with the scheduling attributes of the real thread `model`.
    fn start(model: pid_t) -> Self {
        use libc::{CLONE_FILES, CLONE_FS, CLONE_SIGHAND, CLONE_SYSVSEM, CLONE_THREAD, CLONE_VM};
        let flags =
            CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
        let is_dismissed = &*Box::leak(Box::new(AtomicU32::new(0)));
        let mask = traps::block_only(!0);
        let id: isize;
        // SAFETY: the new thread blocks every signal, uses neither a stack nor thread-locals, and
        // reads only a word that is never freed.
        unsafe {
            asm!(
                "syscall",
                "test rax, rax",
                "jnz 3f",
                "2: mov eax, {futex}",
                "mov rdi, r9",
                "syscall",
                "cmp dword ptr [r9], 0",
                "je 2b",
                "mov eax, {exit}",
                "xor edi, edi",
                "syscall",
                "3:",
                futex = const libc::SYS_futex,
                exit = const libc::SYS_exit,
                inlateout("rax") libc::SYS_clone => id,
                in("rdi") flags as usize,
                // To `futex`, these zeros ask for a wait, for as long as the word is 0.
                in("rsi") 0, in("rdx") 0, in("r10") 0,
                in("r9") is_dismissed,
                out("rcx") _, out("r11") _,
                options(nostack),
            );
        }
        traps::block_only(mask);
        let Ok(id) = usize::try_from(id) else { sys::die("the system allows no more threads") };
        let (mut attributes, model, who) =
            ([0_u64; 6], model as usize, IOPRIO_WHO_PROCESS as usize);
        let size = size_of_val(&attributes);
        // SAFETY: the attributes outlive the calls, and are as large as the first version of them.
        unsafe {
            sys::syscall(libc::SYS_sched_getattr, [model, pointer(&mut attributes), size]);
            sys::syscall(libc::SYS_sched_setattr, [id, pointer(&mut attributes)]);
            let priority = sys::syscall(libc::SYS_ioprio_get, [who, model]);
            sys::syscall(libc::SYS_ioprio_set, [who, id, priority as usize]);
        }
        Self { id: id as pid_t, is_dismissed }
    }

    /// Returns once the kernel has forgotten it.
    fn end(self) {
        self.is_dismissed.store(1, SeqCst);
        let wake = [self.is_dismissed.as_ptr() as usize, libc::FUTEX_WAKE as usize, 1];
        // SAFETY: the word is never freed, and signal 0 only asks whether a thread of ours exists.
        unsafe {
            sys::syscall(libc::SYS_futex, wake);
            while sys::syscall(libc::SYS_tgkill, [sys::process_id() as usize, self.id as usize])
                == 0
            {
                sys::syscall(libc::SYS_sched_yield, []);
            }
        }
    }
}
