//! The state that the kernel keeps for the process, which a snapshot does not hold.

use std::ffi::{CStr, CString, c_int};
use std::os::unix::ffi::OsStringExt;

use super::output::Output;
use super::{Call, signals};
use crate::layout::{MAPPINGS, PAGE};
use crate::server::CONTROL;
use crate::state::with;
use crate::sys::{self, error};

/// Files from which programs learn how many cores they may use.
const CORE_COUNT_FILES: [&[u8]; 3] =
    [b"/proc/self/cgroup", b"/proc/cpuinfo", b"/sys/devices/system/cpu"];

/// What a run has done to the process.
pub struct Process {
    /// What the program has printed.
    pub output: Output,
    /// What libtest has printed.
    pub verdict: Output,
    /// Whether any call has reached the kernel.
    pub touched: bool,
    pub has_children: bool,
    /// How much of [`MAPPINGS`] has been handed out.
    pub mapped: usize,
    working_dir: Option<CString>,
}

impl Process {
    pub fn new() -> Self {
        let working_dir = std::env::current_dir().ok();
        Self {
            output: Output::default(),
            verdict: Output::default(),
            // Descriptors may have been inherited, and would shift the numbers of later ones.
            touched: true,
            has_children: false,
            mapped: 0,
            working_dir: working_dir
                .and_then(|dir| CString::new(dir.into_os_string().into_vec()).ok()),
        }
    }

    /// Undoes what can be undone: descriptors, mappings, the working directory and zombies.
    pub fn reset(&mut self) {
        self.output.clear();
        self.verdict.clear();
        if !std::mem::take(&mut self.touched) {
            return;
        }
        // SAFETY: all of this was the last run's, which is over.
        unsafe {
            sys::syscall(libc::SYS_close_range, [CONTROL + 1, u32::MAX as usize]);
            sys::unmap(MAPPINGS.start..MAPPINGS.start + std::mem::take(&mut self.mapped));
            if let Some(dir) = &self.working_dir {
                sys::syscall(libc::SYS_chdir, [dir.as_ptr() as usize]);
            }
            if std::mem::take(&mut self.has_children) {
                while sys::syscall(libc::SYS_wait4, [usize::MAX, 0, libc::WNOHANG as usize]) > 0 {}
            }
        }
    }
}

/// Serves a call about the process itself, which is no step. None for any other.
pub fn serve(call: &Call) -> Option<isize> {
    match call.number {
        libc::SYS_mmap if call.args[0] == 0 => Some(map(call)),
        libc::SYS_munmap | libc::SYS_mprotect | libc::SYS_madvise | libc::SYS_getpid => {
            Some(call.perform())
        }
        libc::SYS_sched_getaffinity => Some(affinity(call)),
        libc::SYS_sched_setaffinity => Some(0),
        libc::SYS_rt_sigaction if signals::is_taken(call.args[0] as c_int) => {
            // Answering "ignored" keeps std from installing its stack overflow handler, and
            // with it a signal stack for each thread.
            if let Some(old) = call.pointee::<[usize; 4]>(2) {
                *old = [libc::SIG_IGN, 0, 0, 0];
            }
            Some(0)
        }
        libc::SYS_sigaltstack => Some(0),
        libc::SYS_openat if tells_core_count(call) => Some(error(libc::ENOENT)),
        _ => None,
    }
}

/// Places a mapping at an address that depends on the run alone.
fn map(call: &Call) -> isize {
    let size = call.args[1].min(MAPPINGS.len()).next_multiple_of(PAGE);
    let mut placed = *call;
    placed.args[0] = MAPPINGS.start + with(|runtime| runtime.process.mapped);
    if placed.args[0] + size > MAPPINGS.end {
        return error(libc::ENOMEM);
    }
    let result = placed.perform();
    if result > 0 {
        with(|runtime| runtime.process.mapped += size);
    }
    result
}

fn affinity(call: &Call) -> isize {
    let cpus = usize::from(with(|runtime| runtime.now.run.world().cpus));
    let mask = call.slice::<u8>(2, call.args[1]);
    if mask.len() * 8 < cpus {
        return error(libc::EINVAL);
    }
    mask.fill(0);
    (0..cpus).for_each(|cpu| mask[cpu / 8] |= 1 << (cpu % 8));
    mask.len() as isize
}

fn tells_core_count(call: &Call) -> bool {
    // SAFETY: the program passed a C string.
    let path = (call.args[1] != 0).then(|| unsafe { CStr::from_ptr(call.args[1] as _) });
    path.is_some_and(|path| CORE_COUNT_FILES.iter().any(|file| path.to_bytes().starts_with(file)))
}
