//! The kernel, as the program sees it.
//!
//! While a fiber runs, Syscall User Dispatch turns every system call from outside this library
//! into a signal, whether it comes from libc or from inline assembly. So nothing reaches the
//! kernel unseen. Waits, time, signals and randomness are modelled; the rest is really done.
//! `dispatch` says which module serves which call.
//!
//! The programs in `targets/c/differential` compare each modelled call with the real one. What
//! cannot be modelled faithfully is refused by name.

mod barriers;
mod blind_spin;
mod call;
mod children;
mod cpus;
mod dispatch;
mod effects;
mod file_times;
mod files;
mod folders;
mod futex;
mod ids;
mod ipc;
mod isolation;
mod leftovers;
mod limits;
mod memory;
mod multiplex;
mod network;
mod output;
mod paths;
mod process;
mod procfs;
mod proxies;
mod random;
mod signals;
mod threads;
mod time;
mod timerfd;
mod timers;
mod transfer;
mod traps;
mod vdso;
mod waits;
mod watchdog;
mod watched;

pub use self::blind_spin::BlindSpin;
pub use self::call::{Call, LEAVE_OUT};
pub use self::cpus::current as current_cpu;
pub use self::dispatch::serve;
pub use self::isolation::{Isolated, fork_run, hand_back, is_isolated};
pub use self::process::Process;
pub use self::signals::{Wake, hear_if_spinning, interruptibly};
pub use self::time::at as deadline_at;
pub use self::traps::{block_only, intercept, take_over, unintercepted};
pub use self::watchdog::ticks;
