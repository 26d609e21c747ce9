//! All that depends on the processor.
//!
//! A port adds a folder beside `x86_64`, names it here and in the crate's `cfg`, and supplies the
//! items below and these macros. No other module has assembly or names a register.
//!
//! | Macro | Defines |
//! |---|---|
//! | `stub!` | An entry that passes a [`Frame`] to a hook, before the program's own arguments |
//! | `export_jump!` | A function that asks where to go, and jumps there without leaving a frame |
//! | `export_ignored!` | Functions that only return |
//! | `export_plain!`, `export_load!` | Hooks with a fast path. A port may begin with plain stubs |
//! | `once_function!` | The frame of `pthread_once`, through which the routine may unwind |
//!
//! A port must also check what has no assembly but follows glibc's ABI: the layouts of the objects
//! in `hooks/pthread`, and which arguments of a 128-bit exchange are passed in registers.

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64;
#[cfg(target_arch = "x86_64")]
use self::x86_64 as port;

// Numbers and layouts that glibc, Linux and `std` choose for each processor.
pub use self::port::abi::{
    ADDRESS_BITS, FREE_SPIN_LOCK, HASH_GROUP_SIZE, MAP_LOW, THREAD_ID_OFFSET, VDSO_FUNCTIONS,
    thread_local_reach, thread_locals_start,
};
// The registers of a thread that a signal has stopped.
pub use self::port::context::{SignalContext, past_signal_handler, return_from_handler};
// Walking a stack.
pub use self::port::frames::{Cursor, Rule};
// Instructions that Rust has no words for.
pub use self::port::instructions::{
    ILLEGAL_INSTRUCTION, ThreadPointer, clone_sleeper, compare_and_swap_wide, distinct_no_op,
    frame_pointer, stack_pointer, syscall, system_call_code,
};
// What a stub leaves on the stack, and how it clears that.
pub use self::port::stub::{Frame, scrub};
// Unwinding a thread from the program's innermost frame.
pub use self::port::unwind::unwind_from;
// Where the program's memory lies, and the system calls that newer processors lack.
pub use self::port::{layout, legacy};
