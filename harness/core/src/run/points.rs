//! Scheduling points: the operations before which the running actor stops.

use super::Run;
use crate::engine::{ActorId, Op, OpKind};
use crate::scheduler::Preference;

/// A poll is long once it has been pre-empted so often.
const LONG_POLL: u32 = 16;

impl Run {
    /// Sets what the running actor does next. True if it must then stop, as it always must unless it
    /// has to do with an executor.
    #[inline(always)]
    pub fn announce(&mut self, actor: ActorId, op: Op) -> bool {
        if self.tasks.are_active() {
            return self.announce_among_tasks(actor, op);
        }
        self.arrive(actor, op);
        self.set_pending(actor, op);
        true
    }

    /// Whether accesses to memory are no steps now, since no other actor could go on before the running
    /// one's next await. A poll that goes on for long may be spinning, which only its steps can show.
    #[inline]
    pub fn switches_only_at_awaits(&self) -> bool {
        // A worker that has been woken may be about to poll a task.
        let is_alone = self.engine.is_cooperative() && self.engine.enabled().len() <= 1;
        self.tasks.are_active() && is_alone && self.tasks.preemptions < LONG_POLL
    }

    #[inline(never)]
    fn announce_among_tasks(&mut self, actor: ActorId, op: Op) -> bool {
        let stops = if self.is_unscheduled(actor) {
            self.engine.set_pending(actor, op);
            matches!(op.kind, OpKind::Yield | OpKind::Preempt)
        } else {
            let is_wanted = self.arrive(actor, op);
            self.set_pending(actor, op);
            self.tasks.preemptions += u32::from(op.kind == OpKind::Preempt);
            is_wanted || op.size == 0 || !self.switches_only_at_awaits()
        };
        self.engine.work += u64::from(!stops);
        stops
    }

    /// Announces a plain access only if the scheduler wants a scheduling point there. True if so,
    /// and the actor must stop.
    #[inline(always)]
    pub fn offer(&mut self, actor: ActorId, op: Op) -> bool {
        let stops = !self.is_unscheduled(actor) && self.arrive(actor, op);
        if stops {
            self.set_pending(actor, op);
        }
        stops
    }

    /// [`Self::offer`] for an optional scheduling point.
    ///
    /// Those are the release of a lock, a notification made under one, and a wait that directly
    /// follows taking one. What others could do just before these they can as well do after them or
    /// before the lock, unless they try the lock, queue for it ahead of a reader, or wait without it.
    /// So a run takes them only where its scheduler asks, once a lock has been tried, or if it is
    /// among a share of all runs.
    #[inline(always)]
    pub fn offer_optional(&mut self, actor: ActorId, op: Op) -> bool {
        let stops = !self.is_unscheduled(actor)
            && (self.arrive(actor, op)
                || self.takes_optional_points && !self.engine.is_cooperative());
        if stops {
            self.set_pending(actor, op);
        }
        stops
    }

    /// Whether the scheduling point is optional if `actor` now notifies a condition variable, or else
    /// begins to wait on one.
    #[inline(always)]
    pub fn is_optional_signal(&self, actor: ActorId, notifies: bool) -> bool {
        let actor = self.engine.actor(actor);
        !actor.held.is_empty() && (notifies || matches!(actor.pending.kind, OpKind::Lock(_)))
    }

    /// [`Self::offer`] for an operation that other actors cannot see, such as the join of a thread
    /// that has ended. Only a systematic scheduler hears of it.
    #[inline(always)]
    pub fn offer_invisible(&mut self, actor: ActorId, op: Op) -> bool {
        if self.needs.is_systematic || self.is_unscheduled(actor) {
            return self.offer(actor, op);
        }
        self.with_logger(|logger| logger.arrive((actor, op)));
        false
    }

    /// True if the scheduler wants a scheduling point before `op`.
    #[inline(always)]
    pub(super) fn arrive(&mut self, actor: ActorId, op: Op) -> bool {
        self.with_logger(|logger| logger.arrive((actor, op)));
        self.needs.sites.may_contain(op.statement.site) && self.tell_scheduler(actor, op)
    }

    #[inline(never)]
    fn tell_scheduler(&mut self, actor: ActorId, op: Op) -> bool {
        let stops = self.scheduler.arrive(&mut self.engine, (actor, op));
        // A proof of livelock needs a fair schedule.
        if self.engine.any_postponed() {
            self.livelock.abandon();
        }
        stops
    }

    #[inline(always)]
    pub(super) fn set_pending(&mut self, actor: ActorId, op: Op) {
        self.takes_optional_points |= matches!(op.kind, OpKind::TryLock(_));
        let before = self.engine.actor(actor).pending.kind;
        let was_invisible =
            matches!(before, OpKind::Start | OpKind::Join | OpKind::Wait | OpKind::Sleep);
        self.preference = match self.engine.announce(actor, op) {
            true => Preference::Yield(actor),
            false if was_invisible && !self.takes_optional_points => Preference::Continue(actor),
            false => Preference::None,
        };
    }
}
