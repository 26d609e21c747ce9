//! A task is delayed until a timer fires, so that a timeout races with the work that it guards.

use std::cmp::Reverse;

use super::state::{FutureId, HostId, Interruption};
use crate::choice::Choice;
use crate::engine::{ActorId, Nanos};
use crate::footprint::{Access, CLOCK};
use crate::run::Run;

/// An executor's timer may fire this much after it is due. tokio rounds up to a millisecond.
const TICK: Nanos = 1_000_000;

/// How many offers a thread turns down after a delay. tokio looks at its timers once in 61 polls.
const REFUSALS: u32 = 64;

impl Run {
    /// Notes that `thread` sets a timer of an executor's, which is due after `duration`.
    pub fn set_timer(&mut self, thread: ActorId, duration: Nanos) {
        let host = self.host_of(thread);
        if let Some(future) = self.tasks[host].top().future {
            self.tasks[future].has_new_timer = true;
        }
        let deadline = self.engine.now().saturating_add(duration).saturating_add(TICK);
        self.tasks.timers.is_any_set = true;
        self.tasks.timers.deadlines.push(Reverse(deadline));
    }

    /// Has the scheduler decide whether the thread of `host` is held up until the next timer has fired.
    /// If so, the task that it was about to go on with must wait for another pick.
    pub(super) fn delay(&mut self, host: HostId) -> bool {
        let (now, timers) = (self.engine.now(), &mut self.tasks.timers);
        while timers.deadlines.peek().is_some_and(|&Reverse(deadline)| deadline - TICK <= now) {
            timers.deadlines.pop();
        }
        let next = timers.deadlines.peek().map(|&Reverse(deadline)| deadline);
        let Some(deadline) = next.filter(|&deadline| self.engine.can_afford(deadline - now)) else {
            return false;
        };
        self.engine.is_concurrent = true;
        if self.choose(Choice::Delay) == 0 {
            return false;
        }
        self.note_access(Access::write(CLOCK));
        self.outside_input();
        self.engine.advance_to(deadline);
        self.engine.delay += deadline - now;
        (self.tasks[host].refusals, self.tasks[host].is_passing) = (REFUSALS, true);
        true
    }

    /// Notes that `future` has been delayed. A timeout around it can now cancel it at any await, even at
    /// the one where it is suspended.
    pub(super) fn interrupt_by_delay(&mut self, future: FutureId) {
        self.tasks[future].interruption = Some(Interruption::Delay);
        self.tasks[future].last_point = None;
    }
}
