//! RC11's `psc`: the constraints on the one order of `SeqCst` accesses and fences. An execution is
//! allowed if they have no cycle. That order need not be the order in which the run makes them.
//!
//! The *sources* of an access are the `SeqCst` fences that happen before it, and the access itself
//! if it is `SeqCst`. The constraints are these:
//!
//! 1. An event comes before those that it strongly happens before, and an access before those to
//!    its location that it happens before.
//! 2. If an access is coherence-ordered before a write, its sources come before that write, if the
//!    write is `SeqCst`, and before the fences that the write happens before.
//! 3. If it is coherence-ordered before a read, the fences among its sources come before the fences
//!    that the read happens before.
//!
//! Program order is among the constraints, so a vector clock can stand for the ancestors of an
//! event. An access that takes the last place adds constraints only on itself and on later events,
//! and so cannot close a cycle. A stale one comes before the stores that it misses, and may.

use super::Access;
use super::happens_before::{Time, View};
use super::location::{Location, Store};
use super::summaries::{Coherence, Timeline};
use crate::engine::Ordering;
use crate::vector_clock::VectorClock;

/// Some `SeqCst` events with all their ancestors.
struct Ancestors {
    events: VectorClock,
    /// All that happens before the fences among them.
    fenced: VectorClock,
}

impl Ancestors {
    /// Whether rule 2 puts an access that misses `store` before one of them.
    fn follow_write_of(&self, store: &Store) -> bool {
        let write = store.accesses[0];
        store.is_seq_cst && write.is_in(&self.events) || write.is_in(&self.fenced)
    }

    /// Whether rule 2 or 3 puts the fences before such an access before one of them.
    fn follow_access_of(&self, store: &Store) -> bool {
        self.follow_write_of(store) || store.accesses.iter().any(|it| it.is_in(&self.fenced))
    }
}

#[derive(Default)]
pub struct SeqCstOrder {
    /// The ancestors of each event, itself included.
    ancestors: Timeline<VectorClock>,
    /// What happens before each fence.
    fences: Timeline<VectorClock>,
    /// For each access to a store that has been missed, what comes before the fences that it
    /// happens before. It was made too early to have that in its view.
    missed: Vec<(Time, VectorClock)>,
}

/// The events that rules 1 and 2 put directly before `access` at `place`, if it is `SeqCst`.
pub fn predecessors(
    access: Access,
    view: &View,
    location: &Location,
    place: usize,
) -> Option<VectorClock> {
    (access.order == Ordering::SeqCst).then(|| {
        let store = &location.stores[place];
        let mut before = fences_before(access, view, store);
        // Another actor's event happens strongly before only if a later one of its actor is known.
        for (actor, &time) in view.events.iter().enumerate() {
            before.raise(actor, time.saturating_sub(u32::from(actor != access.actor.index())));
        }
        if access.writes {
            before.join(&store.seq_cst.sources);
        } else {
            for known in [&view.events, &store.released.events] {
                let accesses = location.seq_cst_accesses.within(known);
                accesses.for_each(|(actor, &(time, ()))| before.raise(actor, time));
            }
        }
        before
    })
}

/// The fences that happen before `access`, if its place is that of `store`.
fn fences_before(access: Access, view: &View, store: &Store) -> VectorClock {
    let mut fences = view.fences.clone();
    if access.acquires() {
        fences.join(&store.released.fences);
    }
    fences
}

impl SeqCstOrder {
    /// Whether `access` can take `place`, which is not the last, without closing a cycle.
    pub fn allows(&self, access: Access, view: &View, location: &Location, place: usize) -> bool {
        let missed = || location.stores.range(place + 1..);
        let fences = fences_before(access, view, &location.stores[place]);
        let of_fences = self.with_fences(self.closure(&fences));
        !missed().any(|store| of_fences.follow_access_of(store))
            && predecessors(access, view, location, place).is_none_or(|before| {
                let of_access = self.with_fences(self.closure(&before));
                !missed().any(|store| of_access.follow_write_of(store))
            })
    }

    /// Adds a `SeqCst` fence, which has acquired already.
    pub fn add_fence(&mut self, time: Time, view: &mut View) {
        let mut before = view.events.clone();
        before.join(&view.before_later_fences);
        for (_, sources) in self.missed.iter().filter(|(access, _)| access.is_in(&view.events)) {
            before.join(sources);
        }
        self.add_event(time, &before);
        self.fences.push(time, view.events.clone());
        view.fences.set(time.actor, time.time);
    }

    /// Adds an access with these [`predecessors`], which has acquired already. Gives what its own
    /// store must keep, if it has one.
    pub fn add_access(
        &mut self,
        access: Access,
        time: Time,
        predecessors: Option<VectorClock>,
        view: &mut View,
        location: &mut Location,
        place: usize,
    ) -> Coherence {
        let mut sources = view.fences.clone();
        if let Some(before) = predecessors {
            self.add_event(time, &before);
            location.seq_cst_accesses.push(time, ());
            sources.set(time.actor, time.time);
        }
        for store in location.stores.range_mut(place + 1..) {
            self.put_before(store, &sources, &view.fences);
        }
        let previous = &mut location.stores[place].seq_cst;
        if !access.writes {
            view.before_later_fences.join(&previous.fences_before_reads);
            previous.add(&sources, &view.fences, true);
            return Coherence::default();
        }
        view.before_later_fences.join(&previous.sources);
        let mut own = previous.clone();
        own.add(&sources, &view.fences, false);
        own
    }

    fn add_event(&mut self, time: Time, before: &VectorClock) {
        let mut ancestors = self.closure(before);
        ancestors.set(time.actor, time.time);
        self.ancestors.push(time, ancestors);
    }

    /// Adds the constraints of an access that misses `store`, and has these `sources` and `fences`.
    fn put_before(&mut self, store: &mut Store, sources: &VectorClock, fences: &VectorClock) {
        if sources.is_empty() {
            return;
        }
        store.seq_cst.sources.join(sources);
        store.seq_cst.fences.join(fences);
        store.seq_cst.fences_before_reads.join(fences);
        self.missed.push((store.accesses[0], sources.clone()));
        self.missed.extend(store.accesses[1..].iter().map(|&read| (read, fences.clone())));

        let (of_sources, of_fences) = (self.closure(sources), self.closure(fences));
        for actor in 0..self.ancestors.0.len() {
            // An actor's earlier events have fewer ancestors, so the first that is not affected is the last.
            for index in (0..self.ancestors.0[actor].len()).rev() {
                let known = self.with_fences(self.ancestors.0[actor][index].1.clone());
                let more = match known.follow_write_of(store) {
                    true => &of_sources,
                    false if known.follow_access_of(store) => &of_fences,
                    false => break,
                };
                self.ancestors.0[actor][index].1.join(more);
            }
        }
    }

    /// The `SeqCst` events in `clock`, with their ancestors.
    fn closure(&self, clock: &VectorClock) -> VectorClock {
        let mut all = VectorClock::default();
        // The latest event goes first, since it tends to have the others as its ancestors.
        while let Some((time, actor)) = (clock.iter().copied().zip(0..))
            .filter(|&(time, actor): &(u32, usize)| time > all.time(actor))
            .max()
        {
            if let Some((_, ancestors)) = self.ancestors.latest(actor, time) {
                all.join(ancestors);
            }
            all.raise(actor, time);
        }
        all
    }

    fn with_fences(&self, events: VectorClock) -> Ancestors {
        let mut fenced = VectorClock::default();
        self.fences.within(&events).for_each(|(_, (_, before))| fenced.join(before));
        Ancestors { events, fenced }
    }
}
