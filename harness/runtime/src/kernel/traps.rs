//! The signals that this library takes for itself: caught system calls, crashes, and the
//! watchdog's timer.

use std::arch::naked_asm;
use std::ffi::{c_int, c_long};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use libc::{siginfo_t, ucontext_t};
use racefuzz_core::run::{End, STACK_OVERFLOW};
use racefuzz_core::symbols::Statement;

use super::signals::{Set, Signals, bit};
use super::{Call, blind_spin, children, dispatch, vdso, watchdog};
use crate::layout::{PAGE, same_slot};
use crate::state::{Interruption, Mode, Runtime, with};
use crate::step::Place;
use crate::{loader, statics, sys};

const CRASHES: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "segmentation fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGILL, "illegal instruction"),
    (libc::SIGFPE, "arithmetic fault"),
    (libc::SIGTRAP, "breakpoint trap"),
    (libc::SIGABRT, "the program aborted"),
];

const SIGNAL_STACK: usize = 256 << 10;

/// The code whose system calls are never caught.
static OWN_CODE: OnceLock<Range<usize>> = OnceLock::new();

/// The kernel reads this byte at each system call, and sends `SIGSYS` if it is set.
static INTERCEPTING: AtomicBool = AtomicBool::new(false);

/// The real signals that are blocked while no handler of this library runs.
static MASK: AtomicU64 = AtomicU64::new(0);

/// Has the program's system calls caught from now on.
#[inline]
pub fn intercept() {
    INTERCEPTING.store(true, Relaxed);
}

/// Runs `action`, which calls libc, with its system calls let through.
pub fn unintercepted<T>(action: impl FnOnce() -> T) -> T {
    let was = INTERCEPTING.swap(false, Relaxed);
    let result = action();
    INTERCEPTING.store(was, Relaxed);
    result
}

/// What reports call `signal`, if it is a crash.
pub fn crash_by(signal: c_int) -> Option<&'static str> {
    CRASHES.iter().find(|crash| crash.0 == signal).map(|crash| crash.1)
}

/// The real signals that this library handles.
pub(super) fn taken() -> Set {
    CRASHES.iter().fold(bit(libc::SIGSYS) | bit(watchdog::SIGNAL), |set, crash| set | bit(crash.0))
}

/// Whether `address` is in this library's code.
pub(super) fn is_own(address: usize) -> bool {
    OWN_CODE.get().is_some_and(|code| code.contains(&address))
}

type Handler = extern "C" fn(c_int, &siginfo_t, &mut ucontext_t);

/// Installs the handlers, and has system calls from outside `own_code` caught.
pub fn take_over(own_code: Range<usize>) -> Result<(), String> {
    with(|runtime| runtime.process.signals = Signals::inherited());
    let stack = sys::map(0, SIGNAL_STACK).ok_or("cannot map a signal stack")?;
    let stack = libc::stack_t { ss_sp: stack as _, ss_flags: 0, ss_size: SIGNAL_STACK };
    // SAFETY: the stack is mapped for good.
    unsafe { sys::syscall(libc::SYS_sigaltstack, [&raw const stack as usize]) };
    stop_holding_back();
    vdso::reroute();
    OWN_CODE.get_or_init(|| own_code);
    if !dispatch_calls() {
        return Err(
            "this kernel has no Syscall User Dispatch; Linux 5.11 or later is needed".into()
        );
    }
    // A caught call may block, so its handler runs on the fiber's stack, and is left and entered
    // again by fiber switches. That works because it changes no signal mask.
    handle(libc::SIGSYS, on_call, libc::SA_NODEFER);
    for (signal, _) in CRASHES {
        handle(signal, on_crash, libc::SA_ONSTACK);
    }
    handle(watchdog::SIGNAL, watchdog::on_tick, libc::SA_ONSTACK | libc::SA_RESTART);
    watchdog::start();
    Ok(())
}

/// Sets up what a child does not inherit.
pub fn take_over_again() {
    dispatch_calls();
    watchdog::start();
}

