//! State that tasks share.

use parking_lot::Mutex;
use racefuzz_core::engine::{OpKind, Ordering};
use racefuzz_core::trace::Effect;

use crate::rt::{self, Caller, Object, StepMode};

/// A value that each use reads or changes in one step, like an atomic.
#[derive(Default)]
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
        if let Some(run) = rt::current() {
            let op = run.op(kind, &self.object, at);
            run.step(op);
            run.record(op, effect, StepMode::Step);
        }
    }
}
