//! Starting threads.

use std::io;
use std::panic::Location;
use std::sync::Arc;

use racefuzz_core::engine::ActorKind;

use super::JoinHandle;
use super::child::{Child, Packet};
use crate::rt;

/// Starts a thread. In a run it is virtual, and starts when the scheduler picks it.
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
        self.spawn_as(ActorKind::Thread, f)
    }

    /// [`Self::spawn`] for a thread that a run takes for an actor of this `kind`.
    #[track_caller]
    pub(crate) fn spawn_as<F, T>(self, kind: ActorKind, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Some(run) = rt::current() else {
            return self.into_real().spawn(f).map(JoinHandle::of_real);
        };
        let packet = Packet::new(super::model::unclaimed_panics(run));
        let theirs = Arc::clone(&packet);
        let at = Location::caller();
        let main = Box::new(move || theirs.deliver(rt::catch(f)));
        let (child, thread) =
            Child::spawn(run, kind, self.name, self.stack_size, packet, main, at)?;
        Ok(JoinHandle::of_virtual(child, thread))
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
