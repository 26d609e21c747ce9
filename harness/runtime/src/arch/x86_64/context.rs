//! The registers of a thread that a signal has stopped.

use std::arch::naked_asm;
use std::ffi::{c_int, c_long};
use std::hash::Hash;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use corosensei::trap::TrapHandlerRegs;
use libc::{
    REG_R8, REG_R9, REG_R10, REG_RAX, REG_RBP, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};

use super::frames::Cursor;

/// What a function may use below its stack pointer.
const RED_ZONE: usize = 128;

/// What the kernel passes to a signal handler. Changes take effect when the handler returns.
#[repr(transparent)]
pub struct SignalContext(libc::ucontext_t);

impl SignalContext {
    pub(super) fn get(&self, register: c_int) -> usize {
        self.0.uc_mcontext.gregs[register as usize] as usize
    }

    fn set(&mut self, register: c_int, value: usize) {
        self.0.uc_mcontext.gregs[register as usize] = value as i64;
    }

    /// The instruction at which the thread goes on.
    pub fn address(&self) -> usize {
        self.get(REG_RIP)
    }

    /// The thread's innermost frame.
    pub fn cursor(&self) -> Cursor {
        let [frame_pointer, stack_pointer] = [REG_RBP, REG_RSP].map(|it| self.get(it));
        // Like a return address, the address must lie past the start of its instruction.
        Cursor { address: self.address() + 1, frame_pointer, stack_pointer }
    }

    /// The lowest address of the stack that the thread may be using.
    pub fn stack_in_use(&self) -> usize {
        self.get(REG_RSP).wrapping_sub(RED_ZONE)
    }

    /// The general and the vector registers.
    pub fn registers(&self) -> impl Hash {
        // SAFETY: the kernel has saved the vector registers.
        let vectors = unsafe { &*self.0.uc_mcontext.fpregs };
        (&self.0.uc_mcontext.gregs[..=REG_RIP as usize], vectors._xmm.map(|xmm| xmm.element))
    }

    /// Sets the real signals that the thread blocks.
    pub fn set_mask(&mut self, mask: u64) {
        // SAFETY: a signal set begins with the kernel's 64 bits.
        unsafe { (&raw mut self.0.uc_sigmask).cast::<u64>().write(mask) };
    }

    /// Has the thread go on in the function that ends its coroutine.
    pub fn enter(&mut self, TrapHandlerRegs { rip, rsp, rbp, rdi, rsi }: TrapHandlerRegs) {
        let values =
            [(REG_RIP, rip), (REG_RSP, rsp), (REG_RBP, rbp), (REG_RDI, rdi), (REG_RSI, rsi)];
        values.into_iter().for_each(|(register, value)| self.set(register, value as usize));
    }

    /// The number and the arguments of a caught system call.
    pub fn call(&self) -> (c_long, [usize; 6]) {
        let registers = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9];
        (self.get(REG_RAX) as c_long, registers.map(|it| self.get(it)))
    }

    /// Sets the result of a caught system call.
    pub fn answer(&mut self, result: isize) {
        self.set(REG_RAX, result as usize);
    }

    /// Has the thread make a caught system call again.
    pub fn repeat_call(&mut self) {
        const SYSCALL_LENGTH: usize = 2;
        self.set(REG_RIP, self.address() - SYSCALL_LENGTH);
    }

    /// Has the thread make a caught call that starts a process. The call is made from this
    /// library's code, so interception can stay on. The child then blocks the signals of
    /// `child_mask`. No stack is used, since the child may come back on a new one.
    pub fn start_process(&mut self, child_mask: u64) {
        static GOES_ON_AT: AtomicUsize = AtomicUsize::new(0);
        static CHILD_MASK: AtomicU64 = AtomicU64::new(0);
        /// The child's arguments, while their registers hold those for `rt_sigprocmask`.
        static SAVED: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

        #[unsafe(naked)]
        unsafe extern "C" fn make_call() {
            naked_asm!(
                "syscall",
                "test rax, rax",
                "jnz 2f",
                "lea rcx, [rip + {saved}]",
                "mov [rcx], rdi", "mov [rcx + 8], rsi", "mov [rcx + 16], rdx", "mov [rcx + 24], r10",
                "mov edi, {set}", "lea rsi, [rip + {mask}]", "xor edx, edx", "mov r10d, 8",
                "mov eax, {number}",
                "syscall",
                "lea rcx, [rip + {saved}]",
                "mov rdi, [rcx]", "mov rsi, [rcx + 8]", "mov rdx, [rcx + 16]", "mov r10, [rcx + 24]",
                "2: jmp qword ptr [rip + {goes_on_at}]",
                saved = sym SAVED,
                set = const libc::SIG_SETMASK,
                mask = sym CHILD_MASK,
                number = const libc::SYS_rt_sigprocmask,
                goes_on_at = sym GOES_ON_AT,
            )
        }

        CHILD_MASK.store(child_mask, Relaxed);
        GOES_ON_AT.store(self.address(), Relaxed);
        self.set(REG_RIP, make_call as *const () as usize);
    }
}

/// Where this library's signal handlers return to. libc's code for that would itself be caught as a
/// system call.
#[unsafe(naked)]
pub unsafe extern "C" fn return_from_handler() {
    naked_asm!("mov eax, {}", "syscall", "ud2", const libc::SYS_rt_sigreturn)
}

/// The frame that a signal has stopped, if `cursor` is at [`return_from_handler`]. Otherwise
/// `cursor`.
///
/// # Safety
/// `cursor` must be a live frame.
pub unsafe fn past_signal_handler(cursor: Cursor) -> Cursor {
    if cursor.address != return_from_handler as *const () as usize {
        return cursor;
    }
    // SAFETY: the kernel puts the context just above the handler's return address.
    unsafe { &*(cursor.stack_pointer as *const SignalContext) }.cursor()
}
