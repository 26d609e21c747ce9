//! The source of every random choice.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng};

/// Who draws from a generator. Each has a stream of its own, so that postponing an actor or asking
/// for random bytes does not shift anyone else's numbers.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    /// Which actor a sampler runs next.
    Sampler,
    /// The other [choices](crate::choice) of a run.
    Choices,
    /// How RaceFuzzer resolves a race.
    Races,
    /// The schedule with which the livelock detector shakes actors out of lockstep.
    Livelock,
    /// The random bytes that the program asks for.
    Program,
    /// Which run comes next.
    Campaign,
    /// Which of very many contenders for a mutex are enabled.
    Contenders,
    /// The value of a named input.
    Inputs,
}

/// A ChaCha8 generator. Its output is specified, so a seed means the same on every machine.
#[derive(Clone, Debug)]
pub struct Rng(ChaCha8Rng);

impl Rng {
    /// The generator for one stream of one seed.
    pub fn new(seed: u64, stream: Stream) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8] = stream as u8;
        Self(ChaCha8Rng::from_seed(key))
    }

    /// 32 random bits.
    #[inline]
    pub fn bits(&mut self) -> u32 {
        self.0.next_u32()
    }

    /// A number below `bound`, which must be positive. The bias is at most `bound` in 2³².
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        if bound == 1 { 0 } else { ((u128::from(self.bits()) * bound as u128) >> 32) as usize }
    }

    /// True once in `n` times.
    pub fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == 0
    }

    /// One of `items`, which must not be empty.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Fills `bytes`.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
}

/// A generator that is made on first use. Most runs never draw from most streams, and a short run
/// would otherwise spend much of its time on setting up and copying their state.
#[derive(Debug)]
pub(crate) struct LazyRng {
    seed: u64,
    stream: Stream,
    rng: Option<Box<Rng>>,
}

impl LazyRng {
    /// The generator for one stream of one seed.
    pub fn new(seed: u64, stream: Stream) -> Self {
        Self { seed, stream, rng: None }
    }

    /// The generator itself.
    #[inline]
    pub fn get(&mut self) -> &mut Rng {
        self.rng.get_or_insert_with(|| Box::new(Rng::new(self.seed, self.stream)))
    }
}
