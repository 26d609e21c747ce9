//! System calls, made without libc.
//!
//! These calls come from this library's own code, so they are never intercepted, and they leave the
//! program's `errno` alone.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use crate::arch::layout::PAGE;

/// Makes the system call that libc calls `name`, with each argument cast to a register. That is as
/// unsafe as the call. An error is a negated `errno`.
macro_rules! syscall {
    ($name:ident $(, $argument:expr)* $(,)?) => {
        $crate::arch::syscall(libc::$name, [$($argument as usize),*])
    };
}

/// The address of `value`, as an argument.
pub fn pointer<T>(value: &mut T) -> usize {
    std::ptr::from_mut(value) as usize
}

/// The result of a system call that fails with `errno`.
pub const fn error(errno: i32) -> isize {
    -(errno as isize)
}

/// The kernel's id for this process.
pub fn process_id() -> libc::pid_t {
    // SAFETY: this call has no arguments.
    unsafe { syscall!(SYS_getpid) as libc::pid_t }
}

/// The group of the process `id`, or of this one if that is 0. It is negative if there is none.
pub fn group_of(id: libc::pid_t) -> libc::pid_t {
    // SAFETY: this call takes no pointers.
    unsafe { syscall!(SYS_getpgid, id) as libc::pid_t }
}

/// Maps zeroed memory at `address`, or anywhere if that is 0. It costs nothing until it is used.
pub fn map(address: usize, length: usize) -> Option<usize> {
    let placement = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: these flags never replace a mapping.
    let mapped = unsafe { syscall!(SYS_mmap, address, length, access, flags, usize::MAX) };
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
    unsafe { syscall!(SYS_munmap, range.start, range.len()) };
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
    let pages = range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE;
    // SAFETY: the caller's promise; the three parts lie within `range`.
    unsafe {
        if range.len() < 8 << 20 {
            return bytes(range).fill(0);
        }
        bytes(range.start..pages.start).fill(0);
        syscall!(SYS_madvise, pages.start, pages.len(), libc::MADV_DONTNEED);
        bytes(pages.end..range.end).fill(0);
    }
}

/// Lets `pages` be read, written and executed. False if the system forbids that.
pub fn allow_everything(pages: Range<usize>) -> bool {
    let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
    // SAFETY: the pages lose no right.
    unsafe { syscall!(SYS_mprotect, pages.start, pages.len(), access) == 0 }
}

/// Has the kernel end this process when its parent ends.
pub fn end_with_parent() {
    // SAFETY: this call takes no pointers.
    unsafe { syscall!(SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
}

/// Ends the process at once.
pub fn exit(status: i32) -> ! {
    loop {
        // SAFETY: this call has no preconditions.
        unsafe { syscall!(SYS_exit_group, status) };
    }
}

/// Ends the process, leaving `reason` on standard error for the command to show.
pub fn die(reason: &str) -> ! {
    for part in ["racefuzz runtime: ", reason, "\n"] {
        // SAFETY: the pointer and length are those of a string.
        unsafe { syscall!(SYS_write, 2, part.as_ptr(), part.len()) };
    }
    exit(125)
}

/// This process's limit on descriptors.
pub fn descriptor_limit() -> libc::rlimit {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit outlives the call.
    unsafe { syscall!(SYS_prlimit64, 0, libc::RLIMIT_NOFILE, 0, &raw mut limit) };
    limit
}

/// This process's name, with its zero.
pub fn process_name() -> [u8; 16] {
    let mut name = [0; _];
    // SAFETY: the kernel writes at most a name.
    unsafe { syscall!(SYS_prctl, libc::PR_GET_NAME, &raw mut name) };
    name
}

/// Makes `pages` read-only, or writable again. False if the kernel refuses, as it does once there are
/// too many separate mappings.
///
/// # Safety
/// A fault on them must be handled.
pub unsafe fn set_writable(pages: Range<usize>, is_writable: bool) -> bool {
    let access = libc::PROT_READ | if is_writable { libc::PROT_WRITE } else { 0 };
    // SAFETY: the caller's promise.
    pages.is_empty() || unsafe { syscall!(SYS_mprotect, pages.start, pages.len(), access) } == 0
}

/// Fills `bytes` from `address` in this process. False if that is not readable.
pub fn try_read(address: usize, bytes: &mut [u8]) -> bool {
    let (to, from) = ([bytes.as_mut_ptr() as usize, bytes.len()], [address, bytes.len()]);
    // SAFETY: the kernel writes only to `bytes`, and checks the address.
    let copied =
        unsafe { syscall!(SYS_process_vm_readv, process_id(), to.as_ptr(), 1, from.as_ptr(), 1) };
    copied == bytes.len() as isize
}

/// Waits on `word` or wakes its waiters, among the real threads of this process.
pub fn futex(word: &AtomicU32, command: c_int, value: u32) {
    let command = (command | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: the word outlives the call, which has no timeout.
    unsafe { syscall!(SYS_futex, word.as_ptr(), command, value, 0) };
}
