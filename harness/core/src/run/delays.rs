//! Delays: a thread that could run is held up while the sleep or timeout of another ends.
//!
//! A loaded machine holds any thread up for milliseconds, so a sleep orders nothing. A scheduler makes
//! such a delay by picking an actor that still waits for its deadline, and time then jumps there. A
//! deadline that only the program knows is met by a stall before it reads the clock.
//!
//! Whatever fails within [`max_delay`](crate::plan::RunConfig::max_delay) is a finding. After a longer
//! delay a test may rightly give up, so then only a data race, a use of dead memory or a deadlock is.

use super::Run;
use super::outcome::End;
use crate::choice::{Allowance, Choice, ChoiceKind};
use crate::engine::{ActorId, Actors, Nanos};
use crate::footprint::{Access, CLOCK};
use crate::log::Delay;
use crate::scheduler::{Caveat, Observation};

/// How many of the actors that a delay holds up are logged.
const MAX_DELAYED: usize = 3;

/// The actors whose waits may end early, within the allowance.
#[derive(Default)]
pub(super) struct EarlyWaits(Actors);

impl Run {
    /// Has the scheduler decide whether the wait that `actor` has just begun may end early.
    pub(super) fn begin_timed_wait(&mut self, actor: ActorId, deadline: Nanos) {
        self.observe(Observation::Caveat(Caveat::Clock));
        let allowance = match self.engine.can_afford(deadline.saturating_sub(self.engine.now())) {
            _ if self.config.early_timeouts => Allowance::Unlimited,
            _ if self.engine.delay_left() == 0 && !self.engine.allows_long_delays => return,
            // An executor's timers are those of its tasks, which have delays of their own.
            _ if self.engine.actor(actor).is_in_executor => return,
            true => Allowance::Within,
            false => Allowance::Beyond,
        };
        self.early_waits.0.retain(|other| *other != actor);
        self.note_access(Access::read(CLOCK));
        let id = self.identify_for(actor, ChoiceKind::Timeout);
        if self.answer(id, Choice::Timeout(allowance)) == 1 {
            self.engine.allow_early_timeout(actor, true);
            self.early_waits.0.extend((allowance != Allowance::Unlimited).then_some(actor));
        }
    }

    /// Enables the waits that may end early only while that would delay somebody. Otherwise time must pass
    /// in the usual way, which lets alarms and other processes come first.
    #[inline(always)]
    pub(super) fn offer_early_waits(&mut self) {
        if self.early_waits.0.is_empty() {
            return;
        }
        let Self { engine, early_waits: EarlyWaits(waits), .. } = self;
        waits.retain(|id| engine.actor(*id).block.is_some_and(|block| block.deadline.is_some()));
        let delays_any = engine.any_postponed() || engine.free().next().is_some();
        waits.iter().for_each(|&id| engine.allow_early_timeout(id, delays_any));
    }

    /// Counts the delay that comes of picking `id`, which is still blocked.
    #[cold]
    pub(super) fn end_wait_early(&mut self, id: ActorId) {
        let (actor, now) = (self.engine.actor(id), self.engine.now());
        let (overtaker, deadline) =
            (Some((id, actor.pending)), actor.block.and_then(|it| it.deadline));
        let Some(length @ 1..) = deadline.map(|deadline| deadline.saturating_sub(now)) else {
            return;
        };
        self.engine.delay = self.engine.delay.saturating_add(length);
        self.outside_input();
        // With early timeouts the schedule alone says which waits end early.
        let choice =
            self.latest_choice(id, ChoiceKind::Timeout).filter(|_| !self.config.early_timeouts);
        if let Some(logger) = &mut self.logger {
            let actors = (0..).map(ActorId).zip(self.engine.actors());
            let mut free: Vec<_> =
                actors.filter(|(_, it)| it.is_free() && !it.is_in_executor).collect();
            free.sort_by_key(|(_, it)| std::cmp::Reverse(it.last_ran));
            let delayed = free.iter().take(MAX_DELAYED).map(|(id, it)| (*id, it.pending)).collect();
            logger.delay(Delay { delayed, overtaker, length }, choice);
        }
    }

    /// Has the scheduler decide whether the running actor is held up before it reads the clock.
    pub(super) fn offer_stall(&mut self) {
        let length = self.engine.delay_left();
        let is_mid_test = self.engine.is_concurrent() && self.exit_at.is_none();
        if length == 0 || !is_mid_test || self.choose(Choice::Stall) == 0 {
            return;
        }
        self.engine.advance_to(self.engine.now().saturating_add(length));
        self.engine.delay += length;
        if let Some(logger) = &mut self.logger {
            let running = self.engine.running();
            let delayed = vec![(running, self.engine.actor(running).pending)];
            logger.delay(Delay { delayed, overtaker: None, length }, None);
        }
    }

    /// Whether the run has had more delay than an ordinary failure may rest on.
    pub(super) fn is_overdelayed(&self) -> bool {
        !self.engine.can_afford(0) && !self.config.early_timeouts
    }

    /// `end`, unless it is a failure that too long a delay excuses.
    pub(super) fn unless_excused(&self, end: End) -> End {
        match end {
            _ if !self.is_overdelayed() => end,
            End::Passed | End::Freed { .. } | End::Dangling { .. } => end,
            // A thread that has given up with a panic may leave others waiting.
            End::Deadlock(_) if self.timeouts_since_panic.is_none() => end,
            _ => End::Excused,
        }
    }
}
