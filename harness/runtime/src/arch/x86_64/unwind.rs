//! The frames that the unwinder passes. They are in assembly, since it must meet no Rust frame.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_void};

use libc::{REG_R12, REG_R13, REG_R14, REG_R15, REG_RBX};

use super::context::SignalContext;
use super::frames::Cursor;
use super::stub::Frame;

/// What the unwinder calls before each frame, with its version, its actions, the exception's class,
/// the exception and the frame's context.
type Visit = unsafe extern "C" fn(c_int, c_int, u64, *mut c_void, *mut c_void) -> c_int;

unsafe extern "C" {
    fn _Unwind_ForcedUnwind();
}

/// Unwinds the running thread with `exception`, as if the program's innermost frame had called the
/// unwinder. Calls `end` if the unwinder meets a frame that it cannot pass.
///
/// # Safety
/// `state` must be that of a live [`Frame`], or the context of a caught system call. Nothing in the
/// frames below it may need to be dropped.
pub unsafe fn unwind_from(
    state: usize,
    exception: *mut c_void,
    visit: Visit,
    end: extern "C" fn() -> !,
) -> ! {
    // SAFETY: the caller's promise.
    unsafe {
        // The ABI aligns a signal's context to 16 bytes, and a frame's state to 8 more than that.
        let (cursor, [r15, r14, r13, r12, rbx]) = if state.is_multiple_of(16) {
            let context = &*(state as *const SignalContext);
            let saved = [REG_R15, REG_R14, REG_R13, REG_R12, REG_RBX].map(|it| context.get(it));
            (Cursor { address: context.address(), ..context.cursor() }, saved)
        } else {
            let frame = &*((state - std::mem::offset_of!(Frame, saved_registers)) as *const Frame);
            (frame.cursor(), frame.saved_registers)
        };
        asm!(
            "mov rbx, [rax]",
            "mov rbp, [rax + 8]",
            "mov rsp, rcx",
            "push rdx",
            "jmp {begin}",
            begin = sym begin,
            in("rax") &[rbx, cursor.frame_pointer],
            in("rcx") cursor.stack_pointer,
            in("rdx") cursor.address,
            in("rdi") exception, in("rsi") visit, in("r8") end,
            in("r12") r12, in("r13") r13, in("r14") r14, in("r15") r15,
            options(noreturn),
        )
    }
}

/// Calls the unwinder, and then the function in `r8`.
#[unsafe(naked)]
unsafe extern "C" fn begin() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push r8",
        "and rsp, -16",
        "call {unwind}@PLT",
        "call [rbp - 8]",
        ".cfi_endproc",
        unwind = sym _Unwind_ForcedUnwind,
    )
}

/// Defines `name` with the arguments of `pthread_once`. If the stub `begin` answers true for the
/// control, it calls the routine and then `complete`. `abort` is the frame's personality function.
macro_rules! once_function {
    ($name:ident, $begin:path, $complete:path, $abort:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                // The address is relative, in four bytes.
                ".cfi_personality 0x1b, {abort}",
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "push rsi",
                "push rdi",
                "call {begin}",
                "test eax, eax",
                "jz 2f",
                "call [rbp - 8]",
                "call {complete}",
                "2: xor eax, eax",
                "leave",
                ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
                abort = sym $abort,
                begin = sym $begin,
                complete = sym $complete,
            )
        }
    };
}
