//! Happens-before, by vector clocks. One counter gives the times of all actors.

use rustc_hash::FxHashMap;

use crate::engine::{ActorId, Op, OpKind};
use crate::vector_clock::VectorClock;

/// Names an event.
#[derive(Clone, Copy)]
pub struct Time {
    pub actor: ActorId,
    pub time: u32,
}

impl Time {
    /// Whether the event is among those that `clock` stands for.
    pub fn is_in(self, clock: &VectorClock) -> bool {
        self.time <= clock.time(self.actor)
    }
}

/// What is known at some point of a run. Whatever happens after that point knows it too.
#[derive(Clone, Default)]
pub struct View {
    /// The events that happen before the point.
    pub events: VectorClock,
    /// The latest `SeqCst` fence of each actor among those.
    pub fences: VectorClock,
    /// The `SeqCst` events that coherence puts before any `SeqCst` fence after the point.
    pub before_later_fences: VectorClock,
}

impl View {
    pub fn join(&mut self, other: &Self) {
        self.events.join(&other.events);
        self.fences.join(&other.fences);
        self.before_later_fences.join(&other.before_later_fences);
    }
}

#[derive(Default)]
pub struct ActorViews {
    pub now: View,
    /// What its relaxed reads have seen released, for its next acquire fence.
    pub unacquired: View,
    /// Its view at its last release fence, for its relaxed writes to carry.
    pub fenced: View,
}

#[derive(Default)]
pub struct HappensBefore {
    time: u32,
    actors: Vec<ActorViews>,
    /// What an acquisition of each lock gets to know.
    locks: FxHashMap<u64, View>,
    /// What the latest system call knew, since actors may communicate through any.
    kernel: View,
}

impl HappensBefore {
    /// The time of the latest event.
    pub fn time(&self) -> u32 {
        self.time
    }

    /// One more than the highest id of an actor that has had an event.
    pub fn actors(&self) -> usize {
        self.actors.len()
    }

    pub fn actor(&mut self, id: ActorId) -> &mut ActorViews {
        self.actors.resize_with(self.actors.len().max(id.index() + 1), ActorViews::default);
        &mut self.actors[id.index()]
    }

    /// What the next event of `actor` knows, before it acquires anything.
    pub fn view(&mut self, actor: ActorId) -> &View {
        &self.actor(actor).now
    }

    /// Begins a new event of `actor`.
    pub fn tick(&mut self, actor: ActorId) -> Time {
        self.time += 1;
        let time = self.time;
        self.actor(actor).now.events.set(actor, time);
        Time { actor, time }
    }

    /// Takes in an operation that is neither an atomic access nor a fence.
    pub fn synchronise(&mut self, actor: ActorId, op: &Op) {
        let other = ActorId(op.address as u32);
        match op.kind {
            OpKind::Spawn | OpKind::Notify | OpKind::Handover => self.pass(actor, other),
            OpKind::Join => self.pass(other, actor),
            OpKind::Unlock => {
                self.tick(actor);
                self.locks.entry(op.address).or_default().join(&self.actors[actor.index()].now);
            }
            OpKind::Acquired(_) => {
                self.tick(actor);
                self.actors[actor.index()].now.join(self.locks.entry(op.address).or_default());
            }
            OpKind::External => {
                self.tick(actor);
                let own = &mut self.actors[actor.index()].now;
                own.join(&self.kernel);
                self.kernel.clone_from(own);
            }
            _ => {}
        }
    }

    fn pass(&mut self, from: ActorId, to: ActorId) {
        self.tick(from);
        let view = self.view(from).clone();
        self.actor(to).now.join(&view);
    }
}
