//! Linux's system calls, as the program sees them.
//!
//! While a fiber runs, Syscall User Dispatch turns every system call from outside this library
//! into a signal, whether it comes from libc or from inline assembly. So nothing reaches the
//! kernel unseen. Waits, time, signals and randomness are modelled; the rest is really done.
//! [`dispatch`] says which module serves which call.
//!
//! The programs in `targets/c/differential` compare each modelled call with the real one. What
//! cannot be modelled faithfully is refused by name.

mod barriers;
pub mod call;
pub mod cpus;
pub mod dispatch;
mod effects;
mod file_times;
mod futex;
mod hookless_spin;
mod ids;
mod ipc;
pub mod isolation;
mod kill;
mod leftovers;
mod limits;
mod memory;
mod multiplex;
mod network;
mod open;
mod ordering;
mod output;
mod paths;
mod proc_paths;
pub mod processes;
mod proxies;
mod random;
mod signal_calls;
mod sleep;
pub mod time;
mod timerfd;
mod timers;
mod transfer;
pub mod traps;
mod waits;
mod watch;
pub mod watchdog;
