//! The queues of futexes that are waited on with a bit set.

use racefuzz_core::engine::Reason;

use crate::arch::ADDRESS_BITS;

pub const ANY_BIT: u32 = libc::FUTEX_BITSET_MATCH_ANY as u32;

/// The bit sets, other than [`ANY_BIT`], that threads have waited with. The engine has a queue for
/// each word and set, whose key has the set's position in this list above the address.
#[derive(Default)]
pub struct BitSets(Vec<u32>);

impl BitSets {
    fn queue(word: usize, position: usize) -> Reason {
        Reason::Word((word | (position + 1) << ADDRESS_BITS) as u64)
    }

    #[cold]
    pub fn join(&mut self, word: usize, set: u32) -> Reason {
        let position = self.0.iter().position(|&known| known == set).unwrap_or(self.0.len());
        self.0.extend((position == self.0.len()).then_some(set));
        Self::queue(word, position)
    }

    /// The queues of `word` whose sets share a bit with `set`.
    pub fn matching(&self, word: usize, set: u32) -> impl Iterator<Item = Reason> {
        let positions = (0..self.0.len()).filter(move |&position| self.0[position] & set != 0);
        positions.map(move |position| Self::queue(word, position))
    }
}
