//! Polling a future on a thread that parks until the future is woken.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;
use racefuzz_core::symbols::Statement;
use rustc_hash::FxHashMap;

use super::watched::Watched;
use crate::rt::{self, Caller, Current, Object};
use crate::thread::Parker;

/// This object's state in a run is the [`Signals`] of the futures that are being driven.
static DRIVEN: Object = Object::new();

/// Signals by their addresses, which are the data of their wakers.
type Signals = FxHashMap<usize, Arc<Signal>>;

/// What a waker wakes. It is not the thread's own parker, whose token the future may be using.
pub struct Signal {
    pub parker: Parker,
    /// A waker cannot know its caller, so wake-ups are shown where their task began.
    pub at: Caller,
    /// Whether the future has been aborted, if it is a task's.
    pub is_aborted: Watched<bool>,
    /// The latest await of the poll that is under way, if a shim has seen one.
    awaits: Mutex<Option<Statement>>,
}

impl Signal {
    pub fn new(at: Caller) -> Arc<Self> {
        let (parker, is_aborted, awaits) = Default::default();
        Arc::new(Self { parker, at, is_aborted, awaits })
    }

    /// The signal that `waker` wakes, unless a combinator has put a waker of its own in between.
    pub fn of(run: Current, waker: &Waker) -> Option<Arc<Self>> {
        run.state(&DRIVEN, |signals: &mut Signals| signals.get(&waker.data().addr()).cloned())
    }

    /// Notes that the future waits at `at`, should its poll now return `Pending`.
    pub fn note_await(&self, run: Current, at: Caller) {
        *self.awaits.lock() = Some(run.statement(at));
    }

    #[track_caller]
    pub fn drive<F: Future>(self: &Arc<Self>, future: F) -> F::Output {
        let waker = Waker::from(Arc::clone(self));
        let (run, key) = (rt::current(), waker.data().addr());
        if let Some(run) = run {
            run.state(&DRIVEN, |signals: &mut Signals| signals.insert(key, Arc::clone(self)));
        }
        let mut future = pin!(future);
        let output = loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => break output,
                Poll::Pending => self.wait(run),
            }
        };
        if let Some(run) = run {
            run.state(&DRIVEN, |signals: &mut Signals| signals.remove(&key));
        }
        output
    }

    fn wait(&self, run: Option<Current>) {
        let Some(run) = run else { return self.parker.park(self.at) };
        let awaits = self.awaits.lock().take().filter(|&awaits| run.is_users(awaits));
        self.parker.park_future(run, awaits.unwrap_or_else(|| run.statement(self.at)), self.at);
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
