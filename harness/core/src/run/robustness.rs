//! Whether the memory model allows a program more than the interleavings that a search tries.
//!
//! This is the check for execution-graph robustness of Lahav and Margalit, "Robustness Against
//! Release/Acquire Semantics", PLDI 2019, made on each run. A load that reads an older store is
//! mostly the same as that load in an earlier position, which the search tries anyway. It is
//! something new only if every equivalent interleaving puts a later store before the load, while
//! happens-before does not. If no interleaving has such an access, the program has no other outcomes.
//!
//! Beyond the paper, `Relaxed` accesses order nothing, and `SeqCst` accesses and fences have a view
//! of their own for their total order. As in Miri, no load reads a store that has yet to happen.

use rustc_hash::FxHashMap;

use crate::engine::{ActorId, OpKind, Ordering};
use crate::trace::{Effect, Event};
use crate::vector_clock::VectorClock;

/// For each of the program's atomics, how many of its writes come before some point. It is a vector
/// clock whose entries stand for atomics.
type View = VectorClock;

/// The writes that come before a point, in three orders. Synchronisation passes on all of them.
#[derive(Clone, Default)]
struct Views {
    /// In every equivalent interleaving.
    interleaved: View,
    /// By happens-before and coherence, so that no access can miss them.
    visible: View,
    /// In the total order of `SeqCst` operations, so that no such operation can miss them.
    seq_cst: View,
}

impl Views {
    fn join(&mut self, other: &Self) {
        self.interleaved.join(&other.interleaved);
        self.visible.join(&other.visible);
        self.seq_cst.join(&other.seq_cst);
    }
}

#[derive(Default)]
struct ActorViews {
    now: Views,
    /// What its relaxed reads have seen released, for its next acquire fence.
    unacquired: Views,
    /// Its views at its last release fence, for its relaxed writes to carry.
    fenced: Views,
    /// What comes before its last `SeqCst` fence, and what will come before its next.
    before_last_fence: View,
    before_next_fence: View,
}

/// What comes before the accesses to one atomic, in one order.
#[derive(Default)]
struct Conflicts {
    before_writes: View,
    before_accesses: View,
}

impl Conflicts {
    /// What comes before a new access because of the earlier ones that it conflicts with.
    fn before(&self, writes: bool) -> &View {
        if writes { &self.before_accesses } else { &self.before_writes }
    }

    fn add(&mut self, before: &View, writes: bool) {
        self.before_accesses.join(before);
        if writes {
            self.before_writes.clone_from(&self.before_accesses);
        }
    }
}

struct Atomic {
    /// Its place in a [`View`].
    index: usize,
    /// How often it has changed.
    writes: u32,
    /// The numbers of the writes that were plain stores. Another write can go just before one of
    /// these in modification order, but not between an update and what it has read.
    stores: Vec<u32>,
    interleaved: Conflicts,
    seq_cst: Conflicts,
}

/// What comes before the changes of a primitive's word, and before the looks that actors have taken
/// at it, in every equivalent interleaving.
#[derive(Default)]
struct Primitive {
    before_changes: View,
    before_looks: View,
}

#[derive(Default)]
pub struct Robustness {
    actors: Vec<ActorViews>,
    atomics: FxHashMap<u64, Atomic>,
    /// What an acquiring read of each word, or an acquisition of each lock, gets to know.
    released: FxHashMap<u64, Views>,
    locks: FxHashMap<u64, Views>,
    /// The words of primitives, such as a lock or a reference count.
    primitives: FxHashMap<u64, Primitive>,
    /// Whether some access could be stale, after which there is nothing more to find out.
    is_violated: bool,
}

fn actor(actors: &mut Vec<ActorViews>, id: ActorId) -> &mut ActorViews {
    actors.resize_with(actors.len().max(id.index() + 1), ActorViews::default);
    &mut actors[id.index()]
}

