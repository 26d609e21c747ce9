//! Each thread's clock, and the little else that is kept for it.

use core::arch::{asm, global_asm};
use core::cell::Cell;
use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::sys::Errno;

/// A thread's own variables, which start as zeroes.
#[repr(C)]
pub struct Thread {
    /// Goes up before each release. Other threads read it, and nothing else here.
    pub clock: AtomicU64,
    /// Whether the thread holds or awaits the sampler's lock.
    pub is_inside: Cell<bool>,
    /// Whether the program believes that it has blocked `SIGTRAP`.
    pub blocks_traps: Cell<bool>,
    /// One more than the index of the access at which the thread last met a breakpoint, or 0.
    pub last_site: Cell<u32>,
    is_enrolled: Cell<bool>,
    /// Whether the destructor that [`prepare`] was given has run.
    pub is_ending: Cell<bool>,
}

// Stable Rust has no `#[thread_local]`.
global_asm!(
    ".pushsection .tbss.racefuzz_thread, \"awT\", @nobits",
    ".balign 8",
    ".globl __racefuzz_thread",
    ".hidden __racefuzz_thread",
    ".type __racefuzz_thread, @object",
    "__racefuzz_thread: .zero {size}",
    ".popsection",
    size = const size_of::<Thread>(),
);

static KEY: AtomicU32 = AtomicU32::new(0);

/// How far the clock is from the thread pointer. It is the same in every thread.
#[inline(always)]
pub fn clock_offset() -> isize {
    let offset;
    // SAFETY: it reads a constant, which the linker makes an immediate in an executable.
    unsafe {
        asm!("mov {}, qword ptr [rip + __racefuzz_thread@GOTTPOFF]", out(reg) offset,
            options(pure, nomem, nostack, preserves_flags));
    }
    offset
}

/// Moves this thread's clock. On x86-64, whoever sees a later store of the thread sees this too.
#[inline(always)]
pub fn tick() {
    // SAFETY: only this thread writes its clock.
    unsafe { asm!("inc qword ptr fs:[{}]", in(reg) clock_offset(), options(nostack)) };
}

/// The calling thread's variables. They last as long as it does.
pub fn current() -> &'static Thread {
    let pointer: usize;
    // SAFETY: the first word of the thread's control block is its own address, and zeroes are a
    // valid `Thread`.
    unsafe {
        asm!("mov {}, qword ptr fs:[0]", out(reg) pointer, options(nostack, preserves_flags));
        &*ptr::with_exposed_provenance(pointer.wrapping_add_signed(clock_offset()))
    }
}

/// Has `on_exit` run when an [enrolled](Thread::enrol) thread ends. The key for that is among the
/// process's first, so glibc sets it without allocating.
pub fn prepare(on_exit: extern "C" fn(*mut c_void)) -> Result<(), Errno> {
    // SAFETY: there is no other thread yet to read the key.
    match unsafe { libc::pthread_key_create(KEY.as_ptr(), Some(on_exit)) } {
        0 => Ok(()),
        errno => Err(Errno(errno)),
    }
}

impl Thread {
    /// Sees to it that this thread's watches end before it does, since they point to its clock.
    /// False if the thread is already ending.
    pub fn enrol(&self) -> bool {
        if !self.is_enrolled.get() {
            // SAFETY: the key exists, and its value is never followed.
            let error = unsafe { libc::pthread_setspecific(KEY.load(Relaxed), ptr::dangling()) };
            self.is_enrolled.set(error == 0);
        }
        self.is_enrolled.get() && !self.is_ending.get()
    }
}
