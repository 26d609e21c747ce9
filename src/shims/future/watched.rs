//! State that tasks share.

use parking_lot::Mutex;

use crate::engine::{OpKind, Ordering};
use crate::shims::rt::{self, Caller, Object};
use crate::trace::Effect;

/// A value that each use reads or changes in one step, like an atomic.
pub struct Watched<T> {
    object: Object,
    value: Mutex<T>,
}

impl<T> Watched<T> {
    pub fn new(value: T) -> Self {
        Self { object: Object::new(), value: Mutex::new(value) }
    }

    pub fn read<R>(&self, at: Caller, f: impl FnOnce(&T) -> R) -> R {
        self.announce(OpKind::Load(Ordering::Acquire), Effect::None, at);
        f(&self.value.lock())
    }

    /// `f` must not run the program's code, which could switch threads with the lock held.
    pub fn update<R>(&self, at: Caller, f: impl FnOnce(&mut T) -> R) -> R {
        self.announce(OpKind::Update(Ordering::AcqRel), Effect::Changed, at);
        f(&mut self.value.lock())
    }

    fn announce(&self, kind: OpKind, effect: Effect, at: Caller) {
        if let Some(current) = rt::current() {
            let op = current.op(kind, &self.object, at);
            current.step(op);
            current.record(op, effect, false);
        }
    }
}
