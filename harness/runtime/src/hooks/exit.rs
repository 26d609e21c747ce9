//! The program's ends, and its panics.

use std::ffi::{CStr, c_char, c_int};

use racefuzz_core::engine::ActorKind;
use racefuzz_core::run::Panic;
use racefuzz_core::symbols::{Marker, Statement};

use super::exceptions;
use crate::arch::{Cursor, Frame};
use crate::fiber::Place;
use crate::mode::Mode;
use crate::state::with;
use crate::step::{crash, exit_program};

unsafe extern "C" {
    fn __cxa_finalize(library: usize);
    fn fcloseall() -> c_int;
}

/// Destroys the running thread's `thread_local` objects. `exit` does that too.
pub fn destroy_thread_locals() {
    while let Some((destroy, object)) = with(|runtime| runtime.fiber().destructors.pop()) {
        // SAFETY: the program registered this call.
        unsafe { destroy(object) };
    }
}

/// Does what `exit` does: runs destructors and `atexit` handlers, flushes streams, and ends.
pub fn exit_normally(statement: Statement, status: c_int) -> ! {
    if Mode::now() == Mode::Program {
        destroy_thread_locals();
        // SAFETY: the program is exiting, and libc's lists are part of the snapshot.
        unsafe {
            __cxa_finalize(0);
            fcloseall();
        }
    }
    exit_program(statement, status)
}

extern "C" fn exit(frame: &Frame, status: c_int) -> usize {
    exit_normally(Place::of(frame).statement, status)
}

extern "C" fn abort(frame: &Frame) -> usize {
    let cause = with(|runtime| exceptions::termination(runtime.process.output.kept()));
    crash(Place::of(frame).statement, cause.unwrap_or_else(|| "the program aborted".into()))
}

unsafe extern "C" fn fail_assertion(frame: &Frame, condition: *const c_char) -> usize {
    // SAFETY: `assert` passes its condition as a C string.
    let condition = unsafe { CStr::from_ptr(condition) }.to_string_lossy();
    crash(Place::of(frame).statement, format!("assertion `{condition}` failed"))
}

replace! {
    harness:
    exit => exit;
    abort => abort;
    __assert_fail => fail_assertion;
}

/// `resume_unwind` is among this many calls from the start of the unwinding that it asks for.
const RAISING_CALLS: usize = 4;

/// A `panic!` is among this many. That of `thread::scope` has the marker of the loop in which a scope waits.
const PANICKING_CALLS: usize = 10;

/// Notes the unwinding that is about to begin, if it is a panic. Gives the function that unwinds.
unsafe extern "C" fn note_panic(class: &u64, frame_pointer: usize) -> usize {
    if Mode::now() == Mode::Program && !exceptions::is_cxx(*class) {
        // SAFETY: this is the frame pointer that `export_jump` passes.
        let raiser = unsafe { Cursor::above(frame_pointer) };
        with(|runtime| {
            let at = runtime.fault(runtime.sites.walk(raiser));
            let mut markers = runtime.sites.markers_from(raiser).take(RAISING_CALLS);
            let is_resumed = markers.any(|marker| marker == Some(Marker::Resume));
            let mut markers = runtime.sites.markers_from(raiser).take(PANICKING_CALLS);
            let is_scopes = markers.any(|marker| marker == Some(Marker::RetryLoop));
            let panic = Panic::new(at, runtime.process.output.position());
            let (panic, run) = (Panic { is_resumed, ..panic }, &mut runtime.now.run);
            run.note_panic();
            if is_scopes {
                run.fail_scope(at.0);
            }
            // It ends its thread, unless the program turns out to catch it.
            let actor = run.engine.actor(at.0);
            if actor.kind == ActorKind::Thread && actor.lineage.parent.is_some() {
                run.fail_actor(panic.clone());
            }
            runtime.now.panics.push(panic);
        });
    }
    original!(_Unwind_RaiseException).address()
}

// The unwinder must not find a frame of this library on the stack.
export_jump!("_Unwind_RaiseException" => note_panic);
