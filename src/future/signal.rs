//! Polling a future on a thread that parks until the future is woken.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use crate::rt::Caller;
use crate::thread::Parker;

/// What a waker wakes. It is not the thread's own parker, whose token the future may be using.
pub struct Signal {
    pub parker: Parker,
    /// A waker cannot know its caller, so wake-ups are shown where their task began.
    pub at: Caller,
}

impl Signal {
    pub fn new(at: Caller) -> Arc<Self> {
        Arc::new(Self { parker: Parker::default(), at })
    }

    pub fn drive<F: Future>(self: &Arc<Self>, future: F) -> F::Output {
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
