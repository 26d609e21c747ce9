//! What a run has made and must free: `Arc`s, tracked allocations, and messages in channels.

use racefuzz_core::engine::Step;
use racefuzz_core::run::{Keeper, Leak, Resource};
use rustc_hash::FxHashMap;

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

    /// The oldest resource that is still there, apart from those that the initialisers of statics have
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

    /// Adds a resource with `count` handles or messages, in place of any other of that key.
    pub fn insert(&mut self, key: Key, count: i64, made_at: Step) {
        self.entries.insert(key, Entry { age: self.tracked, made_at, count });
        self.tracked += 1;
    }

    /// Changes the count of a resource. False if it is not tracked.
    pub fn recount(&mut self, key: Key, change: i64) -> bool {
        self.entries.get_mut(&key).map(|entry| entry.count += change).is_some()
    }

    /// Notes that a resource is gone. False if it was not tracked.
    pub fn remove(&mut self, key: Key) -> bool {
        self.entries.remove(&key).is_some()
    }

    /// The age that the next resource gets.
    pub fn next_age(&self) -> u64 {
        self.tracked
    }

    /// Notes that a once cell keeps the value `id`, whose initialiser has made the resources from
    /// `first_age` on. If the cell is a static, the value is never dropped.
    pub fn insert_once_value(&mut self, id: u64, first_age: u64) {
        self.once_values.push((id, first_age..self.tracked));
    }

    /// Notes that the once cell has given the value `id` up.
    pub fn remove_once_value(&mut self, id: u64) {
        self.once_values.retain(|(known, _)| *known != id);
    }
}
