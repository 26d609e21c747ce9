//! What a virtual thread runs on: a [`Host`], and where there are fibers, a [`Fiber`] in its place.
//!
//! A thread that has left no trace in its thread-locals hands its context on to a later one. Any
//! other moves to its host at its end, so that `std` destroys them while it is still in its run.

#![allow(unsafe_code)]

#[cfg_attr(
    not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")),
    path = "no_fiber.rs"
)]
mod fiber;
mod host;

use std::io;

use self::fiber::Fiber;
pub use self::fiber::stack_base;
use self::host::Host;
pub use self::host::{is_exiting, is_inside};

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

/// Leaves the running virtual thread where it is, however often it is resumed.
pub fn suspend_for_ever() -> ! {
    loop {
        suspend();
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
    ///
    /// When a fiber suspends, `switch` may put another thread's context in the place of this one and
    /// return true. That thread then goes on, which saves restoring the executor's thread pointer.
    ///
    /// # Safety
    /// `switch` must use no thread-local, since it has those of the thread that has just suspended.
    #[inline]
    pub unsafe fn resume(
        self: &mut Box<Self>,
        mut switch: impl FnMut(&mut Box<Self>) -> bool,
    ) -> bool {
        if self.fiber.is_none() {
            return self.host.resume();
        }
        // None if it comes to a thread that runs on its host.
        let run_fibers = || loop {
            // SAFETY: this is within `restoring_storage`.
            let has_returned = unsafe { self.fiber.as_mut()?.resume() };
            if has_returned || !switch(self) {
                return Some(has_returned);
            }
        };
        // SAFETY: there is a fiber, and by the caller's promise the loop uses no thread-local.
        match unsafe { fiber::restoring_storage(run_fibers) } {
            Some(false) => false,
            Some(true) if self.fiber.as_ref().is_some_and(Fiber::is_pristine) => true,
            _ => {
                self.fiber = None;
                self.host.resume()
            }
        }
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
    /// Those whose threads have ended in the current run.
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
