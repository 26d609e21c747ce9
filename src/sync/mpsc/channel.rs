//! What the ends of a channel share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, SendError, TryRecvError, TrySendError};

use racefuzz_core::run::Resource;

use crate::rt::{self, Caller, Key};
use crate::sync::raw::{Deadline, Entered, Monitor};

pub(super) struct Channel<T> {
    /// How many messages may wait. With 0, a sender queues its message all the same, and then waits
    /// until that has been taken.
    bound: usize,
    state: Monitor<State<T>>,
}

struct State<T> {
    queue: VecDeque<T>,
    /// How many messages have been taken.
    received: u64,
    senders: usize,
    has_receiver: bool,
    receiver_waits: bool,
}

impl<T> Channel<T> {
    pub fn new(bound: usize, at: Caller) -> Arc<Self> {
        let state = State {
            queue: VecDeque::new(),
            received: 0,
            senders: 1,
            has_receiver: true,
            receiver_waits: false,
        };
        let channel = Arc::new(Self { bound, state: Monitor::new(state) });
        if let Some(run) = rt::current() {
            run.track(channel.key(), 0, at);
        }
        channel
    }

    fn key(&self) -> Key {
        (Resource::Messages, std::ptr::from_ref(self).addr() as u64)
    }

    /// Notes a change in the number of messages, which leak if the receiver does.
    fn recount(&self, change: i64) {
        if let Some(run) = rt::current() {
            run.with_ledger(|ledger| ledger.recount(self.key(), change));
        }
    }

    fn put(&self, state: &mut State<T>, message: T) {
        state.queue.push_back(message);
        self.recount(1);
    }

    fn take(&self, state: &mut Entered<'_, State<T>>) -> Result<T, TryRecvError> {
        if state.queue.is_empty() {
            let is_over = state.senders == 0;
            return Err(if is_over { TryRecvError::Disconnected } else { TryRecvError::Empty });
        }
        state.received += 1;
        self.recount(-1);
        Ok(state.queue.pop_front().expect("it is not empty"))
    }

    pub fn send(&self, message: T, at: Caller) -> Result<(), SendError<T>> {
        let has_room = |state: &State<T>| state.queue.len() < self.bound.max(1);
        let mut state = (self.state.enter(at))
            .wait_until(Deadline::Never, |state| has_room(state) || !state.has_receiver);
        if !state.has_receiver {
            return Err(SendError(message));
        }
        self.put(&mut state, message);
        if self.bound > 0 || state.receiver_waits {
            return Ok(());
        }
        let before = state.received;
        state = state.wait_until(Deadline::Never, |now| now.received > before || !now.has_receiver);
        if state.received > before {
            return Ok(());
        }
        Err(SendError(state.queue.pop_front().expect("the receiver has left it")))
    }

    pub fn try_send(&self, message: T, at: Caller) -> Result<(), TrySendError<T>> {
        let mut state = self.state.enter(at);
        if !state.has_receiver {
            return Err(TrySendError::Disconnected(message));
        }
        if state.queue.len() >= self.bound.max(state.receiver_waits.into()) {
            return Err(TrySendError::Full(message));
        }
        self.put(&mut state, message);
        Ok(())
    }

    pub fn recv(&self, deadline: Deadline, at: Caller) -> Result<T, RecvTimeoutError> {
        let mut state = self.state.enter(at);
        state.unannounced().receiver_waits = true;
        state = state.wait_until(deadline, |state| !state.queue.is_empty() || state.senders == 0);
        state.unannounced().receiver_waits = false;
        self.take(&mut state).map_err(|error| match error {
            TryRecvError::Empty => RecvTimeoutError::Timeout,
            TryRecvError::Disconnected => RecvTimeoutError::Disconnected,
        })
    }

    pub fn try_recv(&self, at: Caller) -> Result<T, TryRecvError> {
        self.take(&mut self.state.enter(at))
    }

    pub fn add_sender(&self, at: Caller) {
        self.state.enter(at).unannounced().senders += 1;
    }

    pub fn remove_sender(&self, at: Caller) {
        let mut state = self.state.enter(at);
        match state.senders {
            1 => state.senders = 0,
            _ => state.unannounced().senders -= 1,
        }
    }

    pub fn remove_receiver(&self, at: Caller) {
        let mut state = self.state.enter(at);
        state.has_receiver = false;
        if let Some(run) = rt::current() {
            run.with_ledger(|ledger| ledger.remove(self.key()));
        }
        // A sender that waits to hand over its message gets it back.
        let unread = (self.bound > 0).then(|| std::mem::take(&mut state.queue));
        // Their destructors may use the channel.
        drop(state);
        drop(unread);
    }
}
