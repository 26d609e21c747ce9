//! The program's start, its ends, and its panics.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::run::Panic;
use racefuzz_core::symbols::{Marker, Statement};

use super::exceptions;
use super::pthread::{carry_over_keys, destroy_thread_locals};
use crate::callers::Cursor;
use crate::state::{Mode, with};
use crate::step::{Place, abandon, crash};
use crate::stub::Frame;
use crate::sys::Original;
use crate::{loader, server, snapshot};

/// A C program's `main`.
type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

static START_MAIN: Original = Original::named(c"__libc_start_main");
static RAISE_EXCEPTION: Original = Original::named(c"_Unwind_RaiseException");

static MAIN: OnceLock<Main> = OnceLock::new();
static HAS_REACHED_MAIN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn __cxa_finalize(library: usize);
    fn fcloseall() -> c_int;
}

/// Has the server start the program in a fiber, so that its constructors are under control too.
///
/// C's standard output gets no buffer, so that a report has all that was printed before a crash.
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
    // SAFETY: this is that function's signature, and these are its arguments.
    let start = move |main, arguments, loader_fini| unsafe {
        let original = std::mem::transmute::<usize, StartMain>(START_MAIN.address());
        original(main, count, arguments, init, fini, loader_fini, stack_end)
    };
    if Mode::now() == Mode::Passive {
        return start(main, arguments, loader_fini);
    }
    MAIN.get_or_init(|| main);
    // SAFETY: nothing has used the stream yet.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IONBF, 0) };
    // SAFETY: these are the program's arguments.
    let arguments = unsafe { snapshot::copy_to_heap(arguments as _) } as usize;
    let set_keys = carry_over_keys();
    server::serve(move || {
        set_keys();
        start(main_then_exit, arguments, finalise_executable as *const () as usize)
    })
}

/// Whether the executable's constructors have run, in this run or an earlier one.
pub fn has_reached_main() -> bool {
    HAS_REACHED_MAIN.load(Relaxed)
}

unsafe extern "C" fn main_then_exit(
    count: c_int,
    arguments: *mut *mut c_char,
    environment: *mut *mut c_char,
) -> c_int {
    HAS_REACHED_MAIN.store(true, Relaxed);
    // SAFETY: these are the arguments that libc had for it.
    let status = MAIN.get().map_or(0, |main| unsafe { main(count, arguments, environment) });
    exit_normally(Statement::default(), status)
}

/// Runs the executable's `destructor` functions. The loader's own routine for that would mark its
/// objects as finalised, in memory that no snapshot covers.
unsafe extern "C" fn finalise_executable() {
    const FINI_ARRAY: usize = 26;
    const FINI_ARRAY_SIZE: usize = 28;
    // SAFETY: the loader has read the same tables, which list functions that take no arguments.
    unsafe {
        let executable = loader::executable();
        let entries = (0..).map(|index| *executable.dynamic.add(index));
        let value = |wanted| {
            let mut entries = entries.clone().take_while(|[tag, _]| *tag != 0);
            entries.find(|[tag, _]| *tag == wanted).map_or(0, |[_, value]| value)
        };
        let functions = (executable.base + value(FINI_ARRAY)) as *const unsafe extern "C" fn();
        for index in (0..value(FINI_ARRAY_SIZE) / size_of::<usize>()).rev() {
            (*functions.add(index))();
        }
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

/// Notes the unwinding that was asked for at `address`, if it is a panic. Gives the function that
/// unwinds.
extern "C" fn note_panic(
    class: &u64,
    address: usize,
    frame_pointer: usize,
    stack_pointer: usize,
) -> usize {
    if Mode::now() == Mode::Program && !exceptions::is_cxx(*class) {
        with(|runtime| {
            let at = runtime.act(runtime.sites.walk(address, frame_pointer, stack_pointer));
            let start = Cursor { address, frame_pointer, stack_pointer };
            let mut raisers = runtime.sites.markers_from(start).take(RAISING_CALLS);
            let is_resumed = raisers.any(|marker| marker == Some(Marker::Resume));
            let panic = Panic::new(at, runtime.process.output.position());
            runtime.now.panics.push(Panic { is_resumed, ..panic });
            runtime.now.run.note_panic();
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
        "mov rsi, [rsp + 8]",
        "mov rdx, rbp",
        "lea rcx, [rsp + 16]",
        "call {note_panic}",
        "pop rdi",
        "jmp rax",
        note_panic = sym note_panic,
    )
}
