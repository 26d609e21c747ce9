//! The threads that wait for the kernel, each with the attempt that will end its wait.

use std::ffi::c_int;

use racefuzz_core::engine::{ActorId, Actors};

/// A form of a call that never waits, and gives nothing where the real one would. It runs while the
/// runtime is borrowed, and is lent the process `P` that holds it.
pub type Attempt<'a, P> = dyn FnMut(&mut P) -> Option<isize> + 'a;

pub struct IoWaiter<P> {
    pub thread: ActorId,
    /// The attempt lies on the stack of its thread, which is stopped.
    pub attempt: *mut Attempt<'static, P>,
    pub result: Option<isize>,
    /// If the thread waits for a lock on a file: the descriptor, and the word for the lock in
    /// `/proc`. A record lock has none, since a process never waits for its own.
    pub file_lock: Option<(c_int, Option<&'static str>)>,
}

pub struct Waits<P>(pub Vec<IoWaiter<P>>);

impl<P> Default for Waits<P> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<P> Waits<P> {
    pub fn threads(&self) -> Actors {
        self.0.iter().map(|waiter| waiter.thread).collect()
    }

    /// Makes no more attempts for `thread`, and gives the result of the one that has succeeded.
    pub fn end(&mut self, thread: ActorId) -> Option<isize> {
        let index = self.0.iter().position(|waiter| waiter.thread == thread)?;
        self.0.remove(index).result
    }
}
