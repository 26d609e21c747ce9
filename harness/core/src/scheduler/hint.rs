//! Scheduling hints: what a run knows about who should go next.

use crate::engine::{Actor, ActorId, Engine};

/// Advice that comes with each request for the next actor. [`Self::offer`] applies all of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hint {
    /// What suits the actor that has just stopped.
    pub preference: Preference,
    /// The actor that the livelock detector needs next, while it is at work. A scheduler that picks
    /// another ends that attempt at a proof.
    pub fair: Option<ActorId>,
}

/// What suits the actor that has just stopped.
#[derive(Clone, Copy, Debug, Default)]
pub enum Preference {
    /// Any actor may go next.
    #[default]
    None,
    /// This actor has only started or woken up. To switch from it would be no different from
    /// starting or waking it later.
    Continue(ActorId),
    /// This actor yields, spins or has run for long, so another should go first.
    Yield(ActorId),
}

/// The actors among which a sampler should pick.
pub struct Offer<'a> {
    /// The enabled actors that the hint leaves, in no particular order. There is at least one.
    pub options: &'a [ActorId],
    /// All actors, indexed by id.
    pub actors: &'a [Actor],
    /// The actor that took the latest step.
    pub running: ActorId,
    /// The actor that is left out because it waits for others. To go on favouring it would starve
    /// them.
    pub yielded: Option<ActorId>,
}

impl Hint {
    /// The enabled actors that agree with this hint. `None` if no actor is enabled.
    #[inline(always)]
    pub fn offer(self, engine: &mut Engine) -> Option<Offer<'_>> {
        let count = engine.enabled().len();
        let only = |id| engine.slot(id)..engine.slot(id) + 1;
        let (range, yielded) = match (self.fair, self.preference) {
            _ if count == 0 => return None,
            _ if count == 1 => (0..1, None),
            (Some(id), _) => (only(id), None),
            (_, Preference::Continue(id)) if engine.actor(id).is_enabled() => (only(id), None),
            (_, Preference::Yield(id)) if engine.actor(id).is_enabled() => {
                engine.move_last(id);
                (0..count - 1, Some(id))
            }
            (_, Preference::Yield(id)) => (0..count, Some(id)),
            _ => (0..count, None),
        };
        let (options, actors) = (&engine.enabled()[range], engine.actors());
        Some(Offer { options, actors, running: engine.running(), yielded })
    }

    /// Whether the actor that has just stopped yields or spins while another could run. A switch is
    /// then no pre-emption. An actor that has only been busy for long does not give way.
    pub fn gives_way(self, engine: &Engine) -> bool {
        let has_company = engine.enabled().len() > 1 || engine.any_postponed();
        matches!(self.preference, Preference::Yield(id)
            if has_company && engine.actor(id).is_waiting_actively())
    }
}
