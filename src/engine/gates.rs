//! The threads whose next step takes a gated lock, by lock.
//!
//! Each time a lock is taken or freed, its contenders stop or start being runnable. So that this
//! costs no more with a thousand of them than with a few, only some are *seated* and follow the
//! lock. The rest stay blocked in its lobby. Seats change hands at random, and a newcomer always
//! gets one, so any contender can still be the next to win.

use rustc_hash::FxHashMap;

use super::{Rng, ThreadId};

const SEATS: usize = 8;

#[derive(Debug, Default)]
struct Gate {
    address: u64,
    seated: Vec<ThreadId>,
    /// Empty while a seat is free.
    lobby: Vec<ThreadId>,
}

#[derive(Debug, Default)]
pub(super) struct Gates {
    /// The gate at which a thread last arrived. Most arrivals are there again, and need no hashing.
    latest: Gate,
    /// Those of the others that have contenders.
    others: FxHashMap<u64, Gate>,
}

impl Gates {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.latest.seated.is_empty() && self.others.is_empty()
    }

    /// The contenders that follow the lock at `address`.
    #[inline(always)]
    pub fn seated(&self, address: u64) -> &[ThreadId] {
        match self.latest.address == address {
            true => &self.latest.seated,
            false => self.others.get(&address).map_or(&[], |gate| &gate.seated),
        }
    }

    /// Seats `id`. Gives the thread that has had to move to the lobby, one that `may_move`.
    #[inline(always)]
    pub fn arrive(
        &mut self,
        id: ThreadId,
        address: u64,
        rng: &mut Rng,
        may_move: impl Fn(ThreadId) -> bool,
    ) -> Option<ThreadId> {
        if self.latest.address != address {
            self.turn_to(address);
        }
        let Gate { seated, lobby, .. } = &mut self.latest;
        seated.push(id);
        if seated.len() <= SEATS {
            return None;
        }
        let seat = rng.below(seated.len() - 1);
        let moved = may_move(seated[seat]).then(|| seated.swap_remove(seat))?;
        lobby.push(moved);
        Some(moved)
    }

    /// Takes `id` away, if it is seated at `address`. Gives the thread that gets its seat.
    #[inline(always)]
    pub fn leave(&mut self, id: ThreadId, address: u64, rng: &mut Rng) -> Option<ThreadId> {
        if self.latest.address != address {
            self.others.contains_key(&address).then(|| self.turn_to(address))?;
        }
        let Gate { seated, lobby, .. } = &mut self.latest;
        seated.swap_remove(seated.iter().position(|&other| other == id)?);
        let admitted = (!lobby.is_empty()).then(|| lobby.swap_remove(rng.below(lobby.len())))?;
        seated.push(admitted);
        Some(admitted)
    }

    fn turn_to(&mut self, address: u64) {
        let known = if self.others.is_empty() { None } else { self.others.remove(&address) };
        if known.is_none() && self.latest.seated.is_empty() {
            self.latest.address = address;
            return;
        }
        let gate = known.unwrap_or(Gate { address, ..Gate::default() });
        let former = std::mem::replace(&mut self.latest, gate);
        if !former.seated.is_empty() {
            self.others.insert(former.address, former);
        }
    }
}
