//! The entry stub through which the program calls this library.
//!
//! A stub saves the registers that survive a call, and passes them to its Rust function as a
//! [`Frame`], before the program's own arguments. That tells a hook where it was called from. It
//! also means that a stopped thread's whole state is its stack from the frame upward.

use std::arch::naked_asm;

use super::frames::Cursor;

/// What a stub leaves on the stack.
#[repr(C)]
pub struct Frame {
    /// The sixth argument, whose register went to the fifth. Otherwise not part of the state.
    pub sixth_argument: usize,
    /// `r15`, `r14`, `r13`, `r12` and `rbx`.
    pub(super) saved_registers: [usize; 5],
    /// The caller's frame pointer.
    pub frame_pointer: usize,
    /// Where the call returns to.
    pub return_address: usize,
}

impl Frame {
    /// The lowest address of the calling thread's state.
    pub fn state(&self) -> usize {
        self.saved_registers.as_ptr() as usize
    }

    /// The caller's stack pointer.
    pub fn stack_pointer(&self) -> usize {
        self as *const Self as usize + size_of::<Self>()
    }

    /// The caller's frame.
    #[inline(always)]
    pub fn cursor(&self) -> Cursor {
        let (address, frame_pointer) = (self.return_address, self.frame_pointer);
        Cursor { address, frame_pointer, stack_pointer: self.stack_pointer() }
    }

    /// The first argument that was passed on the stack.
    pub fn seventh_argument(&self) -> usize {
        // SAFETY: the caller's stack lies just above a frame.
        unsafe { (self.stack_pointer() as *const usize).read() }
    }
}

/// Wipes what a hook left on the stack and in scratch registers.
///
/// Leftovers such as step counts end up in the unused parts of the program's later frames. While
/// the program's state is compared with itself, they would keep it from ever repeating.
#[unsafe(naked)]
pub unsafe extern "C" fn scrub() {
    naked_asm!(
        "mov rsi, rax",
        "lea rdi, [rsp - 2048]",
        "mov ecx, 256",
        "xor eax, eax",
        "rep stosq",
        "xchg rax, rsi",
        "xor r8d, r8d",
        "xor r9d, r9d",
        "xor r10d, r10d",
        "xor r11d, r11d",
        "ret",
    )
}

/// Defines `name` as a stub for an `extern "C" fn(&Frame, ..)` of up to five more integer
/// arguments, which must set all of its result register.
macro_rules! stub {
    ($(#[$attribute:meta])* $name:ident => $function:path) => {
        #[unsafe(naked)]
        $(#[$attribute])*
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "push rbx", "push r12", "push r13", "push r14", "push r15", "push r9",
                "mov r9, r8", "mov r8, rcx", "mov rcx, rdx", "mov rdx, rsi", "mov rsi, rdi",
                "mov rdi, rsp",
                // If the stack is about to overflow, it should do so here and not while this
                // library's state is half changed.
                "test byte ptr [rsp - 6000], 0",
                "call {function}",
                "add rsp, 48",
                "pop rbp",
                ".cfi_def_cfa rsp, 8",
                "cmp byte ptr [rip + {hot} + {scrubbing}], 0",
                "jne {scrub}",
                "ret",
                ".cfi_endproc",
                function = sym $function,
                hot = sym $crate::hot::HOT,
                scrubbing = const std::mem::offset_of!($crate::hot::Hot, scrubbing),
                scrub = sym $crate::arch::scrub,
            )
        }
    };
}

/// Exports `symbol` as a function that jumps, with the caller's arguments, to the address that
/// `destination` gives. That is an `extern "C" fn`, which is passed the first argument and a frame
/// pointer for [`Cursor::above`].
macro_rules! export_jump {
    ($symbol:expr => $destination:path) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn entry() {
                std::arch::naked_asm!(
                    "push rbp",
                    "mov rbp, rsp",
                    "push rdi", "push rsi", "push rdx", "push rcx", "push r8", "push r9",
                    "mov rsi, rbp",
                    "call {destination}",
                    "pop r9", "pop r8", "pop rcx", "pop rdx", "pop rsi", "pop rdi",
                    "pop rbp",
                    "jmp rax",
                    destination = sym $destination,
                )
            }
        };
    };
}

/// Exports each `name` as a function that does nothing.
macro_rules! export_ignored {
    ($($name:ident)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!("ret")
        }
    )*};
}
