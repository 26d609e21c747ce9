//! Blocking actors, and ending their waits by a wake-up or a timeout.

use super::actor::{ActorId, Actors, Block, Reason};
use super::{Engine, Nanos};

impl Engine {
    /// Blocks an actor until it is woken for `reason`, or `deadline` passes.
    pub fn block(&mut self, id: ActorId, reason: Reason, deadline: Option<Nanos>) {
        let block = Block { reason, deadline, expirable: false, is_overdue: false };
        self.actors[id.index()].block = Some(block);
        if let Some(deadline) = deadline {
            self.clock.set(deadline, id);
        }
        if reason != Reason::Time {
            self.queues.entry(reason.key()).or_default().push(id);
        }
        self.refresh(id);
    }

    /// Enables an actor that waits for a deadline, or stops doing so. Picking it makes the deadline pass.
    pub(crate) fn allow_early_timeout(&mut self, id: ActorId, is_allowed: bool) {
        if let Some(block) = &mut self.actors[id.index()].block {
            block.expirable = is_allowed || block.is_overdue;
        }
        self.refresh(id);
    }

    /// The first of the program's own waits to time out, and how long it has left.
    pub(crate) fn next_timeout(&self) -> Option<(ActorId, Nanos)> {
        let mut waits = self.clock.deadlines();
        let (deadline, id) = waits.find(|&(_, id)| !self.actor(id).is_in_executor)?;
        Some((id, deadline.saturating_sub(self.now())))
    }

    /// How much more delay any failure may rest on.
    pub(crate) fn delay_left(&self) -> Nanos {
        self.max_delay.saturating_sub(self.delay)
    }

    /// Whether any failure would still count after a further `delay`.
    pub(crate) fn can_afford(&self, delay: Nanos) -> bool {
        self.delay.saturating_add(delay) <= self.max_delay
    }

    /// The actors that wait for `reason`, in the order in which they began to.
    #[inline(always)]
    pub fn waiters(&self, reason: Reason) -> &[ActorId] {
        self.queues.get(&reason.key()).map_or(&[], |queue| queue)
    }

    /// Wakes all of the [`Self::waiters`] for `reason`, and gives them.
    #[inline]
    pub(crate) fn wake_all(&mut self, reason: Reason) -> Actors {
        let woken = self.queues.get_mut(&reason.key()).map(std::mem::take).unwrap_or_default();
        woken.iter().for_each(|&id| self.unblock(id, false));
        woken
    }

    /// Wakes the one of the [`Self::waiters`] for `reason` that is at `index`, and gives it.
    pub(crate) fn wake_one(&mut self, reason: Reason, index: usize) -> ActorId {
        let id = self.queues.entry(reason.key()).or_default().remove(index);
        self.unblock(id, false);
        id
    }

    /// Lets time pass, and ends the waits whose deadlines it reaches.
    #[inline]
    pub fn advance_to(&mut self, time: Nanos) {
        if self.clock.advance_to(time) {
            self.end_due_waits();
        }
    }

    /// Of several actors that are due at once, any may be quick enough to wake another. So a wait
    /// for more than the time then ends only when its actor runs.
    fn end_due_waits(&mut self) {
        let due = self.clock.take_due();
        for &id in &due {
            match &mut self.actors[id.index()].block {
                Some(block) if due.len() > 1 && block.reason != Reason::Time => {
                    (block.expirable, block.is_overdue) = (true, true);
                    self.refresh(id);
                }
                _ => self.expire(id),
            }
        }
    }

    #[cold]
    pub(super) fn time_out(&mut self, id: ActorId, deadline: Nanos) {
        self.advance_to(deadline);
        if self.actor(id).block.is_some() {
            self.expire(id);
        }
    }

    /// Ends the wait of an actor as if its deadline had come.
    pub fn expire(&mut self, id: ActorId) {
        self.leave_queue(id);
        self.unblock(id, true);
    }

    /// Wakes an actor that [`Self::block`] has blocked, whatever it waits for.
    pub fn interrupt(&mut self, id: ActorId) {
        self.leave_queue(id);
        self.unblock(id, false);
    }

    fn leave_queue(&mut self, id: ActorId) {
        if let Some(Block { reason, .. }) = self.actor(id).block
            && let Some(queue) = self.queues.get_mut(&reason.key())
        {
            queue.retain(|waiter| *waiter != id);
        }
    }

    fn unblock(&mut self, id: ActorId, timed_out: bool) {
        let actor = &mut self.actors[id.index()];
        if let Some(Block { deadline: Some(deadline), .. }) = actor.block.take() {
            self.clock.cancel(deadline, id);
        }
        actor.timed_out = timed_out;
        self.refresh(id);
    }
}
