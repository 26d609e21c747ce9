//! The program's start, its ends, and its panics.

use std::arch::naked_asm;
use std::ffi::{c_char, c_int};

use racefuzz::run::Panic;
use racefuzz::symbols::Statement;

use super::pthread::run_destructors;
use crate::server;
use crate::state::{Mode, with};
use crate::step::{Place, abandon, crash};
use crate::stub::Frame;
use crate::sys::Original;

/// A C program's `main`.
pub type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

static START_MAIN: Original = Original::named(c"__libc_start_main");
static EXIT: Original = Original::named(c"exit");
static ABORT: Original = Original::named(c"abort");
static RAISE_EXCEPTION: Original = Original::named(c"_Unwind_RaiseException");

/// Lets libc run the executable's constructors, and then the server in place of `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: usize,
    arguments: usize,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    type StartMain = unsafe extern "C" fn(Main, usize, usize, usize, usize, usize, usize) -> c_int;
    let main = if Mode::now() == Mode::Passive { main } else { server::stand_in_for(main) };
    // SAFETY: this is that function's signature, and these are its arguments.
    unsafe {
        let original = std::mem::transmute::<usize, StartMain>(START_MAIN.address());
        original(main, count, arguments, init, fini, loader_fini, stack_end)
    }
}

/// Ends the program with `status`, once its other threads have had a moment.
pub fn exit_program(statement: Statement, status: c_int) -> ! {
    with(|runtime| {
        let at = runtime.act(statement);
        runtime.now.exit.get_or_insert((status & 0xff, at));
        runtime.now.run.exit(runtime.current);
    });
    abandon()
}

extern "C" fn exit(frame: &Frame, status: c_int) -> usize {
    if !Mode::in_fiber() {
        // SAFETY: this function has no preconditions.
        return unsafe { EXIT.call([status as usize]) };
    }
    if Mode::now() == Mode::Program {
        run_destructors();
    }
    exit_program(Place::of(frame).statement, status)
}

extern "C" fn abort(frame: &Frame) -> usize {
    if !Mode::in_fiber() {
        // SAFETY: this function has no preconditions.
        return unsafe { ABORT.call([]) };
    }
    crash(Place::of(frame).statement, "the program aborted".into())
}

export! {
    "exit" => exit;
    "abort" => abort;
}

/// Notes a panic whose unwinding was asked for at `address`. Gives the function that unwinds.
extern "C" fn note_panic(address: usize, frame_pointer: usize, stack_pointer: usize) -> usize {
    if Mode::now() == Mode::Program {
        with(|runtime| {
            let at = runtime.act(runtime.sites.walk(address, frame_pointer, stack_pointer));
            runtime.now.panics.push(Panic { at, output_end: runtime.process.output.position() });
        });
    }
    RAISE_EXCEPTION.address()
}

/// Jumps to the original, since the unwinder must not find a frame of this library on the stack.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn _Unwind_RaiseException() {
    naked_asm!(
        "push rdi",
        "mov rdi, [rsp + 8]",
        "mov rsi, rbp",
        "mov rdx, rsp",
        "call {note_panic}",
        "pop rdi",
        "jmp rax",
        note_panic = sym note_panic,
    )
}
