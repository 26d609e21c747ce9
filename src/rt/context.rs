//! What a virtual thread runs on: a [`Host`], and where there are fibers, a [`Fiber`] in its place.
//!
//! A thread that has left no trace in its thread-locals hands its context on to a later one. Any
//! other moves to its host at its end, so that `std` destroys them while it is still in its run.

#![allow(unsafe_code)]

use std::io;

use super::fiber::{self, Fiber};
use super::host::{self, Host};

/// Room for the executor's own frames and for unwinding, however little stack is asked for.
const LEAST_STACK: usize = 64 << 10;

/// How many threads of one run must have ended before their hosts serve that run again. Until then
/// `std` gives each thread an id of its own.
const MOST_RESTING: usize = 64;

/// Stops the running virtual thread until it is resumed.
#[inline]
pub fn suspend() {
    if !fiber::suspend() {
        host::suspend();
    }
}

/// A virtual thread's stack and thread-locals. One that has been resumed must either finish or be
/// [abandoned](Self::abandon).
pub struct Context {
    fiber: Option<Fiber>,
    host: Host,
    stack_size: usize,
}

impl Context {
    /// Runs the thread until it suspends. True if it has finished instead.
    #[inline]
    pub fn resume(&mut self) -> bool {
        if let Some(fiber) = &mut self.fiber {
            let has_returned = fiber.resume();
            if !has_returned || fiber.is_pristine() {
                return has_returned;
            }
            self.fiber = None;
        }
        self.host.resume()
    }

    /// Leaks the memory of an unfinished thread, since others may still borrow from it.
    pub fn abandon(self) {
        _ = std::mem::ManuallyDrop::new(self.fiber);
        self.host.abandon();
    }
}

/// The contexts of one executor. They are kept, since making one costs more than a short run.
#[expect(clippy::vec_box, reason = "a context is moved at every switch")]
pub struct Contexts {
    stack_size: usize,
    main: fn(),
    free: Vec<Box<Context>>,
    /// Those that the current run has used.
    resting: Vec<Box<Context>>,
}

impl Contexts {
    /// Each will call `main`, which must not unwind, with at least `stack_size` bytes of stack.
    pub fn new(stack_size: usize, main: fn()) -> Self {
        let stack_size = stack_size.max(LEAST_STACK);
        Self { stack_size, main, free: Vec::new(), resting: Vec::new() }
    }

    /// A context with at least `stack_size` bytes of stack. A new one's host first calls `prepare`.
    pub fn take(
        &mut self,
        stack_size: usize,
        prepare: impl FnOnce() + Send + 'static,
    ) -> io::Result<Box<Context>> {
        if let Some(index) = self.free.iter().rposition(|free| free.stack_size >= stack_size) {
            return Ok(self.free.swap_remove(index));
        }
        let stack_size = stack_size.max(self.stack_size);
        let (host, storage) = match fiber::is_supported() {
            true => Host::spawn(self.stack_size, prepare, || ())?,
            false => Host::spawn(stack_size, prepare, self.main)?,
        };
        // SAFETY: the context resumes or drops its host only after it has dropped the fiber, and an
        // unfinished one is abandoned.
        let fiber = storage.map(|storage| unsafe { Fiber::new(stack_size, storage, self.main) });
        Ok(Box::new(Context { fiber: fiber.transpose()?, host, stack_size }))
    }

    /// Takes back the context of a finished thread.
    pub fn recycle(&mut self, context: Box<Context>) {
        if context.fiber.is_some() {
            self.resting.push(context);
        }
        if self.resting.len() > MOST_RESTING {
            self.release();
        }
    }

    /// Lets new threads have the contexts of all finished ones.
    pub fn release(&mut self) {
        self.free.append(&mut self.resting);
    }
}
