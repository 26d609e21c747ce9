//! A token that one thread waits for and others give, in a run or outside.

use parking_lot::{Condvar, Mutex};
use racefuzz_core::engine::{Nanos, OpKind, Ordering};
use racefuzz_core::trace::Effect;

use crate::rt::{self, Caller, Current, Object};

/// One wait in this many returns for no reason, where that is allowed.
const SPURIOUS_ONE_IN: usize = 8;

#[derive(Default)]
pub struct Parker {
    object: Object,
    token: Mutex<bool>,
    given: Condvar,
}

impl Parker {
    /// Waits for the token, and takes it.
    pub fn park(&self, at: Caller) {
        if let Some(current) = rt::current() {
            return self.park_until(current, None, at);
        }
        let mut token = self.token.lock();
        self.given.wait_while(&mut token, |token| !*token);
        *token = false;
    }

    /// The same, except that in a run it sometimes returns without the token.
    pub fn park_or_return(&self, at: Caller) {
        match rt::current() {
            Some(run)
                if run.is_spurious(run.op(OpKind::Wait, &self.object, at), SPURIOUS_ONE_IN) =>
            {
                run.yield_now(at)
            }
            _ => self.park(at),
        }
    }

    /// [`Self::park`] in a run, up to `deadline`.
    pub fn park_until(&self, current: Current, deadline: Option<Nanos>, at: Caller) {
        let waiting = current.op(OpKind::Wait, &self.object, at);
        while !self.swap(current, false, at) && current.wait(waiting, &self.object, deadline) {}
    }

    /// Gives the token. Two are no more than one.
    pub fn unpark(&self, at: Caller) {
        match rt::current() {
            Some(current) => {
                self.swap(current, true, at);
                current.wake(&self.object, 1, at);
            }
            None => *self.token.lock() = true,
        }
        self.given.notify_one();
    }

    fn swap(&self, current: Current, new: bool, at: Caller) -> bool {
        let ordering = if new { Ordering::Release } else { Ordering::Acquire };
        let op = current.op(OpKind::Update(ordering), &self.object, at);
        // Destructors give tokens, and others may need them in order to finish.
        if !(new && current.is_over()) {
            current.step(op);
        }
        let old = std::mem::replace(&mut *self.token.lock(), new);
        current.record(op, if old == new { Effect::Same } else { Effect::Changed }, false);
        current.changed(op, u64::from(new).wrapping_sub(old.into()));
        old
    }
}
