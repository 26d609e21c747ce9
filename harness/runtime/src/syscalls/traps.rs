//! The handlers of the signals that this library takes for itself: caught system calls, the traps on
//! fences, and crashes.

use std::ffi::c_int;
use std::ops::Range;

use libc::siginfo_t;
use racefuzz_core::run::{End, STACK_OVERFLOW};

use super::call::Call;
use super::{barriers, dispatch, hookless_spin, processes, watchdog};
use crate::arch::SignalContext;
use crate::arch::layout::{PAGE, same_slot};
use crate::fiber::Place;
use crate::memory::statics;
use crate::mode::Mode;
use crate::os::signals::{self, CRASHES, TICK_SIGNAL, bit, crash_by};
use crate::os::{interception, loader, sys, vdso};
use crate::state::with;

const SIGNAL_STACK: usize = 256 << 10;

/// Installs the handlers, and has system calls from outside `own_code` caught.
pub fn take_over(own_code: Range<usize>) -> Result<(), String> {
    with(|runtime| runtime.process.signals.inherit());
    let stack = sys::map(0, SIGNAL_STACK).ok_or("cannot map a signal stack")?;
    let stack = libc::stack_t { ss_sp: stack as _, ss_flags: 0, ss_size: SIGNAL_STACK };
    // SAFETY: the stack is mapped for good.
    unsafe { syscall!(SYS_sigaltstack, &raw const stack) };
    signals::stop_holding_back();
    vdso::reroute();
    if !interception::enable(own_code) {
        return Err(
            "this kernel has no Syscall User Dispatch; Linux 5.11 or later is needed".into()
        );
    }
    // A caught call may block, so its handler runs on the fiber's stack, and is left and entered
    // again by fiber switches. That works because it changes no signal mask.
    signals::handle(libc::SIGSYS, on_call, libc::SA_NODEFER, 0);
    for (signal, _) in CRASHES {
        signals::handle(signal, on_crash, libc::SA_ONSTACK, bit(TICK_SIGNAL));
    }
    watchdog::start();
    Ok(())
}

extern "C" fn on_call(_: c_int, info: &siginfo_t, context: &mut SignalContext) {
    if !Mode::in_fiber() {
        statics::unprotect();
        interception::let_through();
        return context.repeat_call();
    }
    if info.si_code == libc::SI_TKILL {
        hookless_spin::park(context);
    } else {
        answer(context);
    }
    // The mask may have changed while the thread was stopped in here.
    context.set_mask(signals::mask());
}

fn answer(context: &mut SignalContext) {
    let (number, args) = context.call();
    let statement = with(|runtime| runtime.interrupted_at(context));
    // The saved registers are on the fiber's stack, and so part of its state.
    let place = Place { statement, state: &raw const *context as usize };
    let call = Call { number, args, place };
    if processes::starts_elsewhere(&call) {
        processes::prepare_for(&call);
        context.start_process(with(|runtime| runtime.thread().blocked));
    } else if loader::has_code_at(context.address()) {
        context.answer(dispatch::serve_loader(call));
    } else {
        context.answer(dispatch::serve(call));
    }
}

extern "C" fn on_crash(signal: c_int, info: &siginfo_t, context: &mut SignalContext) {
    // SAFETY: the field is plain data, whichever signal it is.
    let address = unsafe { info.si_addr() } as usize;
    if signal == libc::SIGSEGV && statics::note_write(address) {
        return;
    }
    if signal == libc::SIGILL && barriers::pass_trap(context) {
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
        let at = runtime.fault(statement);
        runtime.end_run_from_handler(End::Crash { what, at }, context);
    });
}
