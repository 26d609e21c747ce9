//! The entry stub through which the program calls this library.
//!
//! A stub saves the registers that survive a call, and passes them to its Rust function as a
//! [`Frame`], before the program's own arguments. That tells a hook where it was called from. It
//! also means that a stopped thread's whole state is its stack from the frame upward.

use std::arch::naked_asm;
use std::sync::atomic::AtomicBool;

/// What a stub leaves on the stack.
#[repr(C)]
pub struct Frame {
    /// The sixth argument, whose register went to the fifth. Otherwise not part of the state.
    pub sixth_argument: usize,
    saved_registers: [usize; 5],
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

    /// The first argument that was passed on the stack.
    pub fn seventh_argument(&self) -> usize {
        // SAFETY: the caller's stack lies just above a frame.
        unsafe { (self.stack_pointer() as *const usize).read() }
    }
}

/// What a function may rely on when a call that it has made returns.
pub struct Registers {
    pub rbx: usize,
    pub rbp: usize,
    pub r12_to_r15: [usize; 4],
    pub stack_pointer: usize,
    pub address: usize,
}

impl Registers {
    /// Those of the program's innermost frame, given where the running thread's state begins.
    ///
    /// # Safety
    /// `state` must be that of a live [`Frame`], or the context of a caught system call.
    pub unsafe fn at(state: usize) -> Self {
        // The ABI aligns a signal's context to 16 bytes, and a frame's state to 8 more than that.
        if state.is_multiple_of(16) {
            // SAFETY: the caller's promise.
            let context = unsafe { &*(state as *const libc::ucontext_t) };
            let register = |name: i32| context.uc_mcontext.gregs[name as usize] as usize;
            return Self {
                rbx: register(libc::REG_RBX),
                rbp: register(libc::REG_RBP),
                r12_to_r15: [libc::REG_R12, libc::REG_R13, libc::REG_R14, libc::REG_R15]
                    .map(register),
                stack_pointer: register(libc::REG_RSP),
                address: register(libc::REG_RIP),
            };
        }
        let start = state - std::mem::offset_of!(Frame, saved_registers);
        // SAFETY: the caller's promise.
        let frame = unsafe { &*(start as *const Frame) };
        let [r15, r14, r13, r12, rbx] = frame.saved_registers;
        Self {
            rbx,
            rbp: frame.frame_pointer,
            r12_to_r15: [r12, r13, r14, r15],
            stack_pointer: frame.stack_pointer(),
            address: frame.return_address,
        }
    }
}

/// Whether stubs return through [`scrub`].
pub static SCRUBBING: AtomicBool = AtomicBool::new(false);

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
                "cmp byte ptr [rip + {scrubbing}], 0",
                "jne {scrub}",
                "ret",
                ".cfi_endproc",
                function = sym $function,
                scrubbing = sym $crate::stub::SCRUBBING,
                scrub = sym $crate::stub::scrub,
            )
        }
    };
}

/// Exports each `symbol` as a stub for its function.
macro_rules! export {
    ($($symbol:expr => $function:path;)*) => {$(
        const _: () = {
            stub!(#[unsafe(export_name = $symbol)] entry => $function);
        };
    )*};
}
