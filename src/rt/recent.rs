//! A hash map with a few recent entries in front, since every step looks up the same few keys.

use rustc_hash::FxHashMap;

const RECENT_BITS: u32 = 5;

/// A map whose keys are never 0.
#[derive(Default)]
pub struct RecentMap<V> {
    recent: [(u64, V); 1 << RECENT_BITS],
    all: FxHashMap<u64, V>,
}

impl<V: Copy + Default> RecentMap<V> {
    /// The value of `key`, which `make` gives if there is none yet.
    #[inline(always)]
    pub fn get_or_insert_with(&mut self, key: u64, make: impl FnOnce() -> V) -> V {
        let index = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize;
        if self.recent[index].0 != key {
            self.recall(index, key, make);
        }
        self.recent[index].1
    }

    #[cold]
    fn recall(&mut self, index: usize, key: u64, make: impl FnOnce() -> V) {
        self.recent[index] = (key, *self.all.entry(key).or_insert_with(make));
    }

    pub fn clear(&mut self) {
        self.recent = Default::default();
        self.all.clear();
    }
}
