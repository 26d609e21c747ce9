//! The functions that the program calls. Each translates, and decides nothing.

#[macro_use]
mod route;

mod annotations;
mod atomic;
mod branches;
mod calls;
mod exceptions;
mod malloc;
mod markers;
mod plain;
mod process;
mod pthread;
mod strings;
mod wide;

pub use self::markers::is_heard_at_access;
pub use self::process::{exit_program, has_reached_main};
pub use self::pthread::{
    PosixState, cancel_if_asynchronous, cancel_if_due, cancellable_wait, new_thread,
};
