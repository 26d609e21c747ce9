//! Starting threads, and joining them.

use std::panic::Location;
use std::sync::Arc;
use std::{fmt, io};

use super::child::{Child, Packet};
use super::{Result, Thread};
use crate::shims::rt;

/// Starts a thread. In a run it is virtual, and starts when the strategy picks it.
///
/// # Panics
///
/// If the thread cannot be made; [`Builder::spawn`] returns that as an error.
#[track_caller]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().spawn(f).expect("failed to spawn thread")
}

/// [`std::thread::Builder`].
#[derive(Debug, Default)]
#[must_use = "a builder starts no thread until `spawn` is called"]
pub struct Builder {
    pub(super) name: Option<String>,
    pub(super) stack_size: Option<usize>,
}

impl Builder {
    /// A thread without a name, with a stack of the usual size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread. Reports use the name too.
    pub fn name(self, name: String) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Gives the thread at least `size` bytes of stack.
    pub fn stack_size(self, size: usize) -> Self {
        Self { stack_size: Some(size), ..self }
    }

    /// Starts the thread, unless the system has no room for it.
    #[track_caller]
    pub fn spawn<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Some(current) = rt::current() else {
            let real = self.into_real().spawn(f)?;
            let thread = Thread::of_real(real.thread().clone());
            return Ok(JoinHandle { joinable: Joinable::Real(real), thread });
        };
        let packet = Packet::new();
        let theirs = Arc::clone(&packet);
        let main = Box::new(move || theirs.deliver(rt::catch(f)));
        let (child, thread) = Child::spawn(current, self, packet, main, Location::caller())?;
        Ok(JoinHandle { joinable: Joinable::Virtual(child), thread })
    }

    pub(super) fn into_real(self) -> std::thread::Builder {
        let mut real = std::thread::Builder::new();
        if let Some(name) = self.name {
            real = real.name(name);
        }
        if let Some(size) = self.stack_size {
            real = real.stack_size(size);
        }
        real
    }
}

/// [`std::thread::JoinHandle`]. Dropping it detaches the thread, which a run unwinds if it
/// outlives the test.
pub struct JoinHandle<T> {
    joinable: Joinable<T>,
    thread: Thread,
}

enum Joinable<T> {
    Real(std::thread::JoinHandle<T>),
    Virtual(Child<T>),
}

impl<T> JoinHandle<T> {
    /// The thread.
    #[must_use]
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Waits for the thread to end, and gives its value or the payload of its panic.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        match self.joinable {
            Joinable::Real(real) => real.join(),
            Joinable::Virtual(child) => child.join(Location::caller()),
        }
    }

    /// Whether the thread has ended.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        match &self.joinable {
            Joinable::Real(real) => real.is_finished(),
            Joinable::Virtual(child) => child.is_finished(Location::caller()),
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}
