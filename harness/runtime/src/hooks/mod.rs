//! The functions that the program calls. Each translates, and decides nothing.

mod annotations;
mod atomic;
mod calls;
mod malloc;
mod plain;
mod process;
mod pthread;
mod wide;

pub use self::process::{Main, exit_program};
pub use self::pthread::new_thread;
