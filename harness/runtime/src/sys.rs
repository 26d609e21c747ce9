//! The kernel and the processor, reached without libc.
//!
//! Calls made here come from this library's own code, so they are never intercepted, and they
//! leave the program's `errno` alone.

use std::arch::asm;
use std::ffi::{CStr, c_long};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Makes a system call. An error is a negated `errno`.
///
/// # Safety
/// As for that system call.
pub unsafe fn syscall<const N: usize>(number: c_long, given: [usize; N]) -> isize {
    let mut args = [0; 6];
    args[..N].copy_from_slice(&given);
    let result;
    // SAFETY: this is the kernel's calling convention; the caller vouches for the call.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") args[0], in("rsi") args[1], in("rdx") args[2],
            in("r10") args[3], in("r8") args[4], in("r9") args[5],
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// The result of a system call that fails with `errno`.
pub const fn error(errno: i32) -> isize {
    -(errno as isize)
}

/// The kernel's id for this process.
pub fn process_id() -> libc::pid_t {
    // SAFETY: this call has no arguments.
    unsafe { syscall(libc::SYS_getpid, []) as libc::pid_t }
}

/// The group of the process `id`, or of this one if that is 0. It is negative if there is none.
pub fn group_of(id: libc::pid_t) -> libc::pid_t {
    // SAFETY: this call takes no pointers.
    unsafe { syscall(libc::SYS_getpgid, [id as usize]) as libc::pid_t }
}

/// Maps zeroed memory at `address`, or anywhere if that is 0. It costs nothing until it is used.
pub fn map(address: usize, length: usize) -> Option<usize> {
    let placement = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: these flags never replace a mapping.
    let mapped = unsafe {
        syscall(libc::SYS_mmap, [address, length, access as usize, flags as usize, usize::MAX])
    };
    usize::try_from(mapped).ok()
}

/// Maps `range`, which belongs to the layout, or ends the process.
pub fn reserve(range: Range<usize>) {
    if map(range.start, range.len()).is_none() {
        die("cannot reserve address space; is it limited by `ulimit -v` or strict overcommit?");
    }
}

/// Unmaps `range`.
///
/// # Safety
/// Nothing may use it afterwards.
pub unsafe fn unmap(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { syscall(libc::SYS_munmap, [range.start, range.len()]) };
}

/// The bytes of `range`.
///
/// # Safety
/// It must be mapped, and not be used otherwise while the slice lives.
pub unsafe fn bytes<'a>(range: Range<usize>) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(range.start as *mut u8, range.len()) }
}

/// Fills `range` with zeros. A large one goes back to the kernel, so memory does not pile up.
///
/// # Safety
/// As for [`bytes`]. It must be private anonymous memory.
pub unsafe fn zero(range: Range<usize>) {
    use crate::layout::PAGE;
    let pages = range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE;
    // SAFETY: the caller's promise; the three parts lie within `range`.
    unsafe {
        if range.len() < 8 << 20 {
            return bytes(range).fill(0);
        }
        bytes(range.start..pages.start).fill(0);
        syscall(libc::SYS_madvise, [pages.start, pages.len(), libc::MADV_DONTNEED as usize]);
        bytes(pages.end..range.end).fill(0);
    }
}

/// Ends the process at once.
pub fn exit(status: i32) -> ! {
    loop {
        // SAFETY: this call has no preconditions.
        unsafe { syscall(libc::SYS_exit_group, [status as usize]) };
    }
}

/// Ends the process, leaving `reason` on standard error for the command to show.
pub fn die(reason: &str) -> ! {
    for part in ["racefuzz runtime: ", reason, "\n"] {
        // SAFETY: the pointer and length are those of a string.
        unsafe { syscall(libc::SYS_write, [2, part.as_ptr() as usize, part.len()]) };
    }
    exit(125)
}

/// Makes the thread-local block at `address` the current one.
///
/// # Safety
/// It must be the block of a real thread that does not use it, and no reference to a thread-local
/// may be live. `has_instruction` must be false unless the kernel allows `wrfsbase`.
pub unsafe fn set_thread_pointer(address: usize, has_instruction: bool) {
    const ARCH_SET_FS: usize = 0x1002;
    // SAFETY: the caller's promise.
    unsafe {
        if has_instruction {
            asm!("wrfsbase {}", in(reg) address, options(nostack, preserves_flags));
        } else {
            syscall(libc::SYS_arch_prctl, [ARCH_SET_FS, address]);
        }
    }
}

/// Whether the kernel allows `wrfsbase`.
pub fn has_wrfsbase() -> bool {
    const HWCAP2_FSGSBASE: u64 = 2;
    // SAFETY: this only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 }
}

/// The stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The definition of a function that this library's own hides.
pub struct Original {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Original {
    pub const fn named(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    pub fn address(&self) -> usize {
        if self.address.load(Relaxed) == 0 {
            // Before glibc 2.36, `dlsym` finds the obsolete one of two versions, which for
            // condition variables has another layout.
            // SAFETY: the name and the version are C strings.
            let found = unsafe {
                let is_condvar = self.name.to_bytes().starts_with(b"pthread_cond_");
                let current =
                    || libc::dlvsym(libc::RTLD_NEXT, self.name.as_ptr(), c"GLIBC_2.3.2".as_ptr());
                (is_condvar.then(current).filter(|found| !found.is_null()))
                    .unwrap_or_else(|| libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()))
            };
            if found.is_null() {
                die(&format!("no library defines {:?}", self.name));
            }
            self.address.store(found as usize, Relaxed);
        }
        self.address.load(Relaxed)
    }

    /// Calls it, with the registers of unused arguments undefined.
    ///
    /// # Safety
    /// As for that function, which must take and return only integers and pointers.
    pub unsafe fn call<const N: usize>(&self, given: [usize; N]) -> usize {
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
        let mut args = [0; 6];
        args[..N].copy_from_slice(&given);
        let [a, b, c, d, e, f] = args;
        // SAFETY: such arguments travel in registers, so a callee ignores the extra ones.
        unsafe { std::mem::transmute::<usize, Function>(self.address())(a, b, c, d, e, f) }
    }
}
