//! Stand-ins for [`std::sync::mpsc`]. In a run, an operation that need not wait is one step.

mod channel;

use std::alloc::Layout;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe};
use std::sync::Arc;
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use std::time::Duration;

use self::channel::Channel;
use super::raw::Deadline;
use crate::debug::opaque_debug;
use crate::rt::Caller;

/// A channel that holds any number of messages.
#[must_use]
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = ends(usize::MAX);
    (Sender(sender), receiver)
}

/// A channel that holds up to `bound` messages. With 0, each send waits for its receive.
///
/// # Panics
///
/// If so many messages would not fit in the address space, since `std` allocates room for all.
#[must_use]
#[track_caller]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    assert!(Layout::array::<(usize, T)>(bound).is_ok(), "capacity overflow");
    ends(bound)
}

#[track_caller]
fn ends<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let channel = Channel::new(bound, Location::caller());
    (SyncSender(channel.clone()), Receiver { channel, one_thread_at_a_time: PhantomData })
}

/// Stands in for [`std::sync::mpsc::Sender`].
pub struct Sender<T>(SyncSender<T>);

impl<T> Sender<T> {
    /// Queues `message`, or gives it back if the receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message)
    }
}

impl<T> Clone for Sender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Stands in for [`std::sync::mpsc::SyncSender`].
pub struct SyncSender<T>(Arc<Channel<T>>);

impl<T> SyncSender<T> {
    /// Waits for room and queues `message`, or gives it back if the receiver is gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message, Location::caller())
    }

    /// Queues `message` if that needs no waiting.
    #[track_caller]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message, Location::caller())
    }
}

impl<T> Clone for SyncSender<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.0.add_sender(Location::caller());
        Self(self.0.clone())
    }
}

impl<T> Drop for SyncSender<T> {
    fn drop(&mut self) {
        self.0.remove_sender(Location::caller());
    }
}

/// Stands in for [`std::sync::mpsc::Receiver`].
pub struct Receiver<T> {
    channel: Arc<Channel<T>>,
    one_thread_at_a_time: PhantomData<Cell<()>>,
}

impl<T> RefUnwindSafe for Receiver<T> {}

impl<T> Receiver<T> {
    /// Waits for a message. Fails once there is none and all senders are gone.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.channel.recv(Deadline::Never, Location::caller()).map_err(|_| RecvError)
    }

    /// Like [`Self::recv`], for at most `timeout`.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.channel.recv(Deadline::after(timeout), Location::caller())
    }

    /// A message, if one is there.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.channel.try_recv(Location::caller())
    }

    /// The messages, until all senders are gone.
    #[track_caller]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter { receiver: self, at: Location::caller() }
    }

    /// The messages, until there is none waiting.
    #[track_caller]
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter { receiver: self, at: Location::caller() }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.channel.remove_receiver(Location::caller());
    }
}

// The iterators remember where they were made, since `next` is mostly called from inside `std`.

/// The iterator of [`Receiver::iter`].
pub struct Iter<'a, T: 'a> {
    receiver: &'a Receiver<T>,
    at: Caller,
}

/// The iterator of [`Receiver::try_iter`].
pub struct TryIter<'a, T: 'a> {
    receiver: &'a Receiver<T>,
    at: Caller,
}

/// Like [`Iter`], but it owns the receiver.
pub struct IntoIter<T> {
    receiver: Receiver<T>,
    at: Caller,
}

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.receiver.channel.recv(Deadline::Never, self.at).ok()
    }
}

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.receiver.channel.try_recv(self.at).ok()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.receiver.channel.recv(Deadline::Never, self.at).ok()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    #[track_caller]
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    #[track_caller]
    fn into_iter(self) -> IntoIter<T> {
        IntoIter { receiver: self, at: Location::caller() }
    }
}

macro_rules! debug_iterators {
    ($($name:ident $($lifetime:lifetime)?),*) => {$(
        impl<T> fmt::Debug for $name<$($lifetime,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("rx", &self.receiver).finish()
            }
        }
    )*};
}

opaque_debug!([T] Sender<T>);
opaque_debug!([T] SyncSender<T>);
opaque_debug!([T] Receiver<T>);
debug_iterators!(Iter '_, TryIter '_, IntoIter);
