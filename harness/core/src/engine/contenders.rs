//! The actors whose next step takes a modelled mutex, by mutex.
//!
//! Each time a mutex is taken or freed, its contenders stop or start being enabled. So that this
//! costs no more with a thousand of them than with a few, only a random sample follows the mutex.
//! The rest stay blocked in an overflow queue. A newcomer always joins the sample, and a random
//! member makes room for it, so any contender can still be the next to win.

use rustc_hash::FxHashMap;

use super::actor::ActorId;
use super::rng::{LazyRng, Stream};

/// How many contenders follow one mutex.
const SAMPLE_SIZE: usize = 8;

#[derive(Debug, Default)]
struct Queue {
    address: u64,
    sampled: Vec<ActorId>,
    /// Empty unless the sample is full.
    overflow: Vec<ActorId>,
}

#[derive(Debug)]
pub(super) struct Contenders {
    /// The queue of the mutex that was last asked for. Most requests are for that mutex again, and
    /// so need no hashing.
    latest: Queue,
    /// The queues of the other mutexes that have contenders.
    others: FxHashMap<u64, Queue>,
    rng: LazyRng,
}

impl Contenders {
    pub fn new(seed: u64) -> Self {
        let rng = LazyRng::new(seed, Stream::Contenders);
        Self { latest: Queue::default(), others: FxHashMap::default(), rng }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.latest.sampled.is_empty() && self.others.is_empty()
    }

    /// The contenders that follow the mutex at `address`.
    #[inline(always)]
    pub fn sampled(&self, address: u64) -> &[ActorId] {
        match self.latest.address == address {
            true => &self.latest.sampled,
            false => self.others.get(&address).map_or(&[], |queue| &queue.sampled),
        }
    }

    /// Adds `id` to the sample. Gives the actor that has made room for it, one that `may_overflow`.
    #[inline(always)]
    pub fn add(
        &mut self,
        id: ActorId,
        address: u64,
        may_overflow: impl Fn(ActorId) -> bool,
    ) -> Option<ActorId> {
        if self.latest.address != address {
            self.make_latest(address);
        }
        self.latest.sampled.push(id);
        if self.latest.sampled.len() <= SAMPLE_SIZE {
            return None;
        }
        let index = self.rng.get().below(self.latest.sampled.len() - 1);
        let Queue { sampled, overflow, .. } = &mut self.latest;
        let displaced = may_overflow(sampled[index]).then(|| sampled.swap_remove(index))?;
        overflow.push(displaced);
        Some(displaced)
    }

    /// Takes `id` out of the sample at `address`, if it is there. Gives the actor that replaces it.
    #[inline(always)]
    pub fn remove(&mut self, id: ActorId, address: u64) -> Option<ActorId> {
        if self.latest.address != address {
            self.others.contains_key(&address).then(|| self.make_latest(address))?;
        }
        let Queue { sampled, overflow, .. } = &mut self.latest;
        sampled.swap_remove(sampled.iter().position(|&other| other == id)?);
        let waiting = overflow.len();
        let index = (waiting > 0).then(|| self.rng.get().below(waiting))?;
        let admitted = self.latest.overflow.swap_remove(index);
        self.latest.sampled.push(admitted);
        Some(admitted)
    }

    fn make_latest(&mut self, address: u64) {
        let known = if self.others.is_empty() { None } else { self.others.remove(&address) };
        if known.is_none() && self.latest.sampled.is_empty() {
            self.latest.address = address;
            return;
        }
        let queue = known.unwrap_or(Queue { address, ..Queue::default() });
        let former = std::mem::replace(&mut self.latest, queue);
        if !former.sampled.is_empty() {
            self.others.insert(former.address, former);
        }
    }
}
