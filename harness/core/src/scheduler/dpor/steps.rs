//! Where each step begins and ends, and what it accesses.

use super::history::Class;
use super::loops::FoldedLoop;
use super::races::Origin;
use super::{Dpor, Slice, accesses};
use crate::engine::{ActorId, ActorKind, Engine, OpKind, Reason};
use crate::footprint::{Access, CLOCK, SYSTEM, UNSEEN, end_of};
use crate::scheduler::observation::Caveat;
use crate::symbols::Site;
use crate::trace::Event;

impl Dpor {
    /// Notes an access of the running actor that no event stands for.
    pub(super) fn synchronise(&mut self, access: Access) {
        self.access(access, Class::Synchronising, Site::NONE);
    }

    fn access(&mut self, access: Access, class: Class, site: Site) {
        if let Some(slice) = &mut self.slice {
            slice.is_invisible &= matches!(class, Class::Plain | Class::Incidental);
        }
        self.name(access);
        self.races.access(access, class, site);
    }

    /// Counts the objects of `access` as named; see [`super::ActorOptions::first_unnamed`].
    fn name(&mut self, access: Access) {
        if let Some(first) = self.first_unnamed.as_mut().filter(|_| access.start < UNSEEN) {
            *first = access.end().max(*first);
        }
    }

    /// Notes an operation that has been done, and whether that was in an atomic region.
    pub(super) fn record(&mut self, engine: &mut Engine, event: Event, is_in_region: bool) {
        let Event { actor, op, .. } = event;
        match op.kind {
            OpKind::Spawn => {
                if self.races.running().is_none() {
                    self.races.begin_step(engine, actor, None);
                    (self.is_falling_back, engine.is_time_stopped) = (false, true);
                }
                self.slice
                    .get_or_insert(Slice { actor, choice: None, is_invisible: false })
                    .is_invisible = false;
                // An executor may start a task in the step of another actor than its parent.
                let spawner = self.races.running().unwrap_or(actor);
                self.races.order(spawner, ActorId(op.address as u32));
            }
            OpKind::Reuse => self.races.forget(Access::of(&op, true)),
            OpKind::Acquired(_) => self.races.hold(op.address, true),
            OpKind::Unlock => self.races.hold(op.address, false),
            OpKind::External => self.note(Caveat::System),
            _ => {}
        }
        if let Some((mut access, class)) = accesses::of(event, &self.extra_points) {
            // Even a store that changes nothing can break a region.
            access.writes |= is_in_region && class != Class::Plain;
            self.access(access, class, op.statement.site);
        }
    }

    /// Begins the step of an actor that has been chosen.
    pub(super) fn begin_step(&mut self, engine: &Engine, id: ActorId, origin: Origin) {
        let actor = engine.actor(id);
        let timed_wait = self.timed_waits.remove(&id);
        if actor.pending.kind == OpKind::Join && timed_wait.is_none() && !self.is_bounded {
            let joined = ActorId(actor.pending.address as u32);
            if engine.actor(joined).finished {
                self.races.order(joined, id);
            }
        }
        self.races.begin_step(engine, id, Some(origin));
        self.folded = self.loops.fold(id, actor, self.slice_choice());
        // Whatever else could have ended its wait races with this step.
        for &access in self.loops.resume(id).unwrap_or_default().accesses() {
            self.synchronise(Access { writes: false, ..access });
        }
        if let Some(reason) = timed_wait {
            if self.early_timeouts {
                self.synchronise(Access::write(CLOCK));
            }
            self.synchronise(Access::write(match reason {
                Reason::Word(word) => word,
                Reason::Actor(joined) => end_of(joined),
                Reason::Io(_) => SYSTEM,
                Reason::Mutex | Reason::Time | Reason::Waker | Reason::Executor => CLOCK,
            }));
        }
    }

    /// Whether the operation that `id` has come to belongs to the step that is under way.
    pub(super) fn goes_on(&mut self, engine: &Engine, id: ActorId) -> bool {
        let actor = engine.actor(id);
        if !actor.is_free() || !self.loops.repeats(id) {
            let short_loop = self.folded.take().map(FoldedLoop::into_short_loop);
            self.path.backtrack.short_loops.extend(short_loop.into_iter().flatten());
            return actor.is_free()
                && actor.pending.kind == OpKind::Preempt
                && !self.is_falling_back;
        }
        if self.folded.is_some() {
            self.note(Caveat::FoldedLoop);
        }
        self.folded.as_mut().is_some_and(|folded| !self.loops.is_spent(folded, id, actor))
    }

    /// Ends the step of `id`, and decides whether that actor now waits or has given up its time
    /// slice.
    pub(super) fn end_step(&mut self, engine: &mut Engine, id: ActorId) {
        self.note_stop(engine, id);
        // A deadline may have passed before its wait began.
        engine.advance_to(engine.now());
        self.races.is_reporting = self.path.is_new();
        self.note_displaced(engine, id);
        let footprint = self.races.end_step(engine);
        self.path.end_step(&footprint);

        let actor = engine.actor(id);
        let repeats = self.loops.repeats(id);
        let awaited = self.awaited.take();
        if let Some(awaited) = awaited.as_ref().filter(|_| !repeats) {
            self.path.backtrack.misjudged_a_loop |= !accesses::outside().affects(awaited);
        }
        let waits =
            actor.is_free() && repeats && (self.folded.take().is_some() || self.is_falling_back);
        if waits && self.is_falling_back {
            self.loops.retry(&footprint);
        }
        match waits {
            true => self.loops.begin_wait(id, awaited.unwrap_or(footprint)),
            false => self.loops.end_waits(&footprint),
        }
        let gives_way = matches!(actor.pending.kind, OpKind::Yield | OpKind::Sleep);
        if waits || gives_way || !actor.is_free() {
            self.slice = None;
        }
    }

    /// Makes the step of `id` conflict with the tasks that it keeps from being polled: by cancelling
    /// them, or by stopping between two awaits and so keeping their thread.
    fn note_displaced(&mut self, engine: &Engine, id: ActorId) {
        let is_displaced = |other: &ActorId| {
            let actor = engine.actor(*other);
            let waits = actor.block.is_some_and(|block| block.reason == Reason::Executor);
            *other != id && (waits || actor.finished && actor.kind == ActorKind::Task)
        };
        for other in self.races.alternatives().into_iter().filter(is_displaced) {
            self.races.try_instead(other);
            self.synchronise(Access::write(end_of(other)));
        }
    }

    /// Adds to the step of `id` the accesses that decide how it ends: the end of the actor, or the
    /// look at whatever it now waits for. Another step that changes those then races with this one.
    fn note_stop(&mut self, engine: &Engine, id: ActorId) {
        let actor = engine.actor(id);
        if actor.pending.size > 0 {
            self.name(Access::of(&actor.pending, false));
        }
        if actor.finished {
            return self.synchronise(Access::write(end_of(id)));
        }
        let Some(block) = actor.block else { return };
        match block.reason {
            Reason::Word(word) => self.synchronise(Access::read(word)),
            Reason::Io(_) => self.synchronise(Access::write(SYSTEM)),
            Reason::Mutex if self.is_bounded => {
                self.synchronise(Access::read(actor.pending.address))
            }
            Reason::Actor(other) if self.is_bounded || block.deadline.is_some() => {
                self.synchronise(Access::read(end_of(other)));
            }
            Reason::Mutex | Reason::Actor(_) | Reason::Time | Reason::Waker | Reason::Executor => {}
        }
        if actor.is_enabled() {
            self.synchronise(Access::read(CLOCK));
        }
    }
}
