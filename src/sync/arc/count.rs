//! The reference counts of an allocation, as a run sees them.
//!
//! An `Arc` is only `std`'s, with no room for an identity, which is what lets it pass through raw
//! pointers and unsized coercions. So each run keeps a table from allocation to identity.

use racefuzz_core::engine::{Op, OpKind, Ordering};
use racefuzz_core::run::Resource;
use racefuzz_core::trace::Effect;
use rustc_hash::FxHashMap;

use crate::rt::{self, Caller, Current, Key, Object};

/// Its state in a run is the [`Table`].
static TABLE: Object = Object::new();

/// From the address of a value to the [`Op::address`] of its counts.
type Table = FxHashMap<usize, u64>;

fn key<T: ?Sized>(value: *const T) -> Key {
    (Resource::Arc, value.addr() as u64)
}

/// An access to the counts whose turn has come.
pub(super) struct Count {
    run: Current,
    op: Op,
}

impl Count {
    /// Ends the history of the address of `value`, whose allocation is new or about to be freed.
    #[inline]
    pub fn forget<T: ?Sized>(value: *const T) {
        if let Some(run) = rt::current() {
            run.state(&TABLE, |table: &mut Table| table.remove(&value.addr()));
            run.untrack(key(value));
        }
    }

    /// Notes that an `Arc` of ours has come to point to `value`, other than as a clone.
    #[inline]
    pub fn adopt<T: ?Sized>(value: *const T, at: Caller) {
        if let Some(run) = rt::current().filter(|run| !run.recount(key(value), 1)) {
            run.track(key(value), 1, at);
        }
    }

    /// Notes a change in how many of our `Arc`s point to `value`. `std`'s cannot be known to leak.
    #[inline]
    pub fn add_handles<T: ?Sized>(value: *const T, change: i64) {
        if let Some(run) = rt::current() {
            run.recount(key(value), change);
        }
    }

    /// The step of a clone or a drop. Their order rarely matters, and their site says so.
    #[inline]
    pub fn adjust<T: ?Sized>(value: *const T, order: Ordering, at: Caller) -> Option<Self> {
        let run = rt::current()?;
        Some(Self::step(run, value.addr(), run.count_op(OpKind::Update(order), &TABLE, at)))
    }

    /// The step of an operation whose result depends on the counts.
    pub fn consult<T: ?Sized>(value: *const T, kind: OpKind, at: Caller) -> Option<Self> {
        let run = rt::current()?;
        Some(Self::step(run, value.addr(), run.op(kind, &TABLE, at)))
    }

    fn step(run: Current, value: usize, op: Op) -> Self {
        let known = run.state(&TABLE, |table: &mut Table| table.get(&value).copied());
        let address = known.unwrap_or_else(|| {
            let address = run.op(op.kind, &Object::new(), std::panic::Location::caller()).address;
            run.state(&TABLE, |table: &mut Table| table.insert(value, address));
            address
        });
        let op = Op { address, ..op };
        run.step(op);
        Self { run, op }
    }

    /// Records that it changed the counts by `delta`; if that is 0, that it only read them.
    #[inline]
    pub fn add(&self, delta: i64) {
        let effect = if delta == 0 { Effect::None } else { Effect::Changed };
        self.run.record(self.op, effect, false);
        self.run.changed(self.op, delta.cast_unsigned());
    }

    /// Records that the thread is the only owner, and so sees all that the other owners did.
    pub fn acquire(&self) {
        self.run.record(
            Op { kind: OpKind::Load(Ordering::Acquire), ..self.op },
            Effect::None,
            true,
        );
    }
}
