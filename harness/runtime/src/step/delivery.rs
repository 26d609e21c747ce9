//! Running the program's signal handlers.
//!
//! A handler is instrumented code, and so must not start at just any moment. The kernel therefore
//! never runs one. The runtime keeps the actions and masks, and a thread runs handlers when it
//! makes a system call, while it waits in one, and while it spins.

use std::ffi::c_int;

use racefuzz_core::engine::{Nanos, Op, OpKind};

use super::{crash, refuse};
use crate::fiber::Place;
use crate::os::model::actions::Disposition;
use crate::os::model::threads::Pending;
use crate::os::signals::{self, Action, Info, bit};
use crate::state::with;

/// How a wait has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wake {
    /// By a wake-up, or for no reason that concerns the caller.
    Woken,
    TimedOut,
    /// By a signal whose handler has run. It `restarts` calls if it has `SA_RESTART`.
    Interrupted {
        restarts: bool,
    },
}

#[inline(always)]
fn is_active() -> bool {
    with(|runtime| runtime.process.signals.is_active)
}

/// Fires the timers that are due, lets children come to rest, and wakes the threads whose waits
/// have ended or that have a signal to take.
pub fn catch_up() {
    with(|runtime| {
        let (run, process) = (&mut runtime.now.run, &mut runtime.process);
        process.fire_timers(run.engine.now());
        process.run.children.settle();
        let woken = process.due_threads(Some(runtime.current));
        if !woken.is_empty() {
            run.interrupt(woken);
        }
    });
}

/// Has the running thread take the signals that are due. If it has run any handler, says how that
/// would end a wait.
#[inline(always)]
pub fn take_signals(place: Place) -> Option<Wake> {
    if is_active() { take_all(place) } else { None }
}

/// Has the running thread take its signals if it spins, since it may be waiting for a handler.
#[inline(always)]
pub fn take_signals_if_spinning(place: Place) {
    if is_active() && with(|runtime| runtime.now.run.engine.actor(runtime.actor).is_spinning()) {
        take_all(place);
    }
}

/// Does a `wait` until `deadline`, which signals may end early. `wait` is given the moment at which
/// to give up, and answers false only if that moment has come.
#[inline(always)]
pub fn interruptibly(
    place: Place,
    deadline: Option<Nanos>,
    wait: impl FnOnce(Option<Nanos>) -> bool,
) -> Wake {
    let mut alarm = deadline;
    if is_active() {
        if let Some(wake) = take_all(place) {
            return wake;
        }
        alarm = deadline.into_iter().chain(with(|runtime| runtime.process.next_alarm())).min();
    }
    with(|runtime| runtime.thread().is_listening = true);
    let is_woken = wait(alarm);
    with(|runtime| runtime.thread().is_listening = false);
    match take_signals(place) {
        _ if !is_woken && alarm == deadline => Wake::TimedOut,
        wake => wake.unwrap_or(Wake::Woken),
    }
}

#[cold]
fn take_all(place: Place) -> Option<Wake> {
    let mut wake = None;
    loop {
        catch_up();
        let next = with(|runtime| {
            let blocked = runtime.thread().blocked;
            runtime.process.take_own(runtime.current, !blocked)
        });
        let Some(Pending { info, interrupts }) = next else { return wake };
        let Some(action) = deliver(place, info) else { continue };
        // The first handler that interrupts decides what becomes of the call.
        if matches!(wake, None | Some(Wake::Woken)) {
            let restarts = action.has(libc::SA_RESTART);
            wake = Some(if interrupts { Wake::Interrupted { restarts } } else { Wake::Woken });
        }
    }
}

/// Ends the run if `signal` ends or stops the process.
pub fn end_if_fatal(place: Place, signal: c_int) {
    let what = match with(|runtime| runtime.process.signals.disposition(signal)) {
        Disposition::Nothing | Disposition::Handler => return,
        Disposition::Stop => refuse(
            place.statement,
            format!("is stopped by signal {signal}, which is not controlled"),
        ),
        Disposition::End if signal == libc::SIGPIPE => {
            "SIGPIPE: a write to a pipe or socket that nobody reads".into()
        }
        Disposition::End => signals::crash_by(signal)
            .map_or_else(|| format!("the program was ended by signal {signal}"), String::from),
    };
    crash(place.statement, what)
}

/// Does what the program wants done about a signal. Gives the action if that has a handler.
fn deliver(place: Place, mut info: Info) -> Option<Action> {
    type Handler = unsafe extern "C" fn(c_int, &mut Info, &mut libc::ucontext_t);
    let signal = info.signal;
    end_if_fatal(place, signal);
    let (action, blocked) = with(|runtime| {
        let (signals, thread) =
            (&mut runtime.process.signals, &mut runtime.process.threads[runtime.current]);
        let (action, blocked) =
            (Some(signals.action(signal)).filter(|_| signals.is_handled(signal))?, thread.blocked);
        thread.blocked |= action.mask | if action.has(libc::SA_NODEFER) { 0 } else { bit(signal) };
        if action.has(libc::SA_RESETHAND) {
            signals.set_action(signal, Action { handler: libc::SIG_DFL, ..action });
        }
        // The handler comes after the call that has sent the signal.
        runtime.record_quietly(Op::bare(OpKind::External, place.statement));
        runtime.now.run.outside_input();
        runtime.process.run.watched.close_duplicates(runtime.current);
        Some((action, blocked))
    })?;
    // SAFETY: a context is plain data, and the program gave this function for this signal.
    unsafe {
        std::mem::transmute::<usize, Handler>(action.handler)(
            signal,
            &mut info,
            &mut std::mem::zeroed(),
        );
    }
    with(|runtime| runtime.thread().blocked = blocked);
    Some(action)
}