impl Robustness {
    /// Takes in an access to one of the program's own atomics, before [`Self::synchronise`] does.
    /// True if it is the first that could miss a write which every interleaving puts before it.
    pub fn may_be_stale(&mut self, event: Event) -> bool {
        let (OpKind::Load(order) | OpKind::Store(order) | OpKind::Update(order)) = event.op.kind
        else {
            return false;
        };
        if self.is_violated {
            return false;
        }
        let index = self.atomics.len();
        let atomic = self.atomics.entry(event.op.address).or_insert_with(|| {
            let (stores, interleaved, seq_cst) = Default::default();
            Atomic { index, writes: 0, stores, interleaved, seq_cst }
        });
        let (own, index) = (actor(&mut self.actors, event.actor), atomic.index);
        let (is_seq_cst, writes) = (order == Ordering::SeqCst, event.effect == Effect::Changed);

        let in_total_order = if is_seq_cst { own.now.seq_cst.time(index) } else { 0 };
        let oldest = own.now.visible.time(index).max(in_total_order);
        let missable = oldest + 1..=own.now.interleaved.time(index);
        self.is_violated = match event.effect {
            Effect::None => !missable.is_empty(),
            Effect::Same | Effect::Changed => {
                let next = atomic.stores.partition_point(|&store| store <= oldest);
                atomic.stores.get(next).is_some_and(|store| missable.contains(store))
            }
        };

        atomic.writes += u32::from(writes);
        if writes && matches!(event.op.kind, OpKind::Store(_)) {
            atomic.stores.push(atomic.writes);
        }
        own.now.visible.raise(index, atomic.writes);
        own.now.interleaved.raise(index, atomic.writes);
        own.now.interleaved.join(atomic.interleaved.before(writes));
        atomic.interleaved.add(&own.now.interleaved, writes);
        if is_seq_cst {
            own.now.seq_cst.raise(index, atomic.writes);
            own.now.seq_cst.join(atomic.seq_cst.before(writes));
            atomic.seq_cst.add(&own.now.seq_cst, writes);
        } else {
            own.before_next_fence.join(atomic.seq_cst.before(writes));
            atomic.seq_cst.add(&own.before_last_fence, writes);
        }
        self.is_violated
    }

    /// Takes in what any event adds to happens-before.
    pub fn synchronise(&mut self, event: Event) {
        if self.atomics.is_empty() || self.is_violated {
            return;
        }
        self.order_by_primitive(event);
        let (address, other) = (event.op.address, ActorId(event.op.address as u32));
        let own = actor(&mut self.actors, event.actor);
        match event.op.kind {
            OpKind::Spawn | OpKind::Notify | OpKind::Handover => self.pass(event.actor, other),
            OpKind::Join => self.pass(other, event.actor),
            OpKind::Unlock => self.locks.entry(address).or_default().join(&own.now),
            OpKind::Acquired(_) => own.now.join(self.locks.entry(address).or_default()),
            // This takes a lock. The program's own locks have the events above. Those that `std`
            // takes as actors start and end would order them by accident.
            OpKind::Update(Ordering::Acquire) if event.quiet => {}
            OpKind::Load(order) | OpKind::Store(order) | OpKind::Update(order) => {
                let released = self.released.entry(address).or_default();
                match event.op.kind {
                    OpKind::Store(_) => *released = Views::default(),
                    _ if order.acquires() => own.now.join(released),
                    _ => own.unacquired.join(released),
                }
                if event.effect != Effect::None {
                    released.join(if order.releases() { &own.now } else { &own.fenced });
                }
            }
            OpKind::Fence(order) => own.fence(order),
            _ => {}
        }
    }

    /// A look at a primitive, as by `strong_count`, `try_lock` or `OnceLock::get`, tells the
    /// program which changes have come first, and need not synchronise with them. Changes alone
    /// tell it nothing.
    fn order_by_primitive(&mut self, event: Event) {
        let is_access = event.op.kind.is_atomic() && !self.atomics.contains_key(&event.op.address);
        let looks = matches!(event.op.kind, OpKind::TryLock(_))
            || is_access && !event.quiet && event.effect == Effect::None;
        if looks || is_access && event.effect == Effect::Changed {
            let Primitive { before_changes, before_looks } =
                self.primitives.entry(event.op.address).or_default();
            let (theirs, ours) =
                if looks { (before_changes, before_looks) } else { (before_looks, before_changes) };
            let own = &mut actor(&mut self.actors, event.actor).now.interleaved;
            own.join(theirs);
            ours.join(own);
        }
    }

