//! Happens-before orders, by vector clocks.

use racefuzz_core::engine::{ActorId, OpKind, Ordering};
use racefuzz_core::trace::{Effect, Event};
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::FxHashMap;

use super::conflicts::EventId;

/// Which synchronisation an order takes in. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edges {
    /// Spawns, joins and notifications, as in hybrid race detection. These are taken to hold in
    /// other runs too.
    Threads,
    /// Release and acquire by atomics and fences, and system calls.
    Signals,
    /// Locks. This is the memory model's happens-before.
    Locks,
}

#[derive(Clone, Default)]
struct ThreadClocks {
    now: VectorClock,
    /// What its relaxed reads have seen released, for its next acquire fence.
    unacquired: VectorClock,
    /// Its clock at its last release fence, for its relaxed writes to carry.
    fenced: VectorClock,
    /// The lock that it last asked for or released. Atomics on that word are the lock's own.
    lock: Option<u64>,
}

/// One order, as of the events fed to it so far.
///
/// Release sequences are those of C++20: read-modify-writes continue one, and any store ends it.
/// Unlike there, `SeqCst` fences synchronise with each other. That can hide a race, but algorithms
/// that lean on their total order are then never accused.
pub(super) struct Order {
    edges: Edges,
    threads: Vec<ThreadClocks>,
    /// What an acquiring read of each word, or an acquisition of each lock, gets to know.
    released: FxHashMap<u64, VectorClock>,
    locks: FxHashMap<u64, VectorClock>,
    fences: VectorClock,
    /// Threads may communicate through any system call.
    kernel: VectorClock,
}

impl Order {
    pub fn new(edges: Edges, threads: usize) -> Self {
        Self {
            edges,
            threads: vec![ThreadClocks::default(); threads],
            released: FxHashMap::default(),
            locks: FxHashMap::default(),
            fences: VectorClock::default(),
            kernel: VectorClock::default(),
        }
    }

    /// What happens before the next event of `thread`, leaving aside what that event acquires.
    pub fn clock(&self, thread: ActorId) -> &VectorClock {
        &self.threads[thread.index()].now
    }

    pub fn feed(&mut self, id: EventId, event: &Event) {
        let (thread, address) = (event.actor.index(), event.op.address);
        let own = &mut self.threads[thread];
        own.now.learn(event.actor, id);
        match event.op.kind {
            OpKind::Spawn | OpKind::Notify => self.pass(thread, address as usize),
            OpKind::Join => self.pass(address as usize, thread),
            _ if self.edges == Edges::Threads => {}
            _ if self.edges == Edges::Signals && event.quiet && own.lock == Some(address) => {}
            OpKind::Load(order) | OpKind::Store(order) | OpKind::Update(order) => {
                self.access(event, order);
            }
            OpKind::Fence(order) => {
                if order.acquires() {
                    own.now.join(&own.unacquired);
                }
                if order == Ordering::SeqCst {
                    exchange(&mut own.now, &mut self.fences);
                }
                if order.releases() {
                    own.fenced.clone_from(&own.now);
                }
            }
            OpKind::External => exchange(&mut own.now, &mut self.kernel),
            OpKind::Unlock if self.edges == Edges::Locks => {
                self.locks.entry(address).or_default().join(&own.now);
            }
            OpKind::Acquired(_) => {
                self.locks.get(&address).into_iter().for_each(|c| own.now.join(c))
            }
            OpKind::Lock(_) | OpKind::TryLock(_) | OpKind::Unlock => own.lock = Some(address),
            _ => {}
        }
    }

    fn pass(&mut self, from: usize, to: usize) {
        if let Ok([from, to]) = self.threads.get_disjoint_mut([from, to]) {
            to.now.join(&from.now);
        }
    }

    fn access(&mut self, event: &Event, order: Ordering) {
        let own = &mut self.threads[event.actor.index()];
        let released = self.released.entry(event.op.address).or_default();
        if matches!(event.op.kind, OpKind::Store(_)) {
            released.clear();
        } else if order.acquires() {
            own.now.join(released);
        } else {
            own.unacquired.join(released);
        }
        if event.effect != Effect::None {
            released.join(if order.releases() { &own.now } else { &own.fenced });
        }
    }
}

fn exchange(own: &mut VectorClock, shared: &mut VectorClock) {
    own.join(shared);
    shared.clone_from(own);
}
