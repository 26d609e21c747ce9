//! The reference counts of an allocation, as a run sees them.

use racefuzz_core::engine::{Op, OpKind, Ordering};
use racefuzz_core::run::Resource;
use racefuzz_core::trace::Effect;

use crate::rt::{self, Caller, Current, Key, StepMode};

fn key<T: ?Sized>(value: *const T) -> Key {
    (Resource::Arc, value.addr() as u64)
}

/// An access to the counts for which the scheduler has picked its thread.
pub(super) struct Count {
    run: Current,
    op: Op,
}

impl Count {
    /// Ends the history of the address of `value`, whose allocation is new or about to be freed.
    #[inline]
    pub fn forget<T: ?Sized>(value: *const T) {
        if let Some(run) = rt::current() {
            run.forget_counts(value.addr());
            run.with_ledger(|ledger| ledger.remove(key(value)));
        }
    }

    /// Notes that an `Arc` of ours has come to point to `value`, other than as a clone.
    #[inline]
    pub fn adopt<T: ?Sized>(value: *const T, at: Caller) {
        if let Some(run) = rt::current()
            && !run.with_ledger(|ledger| ledger.recount(key(value), 1))
        {
            run.track(key(value), 1, at);
        }
    }

    /// Notes a change in how many of our `Arc`s point to `value`. `std`'s cannot be known to leak.
    #[inline]
    pub fn add_handles<T: ?Sized>(value: *const T, change: i64) {
        if let Some(run) = rt::current() {
            run.with_ledger(|ledger| ledger.recount(key(value), change));
        }
    }

    /// The step of a clone or a drop. Their order rarely matters, and their site says so.
    #[inline]
    pub fn adjust<T: ?Sized>(value: *const T, order: Ordering, at: Caller) -> Option<Self> {
        Some(Self::step(rt::current()?, OpKind::Update(order), value.addr(), true, at))
    }

    /// The step of reading the counts.
    pub fn read<T: ?Sized>(value: *const T, order: Ordering, at: Caller) {
        if let Some(count) = Self::consult(value, OpKind::Load(order), at) {
            count.add(0);
        }
    }

    /// The step of an operation whose result depends on the counts.
    pub fn consult<T: ?Sized>(value: *const T, kind: OpKind, at: Caller) -> Option<Self> {
        Some(Self::step(rt::current()?, kind, value.addr(), false, at))
    }

    fn step(run: Current, kind: OpKind, value: usize, only_counts: bool, at: Caller) -> Self {
        let op = run.count_op(kind, value, only_counts, at);
        run.step_inline(op);
        Self { run, op }
    }

    /// Records that it changed the counts by `delta`; if that is 0, that it only read them.
    pub fn add(&self, delta: i64) {
        let effect = if delta == 0 { Effect::None } else { Effect::Changed };
        self.run.record(self.op, effect, StepMode::Step);
        self.run.changed(self.op, delta.cast_unsigned());
    }

    /// Records that the thread is the only owner, and so sees all that the other owners did.
    pub fn acquire(&self) {
        let load = Op { kind: OpKind::Load(Ordering::Acquire), ..self.op };
        self.run.record(load, Effect::None, StepMode::Quiet);
    }
}
