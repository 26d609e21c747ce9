//! Getting rid of the threads that a run leaves unfinished.
//!
//! Each is unwound from its next step, so that it frees its memory and its locks. Destructors may
//! wait for each other, so the threads take turns. One that cannot finish is leaked with its stack.

use racefuzz_core::engine::{ActorId, Op, OpKind};

use super::execution::{BUDGET, Phase, VirtualThread, with};
use super::{context, host, runner, sites};

/// How many turns each thread gets after the last one finished.
const PATIENCE: u32 = 4096;

/// The payload with which a thread is unwound.
struct RunIsOver;

/// Unwinds every thread that can be unwound. True if that is all of them.
pub fn clear_away() -> bool {
    let inherited = with(|execution| {
        execution.phase = Phase::Teardown;
        execution.threads.len()
    });
    let mut idle_rounds = 0;
    let mut next = 0;
    while idle_rounds < PATIENCE {
        let turn = with(|execution| {
            let waiting = |index: &usize| execution.threads[*index].context.is_some();
            let index = (next..execution.threads.len()).chain(0..next).find(waiting)?;
            (execution.running, execution.budget) = (ActorId(index as u32), BUDGET);
            Some(index)
        });
        let Some(index) = turn else { break };
        idle_rounds += u32::from(index < next);
        next = index + 1;
        // The end of a newer thread is no progress, since another may be spawning them for ever.
        if runner::resume() && index < inherited {
            idle_rounds = 0;
        }
    }
    // What leaked threads own may be borrowed, and its destructors would run outside their thread.
    with(|execution| {
        let left = execution.threads.drain(..).filter(|thread| !thread.is_finished);
        let leak = |mut thread: VirtualThread| {
            thread.context.take().into_iter().for_each(|context| context.abandon());
            std::mem::forget(thread);
        };
        left.map(leak).count() == 0
    })
}

/// Stands for a step.
#[cold]
pub fn step(op: Op) {
    // Releases come from destructors, and are what other threads may be waiting for.
    let is_release = op.kind == OpKind::Unlock || sites::is_counting(op.statement.site);
    let has_budget = with(|execution| {
        execution.budget -= 1;
        execution.budget > 0
    });
    if !(is_release && has_budget) {
        // Even before unwinding, since the program may catch that and come back for ever.
        context::suspend();
    }
    if !is_release {
        unwind();
    }
}

/// Stands for a step that takes a mutex.
#[cold]
pub fn step_gated(op: Op) {
    step(op);
    while with(|execution| execution.objects.slot(op.address).is_some_and(|slot| slot.is_closed)) {
        context::suspend();
    }
}

/// Unwinds the running thread, unless that would abort.
pub fn unwind() {
    if !std::thread::panicking() && !host::is_exiting() {
        std::panic::resume_unwind(Box::new(RunIsOver));
    }
}

/// Leaves the running thread where it is.
pub fn abandon() -> ! {
    loop {
        context::suspend();
    }
}
