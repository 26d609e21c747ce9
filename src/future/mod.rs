//! A small executor, whose tasks a run schedules like threads.
//!
//! Each task has a thread to itself, virtual in a run and real outside one. There is no reactor:
//! in a run, a future must be woken by another task or thread of that run.

mod atomic_waker;
mod task;
mod watched;

use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

pub use self::atomic_waker::AtomicWaker;
pub use self::task::{JoinError, JoinHandle, spawn};
use super::rt::{self, Caller};
use super::thread::Parker;

/// Runs `future` to its end on the calling thread.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    Signal::new(Location::caller()).drive(future.into_future())
}

/// Is pending once, so that other tasks may go first and an abort can take effect.
#[track_caller]
pub fn yield_now() -> impl Future<Output = ()> + Send + Sync + Unpin {
    let (at, mut has_yielded) = (Location::caller(), false);
    std::future::poll_fn(move |context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        if let Some(current) = rt::current() {
            current.yield_now(at);
        }
        Poll::Pending
    })
}

/// What a waker wakes. It is not the thread's own parker, whose token the future may be using.
struct Signal {
    parker: Parker,
    /// A waker cannot know its caller, so wake-ups are shown where their task began.
    at: Caller,
}

impl Signal {
    fn new(at: Caller) -> Arc<Self> {
        Arc::new(Self { parker: Parker::default(), at })
    }

    fn drive<F: Future>(self: &Arc<Self>, future: F) -> F::Output {
        let waker = Waker::from(Arc::clone(self));
        let mut future = pin!(future);
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => return output,
                Poll::Pending => self.parker.park(self.at),
            }
        }
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.parker.unpark(self.at);
    }
}
