//! Fences that reach us through the kernel: calls that put one in every thread, and trapped
//! instructions.
//!
//! A program may pair such a call with mere compiler fences on its fast paths.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use libc::{
    MEMBARRIER_CMD_GLOBAL, MEMBARRIER_CMD_GLOBAL_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED,
    MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
    MEMBARRIER_CMD_QUERY, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED,
};
use racefuzz_core::engine::{ActorId, Op, OpKind, Ordering};

use super::call::Call;
use crate::arch::SignalContext;
use crate::fence_traps::Trap;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::os::sys::error;
use crate::state::with;

/// The commands that a process must register for, with the command that has the next higher bit.
const PRIVATE: c_int = MEMBARRIER_CMD_PRIVATE_EXPEDITED
    | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE
    | MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ;

const REGISTRATIONS: c_int = PRIVATE << 1 | MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED;
const BARRIERS: c_int = PRIVATE | MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED;

/// Serves `membarrier`. A real registration would outlast the run, and takes milliseconds.
pub fn membarrier(call: &Call) -> isize {
    let (command, flags) = (call.int(0), call.int(1));
    let supported = call.other(libc::SYS_membarrier, []).perform();
    if supported < 0 {
        return supported;
    }
    let supported = supported as c_int & (BARRIERS | REGISTRATIONS);
    let has_valid_flags =
        flags == 0 || (command, flags) == (MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 1);
    let registered = with(|runtime| runtime.process.run.barrier_registrations);
    match command {
        MEMBARRIER_CMD_QUERY if has_valid_flags => return supported as isize,
        _ if !has_valid_flags || command.count_ones() != 1 || command & supported == 0 => {
            return error(libc::EINVAL);
        }
        _ if command & REGISTRATIONS != 0 => {
            with(|runtime| runtime.process.run.barrier_registrations |= command);
        }
        // A library's constructor may have registered with the kernel itself.
        _ if command & PRIVATE != 0 && registered & command << 1 == 0 && call.perform() != 0 => {
            return error(libc::EPERM);
        }
        _ => fence_all_threads(call),
    }
    0
}

/// Lets a thread go on that has come to one of the [traps](crate::fence_traps), and records its
/// fence. False if the illegal instruction at `context` is the program's own.
pub fn pass_trap(context: &SignalContext) -> bool {
    HOT.in_executable(context.address())
        && with(|runtime| {
            let trap = runtime.fence_traps.pass(context.address());
            if matches!(trap, Some(Trap::Fence))
                && Mode::now() == Mode::Program
                && runtime.records_atomics
            {
                // A loop without hooks would fill the trace, and for as long as real time lets it.
                let moment = Some((HOT.steps.load(Relaxed), HOT.budget.load(Relaxed)));
                if std::mem::replace(&mut runtime.fiber().trapped_at, moment) != moment {
                    let statement = runtime.interrupted_at(context);
                    runtime.record_quietly(Op::bare(OpKind::Fence(Ordering::SeqCst), statement));
                }
            }
            trap.is_some()
        })
}

/// Records a `SeqCst` fence in each thread, between two of the running thread's. Threads that
/// have ended count too, since their last stores must be visible after it.
pub fn fence_all_threads(call: &Call) {
    with(|runtime| {
        let (run, current) = (&mut runtime.now.run, runtime.current);
        let is_fenced = |id: &ActorId| *id != current && !runtime.now.fibers[*id].is_harness;
        if run.is_recording() {
            let others = runtime.process.threads.ids().filter(is_fenced);
            let threads = [current].into_iter().chain(others).chain([current]);
            run.record_fences_in_turn(threads, call.place.statement);
        }
    });
}