fn dispatch_calls() -> bool {
    const PR_SET_SYSCALL_USER_DISPATCH: usize = 59;
    let own_code = OWN_CODE.get().cloned().unwrap_or_default();
    let selector = INTERCEPTING.as_ptr() as usize;
    let args = [PR_SET_SYSCALL_USER_DISPATCH, 1, own_code.start, own_code.len(), selector];
    // SAFETY: the selector is static.
    unsafe { sys::syscall(libc::SYS_prctl, args) == 0 }
}

/// Has the kernel queue every signal but this library's own.
pub fn hold_back() {
    set_mask(!taken());
}

/// Lets signals from outside end the worker again. `SIGPIPE` is always caused by the program, which
/// has its own action for it.
pub fn stop_holding_back() {
    keep_zombies();
    set_mask(bit(libc::SIGPIPE));
}

/// Has children keep their ids until they are waited for, even if the program ignores `SIGCHLD`.
fn keep_zombies() {
    let default = [libc::SIG_DFL, 0, 0, 0];
    // SAFETY: that is the kernel's `struct sigaction`.
    unsafe {
        sys::syscall(
            libc::SYS_rt_sigaction,
            [libc::SIGCHLD as usize, default.as_ptr() as usize, 0, 8],
        )
    };
}

/// Blocks these real signals from now on.
pub fn set_mask(mask: Set) {
    MASK.store(mask, Relaxed);
    block_only(mask);
}

/// Sets the signal mask, and gives the one before.
pub fn block_only(mask: u64) -> u64 {
    let mut old = 0_u64;
    let args = [libc::SIG_SETMASK as usize, &raw const mask as usize, &raw mut old as usize, 8];
    // SAFETY: the masks outlive the call.
    unsafe { sys::syscall(libc::SYS_rt_sigprocmask, args) };
    old
}

/// The kernel's `struct sigaction` for a handler of this library's.
fn action(handler: Handler, flags: c_int, mask: usize) -> [usize; 4] {
    const SA_RESTORER: c_int = 0x0400_0000;

    /// libc's way back from a handler would itself be caught as a system call.
    #[unsafe(naked)]
    unsafe extern "C" fn restore() {
        naked_asm!("mov eax, {}", "syscall", "ud2", const libc::SYS_rt_sigreturn)
    }

    let flags = (flags | libc::SA_SIGINFO | SA_RESTORER) as usize;
    [handler as usize, flags, restore as *const () as usize, mask]
}

fn handle(signal: c_int, handler: Handler, flags: c_int) {
    let mask = match signal {
        libc::SIGSYS => 0,
        // It may raise this one, for when it has returned.
        watchdog::SIGNAL => 1 << (libc::SIGSYS - 1),
        _ => 1 << (watchdog::SIGNAL - 1),
    };
    let action = action(handler, flags, mask);
    // SAFETY: that is the kernel's `struct sigaction`.
    unsafe {
        sys::syscall(libc::SYS_rt_sigaction, [signal as usize, action.as_ptr() as usize, 0, 8])
    };
}

pub(super) fn register(context: &ucontext_t, name: c_int) -> usize {
    context.uc_mcontext.gregs[name as usize] as usize
}

impl Runtime {
    /// The statement at which a signal has stopped the running fiber.
    pub(super) fn interrupted_at(&mut self, context: &ucontext_t) -> Statement {
        let [address, frame, stack] =
            [libc::REG_RIP, libc::REG_RBP, libc::REG_RSP].map(|name| register(context, name));
        // After an overflow the stack pointer is below the stack. A site is just past its instruction.
        let floor = stack.max(self.fiber().lease.stack.0.start);
        if same_slot(floor, self.fiber().lease.handle) {
            self.sites.walk(address + 1, frame, floor)
        } else {
            Statement::default()
        }
    }

    /// Makes the running fiber end as soon as the signal handler returns.
    pub(super) fn end_fiber(&mut self, context: &mut ucontext_t) {
        // SAFETY: the fiber is running, and its frames are abandoned as at the end of any run.
        let trap = unsafe { self.fiber().trap.setup_trap_handler(|| ()) };
        for (name, value) in [
            (libc::REG_RIP, trap.rip),
            (libc::REG_RSP, trap.rsp),
            (libc::REG_RBP, trap.rbp),
            (libc::REG_RDI, trap.rdi),
            (libc::REG_RSI, trap.rsi),
        ] {
            context.uc_mcontext.gregs[name as usize] = value as i64;
        }
    }
}