    fn pass(&mut self, from: ActorId, to: ActorId) {
        let views = actor(&mut self.actors, from).now.clone();
        actor(&mut self.actors, to).now.join(&views);
    }
}

impl ActorViews {
    fn fence(&mut self, order: Ordering) {
        if order.acquires() {
            self.now.join(&self.unacquired);
        }
        if order == Ordering::SeqCst {
            let Views { visible, seq_cst, .. } = &mut self.now;
            visible.join(seq_cst);
            visible.join(&self.before_next_fence);
            seq_cst.clone_from(visible);
            self.before_last_fence.clone_from(visible);
        }
        if order.releases() {
            self.fenced.clone_from(&self.now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Op;
    use crate::engine::OpKind::{Fence, Load, Store, Update};
    use crate::engine::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

    const X: u64 = 8;
    const Y: u64 = 16;

    /// Whether no access of this interleaving could be stale.
    fn is_robust(interleaving: &[(u32, OpKind, u64)]) -> bool {
        let mut robustness = Robustness::default();
        for &(actor, kind, address) in interleaving {
            let op = Op { kind, statement: Default::default(), address, size: 4 };
            let effect = if kind.only_reads() { Effect::None } else { Effect::Changed };
            let event = Event { effect, ..Event::new(ActorId(actor), op) };
            robustness.may_be_stale(event);
            robustness.synchronise(event);
        }
        !robustness.is_violated
    }

    #[test]
    fn store_buffering_needs_seq_cst_in_both_actors() {
        let with = |[store, load]: [Ordering; 2], other: Ordering| {
            is_robust(&[
                (0, Store(store), X),
                (0, Load(load), Y),
                (1, Store(other), Y),
                (1, Load(other), X),
            ])
        };
        assert!(with([SeqCst, SeqCst], SeqCst));
        assert!(!with([SeqCst, SeqCst], Relaxed));
        assert!(!with([SeqCst, Acquire], SeqCst));
        assert!(!with([Release, SeqCst], SeqCst));
    }

    #[test]
    fn store_buffering_needs_a_seq_cst_fence_in_both_actors() {
        let with = |first, second| {
            let actor = |id, own, fence, other| {
                [(id, Store(Relaxed), own), (id, Fence(fence), 0), (id, Load(Relaxed), other)]
            };
            is_robust(&[actor(0, X, first, Y), actor(1, Y, second, X)].concat())
        };
        assert!(with(SeqCst, SeqCst));
        assert!(!with(SeqCst, AcqRel) && !with(AcqRel, SeqCst));
    }

    #[test]
    fn a_message_needs_release_and_acquire_whatever_orders_its_payload() {
        let with = |payload, store, load| {
            is_robust(&[
                (0, Store(payload), X),
                (0, Store(store), Y),
                (1, Load(load), Y),
                (1, Load(payload), X),
            ])
        };
        assert!(with(Relaxed, Release, Acquire));
        assert!(!with(Relaxed, Release, Relaxed) && !with(Relaxed, Relaxed, Acquire));
        assert!(!with(SeqCst, Relaxed, Relaxed));
    }

    #[test]
    fn one_atomic_is_coherent_under_any_ordering() {
        let [store, load] = [Store(Relaxed), Load(Relaxed)];
        assert!(is_robust(&[
            (0, store, X),
            (1, load, X),
            (2, store, X),
            (1, load, X),
            (0, load, X)
        ]));
    }

    #[test]
    fn stores_can_be_reordered_but_updates_cannot_miss_each_other() {
        let with = |write| is_robust(&[(0, write, X), (0, write, Y), (1, write, Y), (1, write, X)]);
        assert!(with(Update(Relaxed)));
        assert!(!with(Store(Release)));
    }
}
