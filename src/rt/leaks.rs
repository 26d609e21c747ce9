//! What a run has made and must free: `Arc`s, tracked allocations, and messages in channels.

use racefuzz_core::engine::{Op, OpKind, Step};
use racefuzz_core::run::{Keeper, Leak, Resource};
use rustc_hash::FxHashMap;

use super::execution::with;
use super::{Caller, Current};

/// A resource's kind, and a number that no other live one of that kind has.
pub type Key = (Resource, u64);

struct Entry {
    /// How many were tracked before it in the run.
    age: u64,
    made_at: Step,
    /// Its handles or messages. Those that came from outside the run can make this negative.
    count: i64,
}

/// The resources of one run. Those that were made outside it are not its concern.
#[derive(Default)]
pub struct Ledger {
    entries: FxHashMap<Key, Entry>,
    tracked: u64,
    /// For each value with a destructor that the run has put into a once cell which still has it,
    /// its id and the ages of what was made while it was initialised.
    once_values: Vec<(u64, std::ops::Range<u64>)>,
}

impl Ledger {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.once_values.clear();
    }

    /// The oldest resource that is still there, apart from those that initialisers of statics have
    /// made. `has_cut_off` says whether threads had to be unwound.
    pub fn oldest_leak(&self, has_cut_off: bool) -> Option<Leak> {
        let is_static = |age| self.once_values.iter().any(|(_, made)| made.contains(age));
        let left = self.entries.iter().filter(|(_, it)| it.count > 0 && !is_static(&it.age));
        let (&(resource, _), entry) = left.min_by_key(|(_, entry)| entry.age)?;
        let possible_keeper = match self.once_values.is_empty() {
            true => has_cut_off.then_some(Keeper::Thread),
            false => Some(Keeper::Static),
        };
        Some(Leak { resource, made_at: entry.made_at, possible_keeper })
    }
}

impl Current {
    /// Notes a new resource with `count` handles or messages, in place of any other of that key.
    pub fn track(self, key: Key, count: i64, at: Caller) {
        let made_at = (self.thread(), Op::bare(OpKind::External, self.statement(at)));
        with_ledger(|ledger| {
            ledger.entries.insert(key, Entry { age: ledger.tracked, made_at, count });
            ledger.tracked += 1;
        });
    }

    /// Changes the count of a resource. False if it is not tracked.
    #[inline]
    pub fn recount(self, key: Key, change: i64) -> bool {
        with_ledger(|ledger| ledger.entries.get_mut(&key).map(|it| it.count += change).is_some())
    }

    /// Notes that a resource is gone.
    pub fn untrack(self, key: Key) {
        with_ledger(|ledger| ledger.entries.remove(&key));
    }

    /// Calls `initialise`, which makes the value with a destructor that a once cell keeps, and
    /// calls `id`. If the cell is a static, the value is never dropped.
    pub fn track_once_value<T>(self, id: u64, initialise: impl FnOnce() -> T) -> T {
        let first = with_ledger(|ledger| ledger.tracked);
        let value = initialise();
        with_ledger(|ledger| ledger.once_values.push((id, first..ledger.tracked)));
        value
    }

    /// Notes that the once cell has given that value up.
    pub fn untrack_once_value(self, id: u64) {
        with_ledger(|ledger| ledger.once_values.retain(|(known, _)| *known != id));
    }
}

#[inline]
fn with_ledger<R>(f: impl FnOnce(&mut Ledger) -> R) -> R {
    with(|execution| f(&mut execution.ledger))
}
