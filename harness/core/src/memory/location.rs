//! The latest stores to each atomic, in modification order.

use std::collections::{BTreeMap, VecDeque};

use smallvec::SmallVec;

use super::happens_before::{Time, View};
use super::summaries::{Coherence, Timeline};
use super::{Access, Stamp};
use crate::engine::{ActorId, Nanos, Op, Ordering, Step};

/// How many stores to an atomic are kept.
pub const MAX_STORES: usize = 32;

/// How often one actor may miss one latest store. A loop that waits for the store thus ends.
pub const MAX_MISSES: usize = 3;

/// No access misses a store that is this old. The model only asks that stores become visible in a
/// reasonable time, and processors take microseconds.
pub const VISIBLE_AFTER: Nanos = 1_000_000;

/// The bytes of the widest atomic.
const WIDEST: u64 = 16;

#[derive(Default)]
pub struct Store {
    /// None for the value that the atomic had when its history began.
    pub step: Option<Step>,
    /// None if trusted code has written it, and the program has yet to access the atomic again.
    pub value: Option<u128>,
    pub stamp: Stamp,
    pub is_update: bool,
    pub is_seq_cst: bool,
    /// What an acquiring read of it gets to know.
    pub released: View,
    /// The write itself, and then each other actor's first read.
    pub accesses: SmallVec<[Time; 2]>,
    pub seq_cst: Coherence,
}

impl Store {
    pub fn new(step: Step, access: Access, value: Option<u128>, stamp: Stamp) -> Self {
        let (is_update, is_seq_cst) = (access.reads, access.order == Ordering::SeqCst);
        Self { step: Some(step), value, stamp, is_update, is_seq_cst, ..Self::default() }
    }
}

pub struct Location {
    size: u32,
    /// Never empty.
    pub stores: VecDeque<Store>,
    /// See [`super::Options::is_in_order`].
    pub is_in_order: bool,
    /// Whether [`MAX_STORES`] has pushed out a store.
    is_cut: bool,
    /// An entry for each access that has missed the last store.
    misses: SmallVec<[ActorId; 4]>,
    pub seq_cst_accesses: Timeline<()>,
}

impl Location {
    /// A location whose history begins here. A read of it acquires what is `released`.
    fn new(size: u32, released: View) -> Self {
        Self {
            size,
            stores: VecDeque::from([Store { released, ..Store::default() }]),
            is_in_order: true,
            is_cut: false,
            misses: SmallVec::new(),
            seq_cst_accesses: Timeline::default(),
        }
    }

    /// The earliest place that coherence allows to `actor`, and whether a limit has made it later.
    /// An access cannot miss a store if a write or a read of that store happens before it.
    pub fn oldest_place(&self, actor: ActorId, view: &View, now: Nanos) -> (usize, bool) {
        let is_visible = |store: &Store| {
            store.accesses.iter().any(|access| access.is_in(&view.events))
                || now - store.stamp.now >= VISIBLE_AFTER
        };
        let (oldest, last) = (self.stores.iter().rposition(is_visible), self.stores.len() - 1);
        match self.misses.iter().filter(|&&it| it == actor).count() < MAX_MISSES {
            true => (oldest.unwrap_or(0), oldest.is_none() && self.is_cut),
            false => (last, oldest.unwrap_or(0) < last),
        }
    }

    /// Enters `access` at `place`, and with it `store` if the access writes.
    pub fn add(&mut self, access: Access, time: Time, place: usize, mut store: Store) {
        let is_last = place == self.stores.len() - 1;
        self.is_in_order = is_last && (access.writes || self.is_in_order);
        if !is_last {
            self.misses.push(access.actor);
        }
        let previous = &mut self.stores[place];
        if access.reads && previous.accesses.iter().all(|it| it.actor != access.actor) {
            previous.accesses.push(time);
        }
        if !access.writes {
            return;
        }
        if access.reads {
            // A read-modify-write continues the release sequence.
            store.released.join(&previous.released);
        }
        if is_last {
            self.misses.clear();
        }
        store.accesses.push(time);
        // Trusted code is taken to be right whichever store is read, so its own are never missed.
        if store.value.is_none() {
            self.stores.clear();
            return self.stores.push_back(store);
        }
        self.stores.insert(place + 1, store);
        if self.stores.len() > MAX_STORES {
            self.stores.pop_front();
            self.is_cut = true;
        }
    }
}

/// The atomics of a run, by address. No two overlap.
#[derive(Default)]
pub struct Locations(BTreeMap<u64, Location>);

impl Locations {
    /// The location that `op` accesses. One of another size in its place gives up its history.
    pub fn of(&mut self, op: &Op) -> &mut Location {
        let mut released = View::default();
        if self.0.get(&op.address).is_none_or(|known| known.size != op.size) {
            for location in self.remove(op) {
                location.stores.iter().for_each(|store| released.join(&store.released));
            }
        }
        self.0.entry(op.address).or_insert_with(|| Location::new(op.size, released))
    }

    /// The same, given the value that is in memory. If that is not the last store's, a write that no
    /// hook saw as atomic has come since, and the history begins again.
    pub fn holding(&mut self, op: &Op, value: u128) -> &mut Location {
        let location = self.of(op);
        let last = location.stores.back_mut().expect("a location has a store");
        if *last.value.get_or_insert(value) != value {
            let released = std::mem::take(&mut last.released);
            *location = Location::new(op.size, released);
            location.stores[0].value = Some(value);
        }
        location
    }

    /// Forgets the atomics in `memory`, which has a new owner.
    pub fn forget(&mut self, memory: &Op) {
        self.remove(memory).for_each(drop);
    }

    fn remove(&mut self, memory: &Op) -> impl Iterator<Item = Location> {
        let (start, end) = (memory.address, memory.address.saturating_add(memory.size.into()));
        let overlaps = move |address: &u64, it: &mut Location| address + u64::from(it.size) > start;
        self.0.extract_if(start.saturating_sub(WIDEST)..end, overlaps).map(|(_, location)| location)
    }
}
