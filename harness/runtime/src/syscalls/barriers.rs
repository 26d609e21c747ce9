//! Calls that put a fence in every thread.
//!
//! A program may pair one of these with mere compiler fences on its fast paths.

use std::ffi::c_int;

use libc::{
    MEMBARRIER_CMD_GLOBAL, MEMBARRIER_CMD_GLOBAL_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED,
    MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
    MEMBARRIER_CMD_QUERY, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED,
};
use racefuzz_core::engine::ActorId;

use super::call::Call;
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

/// Records a `SeqCst` fence in each thread, between two of the running thread's.
pub fn fence_all_threads(call: &Call) {
    with(|runtime| {
        let (run, current) = (&mut runtime.now.run, runtime.current);
        let is_fenced = |id: &ActorId| *id != current && !runtime.now.fibers[*id].is_harness;
        if run.is_recording() {
            let others = runtime.process.threads.live().filter(is_fenced);
            let threads = [current].into_iter().chain(others).chain([current]);
            run.record_fences_in_turn(threads, call.place.statement);
        }
    });
}
