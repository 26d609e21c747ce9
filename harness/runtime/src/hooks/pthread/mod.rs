//! POSIX and C11 threads, as operations of the engine.
//!
//! libc's own code has no hooks, so none of it runs: each primitive is written again here. Its
//! state stays in the program's object, in glibc's layout. Static initialisers therefore work, and
//! the snapshot covers it. Each function answers 0 or an error number, as the original does.

mod attributes;
mod barrier;
mod c11;
mod cancel;
mod condvar;
pub mod keys;
mod mutex;
mod once;
mod rwlock;
mod semaphore;
mod spin;
mod stream;
pub mod thread;
mod timeout;
mod unwind;

const BUSY: usize = libc::EBUSY as usize;
const DEADLOCK: usize = libc::EDEADLK as usize;
const INVALID: usize = libc::EINVAL as usize;
const TIMED_OUT: usize = libc::ETIMEDOUT as usize;