extern "C" fn on_call(_: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    if !Mode::in_fiber() {
        return let_through(context);
    }
    if info.si_code == libc::SI_TKILL {
        blind_spin::park(context);
    } else {
        answer(context);
    }
    // The mask may have changed while the thread was stopped in here.
    // SAFETY: a signal set begins with the kernel's 64 bits.
    unsafe { (&raw mut context.uc_sigmask).cast::<Set>().write(MASK.load(Relaxed)) };
}

fn answer(context: &mut ucontext_t) {
    let registers =
        [libc::REG_RDI, libc::REG_RSI, libc::REG_RDX, libc::REG_R10, libc::REG_R8, libc::REG_R9];
    let number = register(context, libc::REG_RAX) as c_long;
    let args = registers.map(|name| register(context, name));
    let statement = with(|runtime| runtime.interrupted_at(context));
    // The saved registers are on the fiber's stack, and so part of its state.
    let place = Place { statement, state: &raw const *context as usize };
    let call = Call { number, args, place };
    let result = match number {
        _ if children::starts_elsewhere(&call) => {
            children::prepare_for(&call);
            return make_after_return(context);
        }
        _ if loader::has_code_at(register(context, libc::REG_RIP)) => dispatch::serve_loader(call),
        _ => dispatch::serve(call),
    };
    context.uc_mcontext.gregs[libc::REG_RAX as usize] = result as i64;
}

/// Has a caught call that starts a process made from this library's code once the handler has
/// returned, so that those after it are caught again. The child then blocks what the running thread
/// blocks. This needs no stack, since a child may come back on a new one.
fn make_after_return(context: &mut ucontext_t) {
    static GOES_ON_AT: AtomicUsize = AtomicUsize::new(0);
    static CHILD_MASK: AtomicU64 = AtomicU64::new(0);
    /// The child's arguments, while their registers hold those for `rt_sigprocmask`.
    static SAVED: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

    #[unsafe(naked)]
    unsafe extern "C" fn detour() {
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

    CHILD_MASK.store(with(|runtime| runtime.process.threads[runtime.current].blocked), Relaxed);
    GOES_ON_AT.store(register(context, libc::REG_RIP), Relaxed);
    context.uc_mcontext.gregs[libc::REG_RIP as usize] = detour as *const () as i64;
}

/// Has a caught call made again, and stops catching.
fn let_through(context: &mut ucontext_t) {
    const SYSCALL_LENGTH: i64 = 2;
    statics::unprotect();
    INTERCEPTING.store(false, Relaxed);
    context.uc_mcontext.gregs[libc::REG_RIP as usize] -= SYSCALL_LENGTH;
}

extern "C" fn on_crash(signal: c_int, info: &siginfo_t, context: &mut ucontext_t) {
    // SAFETY: the field is plain data, whichever signal it is.
    let address = unsafe { info.si_addr() } as usize;
    if signal == libc::SIGSEGV && statics::note_write(address) {
        return;
    }
    let name = crash_by(signal).unwrap_or("signal");
    if !Mode::in_fiber() {
        sys::die(&format!("{name} outside the program's threads"));
    }
    with(|runtime| {
        let stack = runtime.fiber().lease.stack.0.start;
        let mut what: String = match signal {
            libc::SIGSEGV if address < stack && same_slot(address, stack) => STACK_OVERFLOW.into(),
            libc::SIGSEGV if address < PAGE && info.si_code != libc::SI_KERNEL => {
                format!("{name}: a null pointer was followed")
            }
            _ => name.into(),
        };
        if runtime.process.signals.is_handled(signal) {
            what += " (the program's handler for it is not run)";
        }
        let statement = runtime.interrupted_at(context);
        let end = End::Crash { what, at: runtime.act(statement) };
        runtime.now.interrupt(Interruption::End(end));
        runtime.end_fiber(context);
    });
}
