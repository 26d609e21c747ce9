//! A process of its own for a run that does what a reset cannot undo.
//!
//! All threads are fibers, so `fork` copies a run whole, even half way through. The worker forks
//! just *before* the first such call. The child makes the call, finishes the run and hands back the
//! outcome, while the parent stays as clean as it was. A run that makes no such call pays nothing.

use crate::debugger;
use crate::os::isolated::{self, Isolated};
use crate::state::{Interruption, with};
use crate::step::abandon;

/// Forks a process for the run. Gives the child to the parent, and nothing to the process that is
/// to make the run.
pub fn fork_run() -> Option<Isolated> {
    // Under a debugger there is only one run, and it must stay where the debugger is.
    if debugger::is_present() {
        return None;
    }
    let child = isolated::fork();
    if child.is_none() {
        with(|runtime| runtime.process.signals.hold_back());
    }
    child
}

/// Has the running thread's run go on in a process of its own. Before the snapshot there is nothing
/// to protect: every run begins with what is done then.
pub fn isolate() {
    if with(|runtime| runtime.process.is_resettable())
        && let Some(child) = fork_run()
    {
        with(|runtime| {
            // The child may leave temporary files.
            runtime.process.touched = true;
            runtime.now.interrupt(Interruption::Isolated(child));
        });
        abandon();
    }
    with(|runtime| runtime.process.signals.hold_back());
}
