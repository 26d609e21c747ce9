//! The sampler inside the program.
//!
//! # Why a report is a race
//!
//! The second thread is in our signal handler, at its access, so it has released nothing since. If
//! the first has released nothing since its own access either, nothing orders the two. Every way to
//! release must therefore move the first thread's clock or end its watch:
//!
//! | A thread releases by | Seen by |
//! |---|---|
//! | An atomic operation or a fence | Its hook, in [`atomics`] |
//! | Calling a shared library: `free`, a lock, a system call | A thunk in the import slot, from [`imports`] |
//! | Calling one through a pointer, from C or C++ | A thunk in [`indirect`] |
//! | An unhooked atomic instruction, a `syscall`, or calling unhooked code in the executable | A breakpoint there, in [`breakpoints`] |
//! | Returning to any of that code, as from `pthread_once`'s callback | Breakpoints on the exits of the function that [`callers`] finds |
//! | Returning from a signal handler | The wrapper in [`signals`] |
//! | Ending | A key's destructor, in [`startup`] |
//!
//! Both accesses are plain instructions from the command's table, so neither is ever an atomic.

mod atomics;
mod breakpoints;
mod callers;
mod hardware;
mod image;
mod imports;
mod indirect;
mod interpose;
mod journal;
mod lock;
mod log_file;
mod original;
mod pacer;
mod problem;
mod program;
mod sampler;
mod signals;
mod startup;
mod state;
mod sys;
mod thread;
mod trap;
mod watches;

use self::sampler::Sampler;
use self::state::Process;

#[used]
#[unsafe(link_section = ".init_array.00101")]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        interpose::resolve_all();
        startup::start();
    }
    construct
};

#[used]
#[unsafe(link_section = ".fini_array.00101")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destruct() {
        if let Some(process) = Process::get() {
            signals::blocked(|| process.with_sampler(Sampler::flush));
        }
    }
    destruct
};

#[cfg(feature = "in-process")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    sys::complain(format_args!("racefuzz: the sampler has a bug: {info}\n"));
    // SAFETY: it takes no arguments.
    unsafe { libc::abort() }
}
