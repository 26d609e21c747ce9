//! Who holds which lock, and who contends for a modelled mutex.

use super::actor::ActorId;
use super::op::Op;
use super::{Engine, refresh};

/// An actor is known to hold only its latest so many locks, so that a step costs no more with thousands.
/// The others still exclude, but a report cannot name their holder.
const MAX_HOLDS: usize = 64;

impl Engine {
    /// Makes the request that `id` has just announced one for a modelled mutex. The actor is then
    /// enabled only while [`Self::set_mutex_held`] says that the mutex is free, so the real lock
    /// never meets contention.
    #[inline]
    pub fn request_mutex(&mut self, id: ActorId, is_held: bool) {
        self.settle_mutex();
        let Self { contenders, actors, enables_all_contenders, .. } = self;
        // A postponed actor must be able to run the moment that it is released.
        let may_overflow =
            |other: ActorId| !actors[other.index()].postponed && !*enables_all_contenders;
        let address = actors[id.index()].pending.address;
        if let Some(displaced) = contenders.add(id, address, may_overflow) {
            self.block_on_mutex(displaced, true);
        }
        if is_held {
            self.block_on_mutex(id, true);
        }
    }

    /// Whether the pending operation of `id` is a request for a modelled mutex, held or not.
    pub fn is_contender(&self, id: ActorId) -> bool {
        self.contenders.sampled(self.actor(id).pending.address).contains(&id)
    }

    /// Notes that the modelled mutex at `address` has been taken or freed. Its contenders hear of
    /// that only before the next actor is picked, since most mutexes are free again by then.
    #[inline(always)]
    pub fn set_mutex_held(&mut self, address: u64, is_held: bool) {
        match self.changed_mutex {
            Some(changed) if changed == (address, !is_held) => self.changed_mutex = None,
            _ if self.contenders.is_empty() => {}
            _ => {
                self.settle_mutex();
                self.changed_mutex = Some((address, is_held));
            }
        }
    }

    /// Makes [`Self::enabled`] reflect every [`Self::set_mutex_held`] so far.
    #[inline(always)]
    pub(crate) fn settle_mutex(&mut self) {
        if let Some((address, is_held)) = self.changed_mutex.take() {
            self.tell_contenders(address, is_held);
        }
    }

    fn tell_contenders(&mut self, address: u64, is_held: bool) {
        for &id in self.contenders.sampled(address) {
            self.actors[id.index()].set_mutex_held(is_held);
            refresh(&mut self.actors, &mut self.enabled, id);
        }
    }

    #[inline(always)]
    pub(super) fn block_on_mutex(&mut self, id: ActorId, is_blocked: bool) {
        self.actors[id.index()].set_mutex_held(is_blocked);
        self.refresh(id);
    }

    /// Notes that an actor now holds the lock of `acquired`.
    #[inline]
    pub fn acquire(&mut self, id: ActorId, acquired: Op) {
        self.writes += 1;
        let held = &mut self.actors[id.index()].held;
        if held.len() == MAX_HOLDS {
            held.remove(0);
        }
        held.push(acquired);
    }

    /// Notes a release of the lock at `address`. Guards can be sent, so it may be another
    /// actor's hold that ends.
    #[inline]
    pub fn release(&mut self, id: ActorId, address: u64) {
        if self.actors[id.index()].held.last().is_some_and(|held| held.address == address) {
            self.actors[id.index()].held.pop();
            return;
        }
        let (before, from) = self.actors.split_at_mut(id.index());
        for actor in from.iter_mut().chain(before) {
            if let Some(index) = actor.held.iter().rposition(|held| held.address == address) {
                actor.held.remove(index);
                return;
            }
        }
    }
}
