//! Running signal handlers.

use std::ffi::c_int;

use racefuzz_core::engine::{Nanos, Op, OpKind};
use racefuzz_core::trace::Event;

use super::actions::{Action, Effect};
use super::{Info, Pending, bit};
use crate::kernel::{traps, waits};
use crate::state::with;
use crate::step::{Place, crash, refuse};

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

/// Has the running thread take the signals that are due. If it has run any handler, says how that
/// would end a wait.
#[inline(always)]
pub fn hear(place: Place) -> Option<Wake> {
    if is_active() { take_all(place) } else { None }
}

/// The same if the thread spins, and so may be waiting for a handler.
#[inline(always)]
pub fn hear_if_spinning(place: Place) {
    if is_active() && with(|runtime| runtime.now.run.engine.actor(runtime.current).is_spinning()) {
        take_all(place);
    }
}

/// Does a `wait` until `deadline`, which signals may end early. It is given the moment at which to
/// give up, and answers false only if that moment has come.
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
    with(|runtime| runtime.process.threads[runtime.current].is_listening = true);
    let is_woken = wait(alarm);
    with(|runtime| runtime.process.threads[runtime.current].is_listening = false);
    match hear(place) {
        _ if !is_woken && alarm == deadline => Wake::TimedOut,
        wake => wake.unwrap_or(Wake::Woken),
    }
}

#[cold]
fn take_all(place: Place) -> Option<Wake> {
    let mut wake = None;
    loop {
        waits::catch_up();
        let next = with(|runtime| {
            let blocked = runtime.process.threads[runtime.current].blocked;
            runtime.process.take_own(runtime.current, !blocked)
        });
        let Some(Pending { info, interrupts }) = next else { return wake };
        let Some(action) = act_on(place, info) else { continue };
        // The first handler that interrupts decides what becomes of the call.
        if matches!(wake, None | Some(Wake::Woken)) {
            let restarts = action.has(libc::SA_RESTART);
            wake = Some(if interrupts { Wake::Interrupted { restarts } } else { Wake::Woken });
        }
    }
}

/// Ends the run if `signal` ends or stops the process.
pub(super) fn end_if_fatal(place: Place, signal: c_int) {
    let what = match with(|runtime| runtime.process.signals.effect(signal)) {
        Effect::Nothing | Effect::Handler => return,
        Effect::Stop => refuse(
            place.statement,
            format!("is stopped by signal {signal}, which is not controlled"),
        ),
        Effect::End if signal == libc::SIGPIPE => {
            "SIGPIPE: a write to a pipe or socket that nobody reads".into()
        }
        Effect::End => traps::crash_by(signal)
            .map_or_else(|| format!("the program was ended by signal {signal}"), String::from),
    };
    crash(place.statement, what)
}

/// Does what the program wants done about a signal. Gives the action if that has a handler.
fn act_on(place: Place, mut info: Info) -> Option<Action> {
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
        let external = Op::bare(OpKind::External, place.statement);
        runtime.now.run.record(Event::quiet(runtime.current, external));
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
    with(|runtime| runtime.process.threads[runtime.current].blocked = blocked);
    Some(action)
}
