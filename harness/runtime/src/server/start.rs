//! Taking control of the process, before libc starts the program.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::OnceLock;

use racefuzz_core::engine::ActorId;
use racefuzz_core::plan::{Plan, Policy, RunConfig};
use racefuzz_core::run::{Pace, Run};
use racefuzz_core::symbols::Statement;
use racefuzz_core::wire::{CONTROL_VARIABLE, Setup};

use super::serve::serve;
use crate::fence_traps::FenceTraps;
use crate::hooks::exit::exit_normally;
use crate::hooks::pthread::keys::carry_over_keys;
use crate::memory::heap::Heap;
use crate::memory::slot::Slots;
use crate::mode::Mode;
use crate::os::loader::{self, Loaded};
use crate::os::model::process::Process;
use crate::os::{control, sys};
use crate::sites::Sites;
use crate::state::{self, RunState, Runtime, with};
use crate::syscalls::processes;
use crate::{channel, debugger};

/// A C program's `main`.
type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

static MAIN: OnceLock<Main> = OnceLock::new();

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static mut environ: *mut *mut c_char;
}

/// Takes over the heap before the executable's constructors run, if the command is there.
#[ctor::ctor(unsafe)]
fn start_up() {
    // SAFETY: no other thread exists yet, and the name is a C string.
    unsafe {
        if libc::getenv(CONTROL_VARIABLE.as_ptr()).is_null() {
            return;
        }
        // A child that runs this executable again must not think that it is being controlled.
        libc::unsetenv(CONTROL_VARIABLE.as_ptr());
        libc::pthread_atfork(None, None, Some(processes::leave_to_child));
    }
    std::panic::set_hook(Box::new(|panic| sys::die(&panic.to_string())));
    control::open();
    let setup: Setup = channel::receive();
    let loaded = Loaded::find();
    debugger::start(loaded.own_code);
    let temporary_dir = CString::new(setup.temporary_dir).unwrap_or_default();
    let process = Process::new(temporary_dir, setup.limits);
    let plan = Plan::undirected(0, Policy::RANDOM, RunConfig::default());
    state::install(Runtime {
        current: ActorId::ROOT,
        actor: ActorId::ROOT,
        is_in_executor: false,
        passes_atomics: false,
        records_atomics: false,
        awaits_test: setup.libtest,
        has_reached_main: false,
        is_forked: false,
        now: RunState::new(Run::new(&plan, false, Pace::Steady)),
        fence_traps: FenceTraps::new(loaded.image.start, &setup.fences),
        sites: Sites::new(loaded.image, &setup.sites, setup.markers),
        statics: Vec::new(),
        heap: Heap::new(),
        slots: Slots::new(loaded.thread_local_size),
        process,
    });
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
        let original =
            std::mem::transmute::<usize, StartMain>(original!(__libc_start_main).address());
        original(main, count, arguments, init, fini, loader_fini, stack_end)
    };
    if Mode::now() == Mode::Passive {
        return start(main, arguments, loader_fini);
    }
    MAIN.get_or_init(|| main);
    // SAFETY: nothing has used the stream yet.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IONBF, 0) };
    // SAFETY: these are the program's arguments.
    let arguments = unsafe { copy_to_heap(arguments as _) } as usize;
    // SAFETY: `environ` is such a list too, and no other thread exists.
    unsafe { environ = copy_to_heap(environ) };
    let set_keys = carry_over_keys();
    serve(move || {
        set_keys();
        start(main_then_exit, arguments, loader::finalise_executable as *const () as usize)
    })
}

unsafe extern "C" fn main_then_exit(
    count: c_int,
    arguments: *mut *mut c_char,
    environment: *mut *mut c_char,
) -> c_int {
    with(|runtime| runtime.has_reached_main = true);
    // SAFETY: these are the arguments that libc had for it.
    let status = MAIN.get().map_or(0, |main| unsafe { main(count, arguments, environment) });
    exit_normally(Statement::default(), status)
}

/// A copy of the arguments or of the environment, where the snapshot covers it. Programs change
/// both in place, as with `strtok`, `getopt` and `setenv`.
///
/// # Safety
/// `list` must be an array of C strings that ends with null.
unsafe fn copy_to_heap(list: *mut *mut c_char) -> *mut *mut c_char {
    // SAFETY: the caller's promise. The block has room for the array and then for all its strings.
    unsafe {
        let given = (0..).map(|index| *list.add(index)).take_while(|string| !string.is_null());
        let strings: Vec<_> = given.map(|it| CStr::from_ptr(it).to_bytes_with_nul()).collect();
        let array = (strings.len() + 1) * size_of::<usize>();
        let size = array + strings.iter().map(|string| string.len()).sum::<usize>();
        let copy = libc::calloc(size, 1).cast::<*mut c_char>();
        let mut next = copy.cast::<c_char>().add(array);
        for (index, string) in strings.into_iter().enumerate() {
            copy.add(index).write(next);
            next.copy_from(string.as_ptr().cast(), string.len());
            next = next.add(string.len());
        }
        copy
    }
}
