//! Names for the things that threads share. Addresses will not do: they are reused within a run,
//! and differ between runs.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::recent::RecentMap;

/// The size of every object, as the engine sees it.
pub const SIZE: u32 = 8;
const STRIDE: u64 = 16;

/// The identity of an atomic, a lock or the like. It stays the same when its owner moves.
#[derive(Debug, Default)]
pub struct Object {
    /// Unique in the process, or 0 until a run first uses the object.
    tag: AtomicU64,
}

impl Object {
    /// An object unlike any other.
    pub const fn new() -> Self {
        Self { tag: AtomicU64::new(0) }
    }

    #[inline]
    fn tag(&self) -> u64 {
        match self.tag.load(Relaxed) {
            0 => self.assign_tag(),
            tag => tag,
        }
    }

    #[cold]
    fn assign_tag(&self) -> u64 {
        let fresh = unique();
        self.tag.compare_exchange(0, fresh, Relaxed, Relaxed).map_or_else(|tag| tag, |_| fresh)
    }
}

/// A positive number that is never given again.
pub fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// What one run keeps for an object.
#[derive(Default)]
pub struct Slot {
    /// Whether the object is a modelled mutex that is held. The engine knows that only while threads
    /// contend for the mutex, and teardown does without the engine.
    pub is_held: bool,
    /// At most one value of each type.
    states: Vec<Box<dyn Any>>,
}

impl Slot {
    pub fn state<T: Default + 'static>(&mut self) -> &mut T {
        let index = self.states.iter().position(|state| state.is::<T>()).unwrap_or_else(|| {
            self.states.push(Box::<T>::default());
            self.states.len() - 1
        });
        self.states[index].downcast_mut().expect("it was found by its type")
    }
}

/// The objects of one run, numbered in order of first use.
#[derive(Default)]
pub struct Objects {
    addresses: RecentMap<u64>,
    /// The addresses of reference counts, by where their allocation is. An `Arc` is only `std`'s, so
    /// that it can pass through raw pointers and unsized coercions, and has no room for an [`Object`].
    counts: FxHashMap<usize, u64>,
    slots: Vec<Slot>,
}

impl Objects {
    /// What the engine calls `object`. It is never 0, which operations without an object have.
    #[inline(always)]
    pub fn address(&mut self, object: &Object) -> u64 {
        self.addresses.get_or_insert_with(object.tag(), || add_slot(&mut self.slots))
    }

    /// What the engine calls the reference counts of the allocation at `pointer`.
    #[inline]
    pub fn counts(&mut self, pointer: usize) -> u64 {
        *self.counts.entry(pointer).or_insert_with(|| add_slot(&mut self.slots))
    }

    /// Makes the next use of the allocation at `pointer` that of a new object.
    pub fn forget_counts(&mut self, pointer: usize) {
        self.counts.remove(&pointer);
    }

    /// Sets [`Slot::is_held`].
    #[inline(always)]
    pub fn set_held(&mut self, address: u64, is_held: bool) {
        if let Some(slot) = self.slot(address) {
            slot.is_held = is_held;
        }
    }

    /// The slot at `address`. None for an address from an earlier run, as a guard that has outlived its run may have.
    #[inline]
    pub fn slot(&mut self, address: u64) -> Option<&mut Slot> {
        self.slots.get_mut(((address / STRIDE) as usize).wrapping_sub(1))
    }

    /// Forgets every object. Their states may hold the program's values, so the caller drops them.
    pub fn clear(&mut self) -> Vec<Box<dyn Any>> {
        self.addresses.clear();
        self.counts.clear();
        self.slots.drain(..).flat_map(|slot| slot.states).collect()
    }
}

/// Gives the new slot's address.
fn add_slot(slots: &mut Vec<Slot>) -> u64 {
    slots.push(Slot::default());
    slots.len() as u64 * STRIDE
}
