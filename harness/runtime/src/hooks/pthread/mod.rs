//! POSIX and C11 threads, as operations of the engine.
//!
//! libc's own code has no hooks, so none of it runs: each primitive is written again here. Its state
//! stays in the program's object, in glibc's layout. Static initialisers therefore work, and the
//! snapshot covers it. Each function answers 0 or an error number, as the original does.

mod attributes;
mod barrier;
mod c11;
mod cancel;
mod condvar;
mod keys;
mod mutex;
mod once;
mod operation;
mod rwlock;
mod semaphore;
mod spin;
mod stream;
mod thread;
mod unwind;

pub use self::cancel::{cancel_if_asynchronous, cancellable_wait, test as cancel_if_due};
pub use self::keys::{carry_over_keys, destroy_thread_locals};
pub use self::operation::Object;
pub use self::thread::new_thread;

/// What these functions keep for each thread.
#[derive(Clone, Default)]
pub struct PosixState {
    /// Unless it has the process's.
    name: Option<attributes::Name>,
    cancellation: cancel::Cancellation,
    /// Its cleanup handlers, the innermost last.
    cleanups: Vec<unwind::Cleanup>,
    /// The `pthread_once` controls whose routines it is in, the innermost last.
    initialising: Vec<usize>,
    /// Whether another thread waits for it to leave a condition variable, to destroy that.
    holds_up_destruction: bool,
    /// The robust mutexes that it holds.
    robust: Vec<usize>,
    /// The streams that it has locked, each as often as it has.
    streams: Vec<usize>,
}

const BUSY: usize = libc::EBUSY as usize;
const DEADLOCK: usize = libc::EDEADLK as usize;
const INVALID: usize = libc::EINVAL as usize;
const TIMED_OUT: usize = libc::ETIMEDOUT as usize;
