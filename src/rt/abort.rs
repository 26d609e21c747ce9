//! Surviving a panic that cannot unwind, such as one in a destructor during unwinding.
//!
//! `std` calls the panic hook and then `abort`. The hook cannot suspend the thread, since it runs under
//! a lock for which libtest waits before it exits. But POSIX lets a handler of `SIGABRT` cancel an
//! `abort` by never returning, and by then the lock is free. To the rest of the program the thread
//! has merely stopped for ever, just short of the abort.

use std::io::Write;

use racefuzz_core::engine::Step;
use racefuzz_core::run::End;

use super::current::Current;
use super::execution::{Execution, Phase};

/// Ends the run of a thread that is about to abort at `at`, and saves the process if it can.
pub fn intercept(run: Current, message: &str, at: Step) {
    run.with(|execution| end_in_crash(execution, message, at));
    if !signal::arm() {
        // Unlike `eprintln!`, this is not captured, and so is not lost with the process.
        let _ = writeln!(std::io::stderr(), "{}", run.with(last_words));
    }
}

/// [`intercept`] for a panic in a thread-local's destructor, which aborts only if it leaves that.
pub fn intercept_unless_caught(run: Current, message: &str, at: Step) {
    run.with(|execution| execution.thread().crash = Some(Box::new((message.into(), at))));
    signal::arm();
}

fn end_in_crash(execution: &mut Execution, message: &str, at: Step) {
    if execution.phase == Phase::Running {
        let what = format!("abort: {}", message.lines().next().unwrap_or_default());
        execution.end(End::Crash { what, at });
    }
}

/// What to tell the user before the process aborts.
fn last_words(execution: &mut Execution) -> String {
    let setup = execution.setup.clone();
    let mut stranded = setup.heartbeat.stranded.lock();
    let when = if execution.phase == Phase::Teardown {
        " while a thread that outlived its run was being unwound"
    } else {
        *stranded = Some((execution.plan.clone(), execution.conclude()));
        ""
    };
    let finding = stranded.as_ref().map(|(plan, outcome)| (setup.describe)(plan, outcome));
    format!(
        "{}racefuzz: a panic that cannot unwind{when} aborts the process; \
         `cargo racefuzz test` can fuzz such a test",
        finding.unwrap_or_default()
    )
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod signal {
    use std::cell::Cell;
    use std::ffi::c_int;
    use std::{mem, ptr};

    use crate::rt::{context, current};

    thread_local! {
        /// Whether the running thread is about to call `abort`.
        static IS_ARMED: Cell<bool> = const { Cell::new(false) };
    }

    /// Makes the `abort` that follows abandon the running thread instead. False if the program has a
    /// use of its own for the signal.
    pub fn arm() -> bool {
        let handler = on_abort as extern "C" fn(c_int) as libc::sighandler_t;
        // SAFETY: zeros are a valid `sigaction`, and the handler has the signature that its flags
        // stand for. It stays installed, since other tests may be about to need it.
        let is_installed = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGABRT, ptr::null(), &mut action) == 0
                && [libc::SIG_DFL, handler].contains(&action.sa_sigaction)
                && {
                    // The handler never returns, so nothing would unblock the signal.
                    (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_NODEFER);
                    libc::sigaction(libc::SIGABRT, &action, ptr::null_mut()) == 0
                }
        };
        IS_ARMED.set(is_installed);
        is_installed
    }

    extern "C" fn on_abort(signal: c_int) {
        if IS_ARMED.replace(false)
            && let Some(run) = current::current()
        {
            run.with(|execution| {
                if let Some(crash) = execution.thread().crash.take() {
                    super::end_in_crash(execution, &crash.0, crash.1);
                }
            });
            context::suspend_for_ever();
        }
        // SAFETY: both may be called in a handler. Any other abort goes ahead as it would have.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

#[cfg(not(unix))]
mod signal {
    /// Windows ends the process without telling it.
    pub fn arm() -> bool {
        false
    }
}
