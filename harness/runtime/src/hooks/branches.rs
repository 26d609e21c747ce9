//! The hook at the start of each basic block, in a build that records branches.
//!
//! It is no step and costs no budget, so it never changes a schedule.

use crate::arch::Frame;
use crate::hot::HOT;
use crate::mode::Mode;
use crate::state::with;

extern "C" fn enter_block(frame: &Frame) -> usize {
    if HOT.is_recording() && Mode::now() == Mode::Program {
        with(|runtime| {
            let sites = &runtime.sites;
            runtime.now.run.record_branch(runtime.actor, || sites.statement(frame));
        });
    }
    0
}

export! {
    "__sanitizer_cov_trace_pc" => enter_block;
}
