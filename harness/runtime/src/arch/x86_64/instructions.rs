//! Instructions that Rust has no words for.

use std::arch::asm;
use std::ffi::{c_int, c_long};
use std::sync::atomic::AtomicU32;

/// A byte that raises `SIGILL` where an instruction begins. Debuggers keep `int3` for themselves.
pub const ILLEGAL_INSTRUCTION: u8 = 0x06;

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

/// The machine code of a function that makes system call `number` with its own arguments.
pub fn system_call_code(number: c_long) -> [u8; 8] {
    let [low, high, ..] = number.to_le_bytes();
    // mov eax, number; syscall; ret
    [0xb8, low, high, 0, 0, 0x0f, 0x05, 0xc3]
}

/// Makes `clone` with `flags`, for a thread that sleeps on `is_dismissed` until that is set, and
/// then ends. Gives the result of the call.
///
/// # Safety
/// The calling thread must block every signal, since the new thread has no stack of its own.
pub unsafe fn clone_sleeper(flags: c_int, is_dismissed: &'static AtomicU32) -> isize {
    let id: isize;
    // SAFETY: the new thread takes no signal, uses neither a stack nor thread-locals, and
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
    id
}

/// The register that says which block of thread-locals is the current one.
pub struct ThreadPointer {
    handle: usize,
    /// Whether the kernel allows `wrfsbase`, which is much faster than a system call.
    has_instruction: bool,
}

impl ThreadPointer {
    pub fn new() -> Self {
        const HWCAP2_FSGSBASE: u64 = 2;
        // SAFETY: this only reads the auxiliary vector.
        let features = unsafe { libc::getauxval(libc::AT_HWCAP2) };
        Self { handle: 0, has_instruction: features & HWCAP2_FSGSBASE != 0 }
    }

    /// Makes the thread-locals of the thread whose `pthread_t` is `handle` the current ones.
    ///
    /// # Safety
    /// No real thread may be using them, and no reference to a thread-local may be live.
    #[inline(always)]
    pub unsafe fn set(&mut self, handle: usize) {
        const ARCH_SET_FS: usize = 0x1002;
        if std::mem::replace(&mut self.handle, handle) == handle {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe {
            if self.has_instruction {
                asm!("wrfsbase {}", in(reg) handle, options(nostack, preserves_flags));
            } else {
                syscall(libc::SYS_arch_prctl, [ARCH_SET_FS, handle]);
            }
        }
    }
}

/// The stack pointer.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The frame pointer.
#[inline(always)]
pub fn frame_pointer() -> usize {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe { asm!("mov {}, rbp", out(reg) pointer) };
    pointer
}

/// Does nothing, but keeps the calling function from being removed or merged with another.
#[inline(always)]
pub fn distinct_no_op() {
    // SAFETY: these instructions have no effect.
    unsafe { asm!("nop", "nop") };
}

/// Replaces the value of `word` by `new` if it is `expected`, atomically. Gives the old value.
///
/// # Safety
/// `word` must be aligned and writable.
pub unsafe fn compare_and_swap_wide(word: *mut u128, expected: u128, new: u128) -> u128 {
    // SAFETY: the caller vouches for the word.
    unsafe {
        let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
        // The intrinsic needs libatomic unless it is inlined. LLVM keeps `rbx` for itself.
        asm!(
            "xchg rbx, rsi",
            "lock cmpxchg16b [rdi]",
            "mov rbx, rsi",
            in("rdi") word,
            inout("rsi") new as u64 => _,
            in("rcx") (new >> 64) as u64,
            inout("rax") low,
            inout("rdx") high,
            options(nostack),
        );
        u128::from(high) << 64 | u128::from(low)
    }
}
