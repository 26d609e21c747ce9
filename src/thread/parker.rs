//! A token that one thread waits for and others give, in a run or outside.

use parking_lot::{Condvar, Mutex};
use racefuzz_core::engine::{Nanos, OpKind, Ordering};
use racefuzz_core::symbols::Statement;
use racefuzz_core::trace::Effect;

use crate::rt::{self, Caller, Current, Object, StepMode};

#[derive(Default)]
pub struct Parker {
    object: Object,
    token: Mutex<bool>,
    given: Condvar,
}

impl Parker {
    /// Waits for the token, and takes it.
    pub fn park(&self, at: Caller) {
        if let Some(run) = rt::current() {
            return self.park_until(run, None, at);
        }
        let mut token = self.token.lock();
        self.given.wait_while(&mut token, |token| !*token);
        *token = false;
    }

    /// [`Self::park`], except that in a run it sometimes returns without the token.
    pub fn park_or_return(&self, at: Caller) {
        match rt::current() {
            Some(run) if run.is_spurious(run.op(OpKind::Wait, &self.object, at)) => {
                run.yield_now(at)
            }
            _ => self.park(at),
        }
    }

    /// [`Self::park`] in a run, up to `deadline`.
    pub fn park_until(&self, run: Current, deadline: Option<Nanos>, at: Caller) {
        let waiting = run.op(OpKind::Wait, &self.object, at);
        while !self.swap(run, false, at) && run.wait(waiting, deadline) {}
    }

    /// [`Self::park`] in a run, for a future that is suspended at the await `awaits`.
    pub fn park_future(&self, run: Current, awaits: Statement, at: Caller) {
        let address = run.op(OpKind::Wait, &self.object, at).address;
        run.suspend_future(awaits, address, || self.swap(run, false, at));
    }

    /// Gives the token. Two are no more than one.
    pub fn unpark(&self, at: Caller) {
        match rt::current() {
            Some(run) => {
                self.swap(run, true, at);
                run.wake(run.op(OpKind::Wake, &self.object, at), 1);
            }
            None => *self.token.lock() = true,
        }
        self.given.notify_one();
    }

    fn swap(&self, run: Current, new: bool, at: Caller) -> bool {
        let ordering = if new { Ordering::Release } else { Ordering::Acquire };
        let op = run.op(OpKind::Update(ordering), &self.object, at);
        // Destructors give tokens, and others may need them in order to finish.
        if !(new && run.is_over()) {
            run.step(op);
        }
        let old = std::mem::replace(&mut *self.token.lock(), new);
        run.record(op, if old == new { Effect::Same } else { Effect::Changed }, StepMode::Step);
        run.changed(op, u64::from(new).wrapping_sub(old.into()));
        old
    }
}
