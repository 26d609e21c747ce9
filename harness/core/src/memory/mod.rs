//! The memory model of C++20, which is also Rust's: which stores an atomic access may still see.
//!
//! The model is RC11, from Lahav, Vafeiadis, Kang, Hur and Dreyer, "Repairing Sequential Consistency
//! in C/C++11", PLDI 2017, with the release sequences and the "strongly happens before" of C++20.
//! RC11 has no cycle of program order and reads-from, so each of its executions can be built one
//! access at a time, with every load reading a store that has been made already. Each access picks
//! a place in its location's modification order: the store that it reads, or goes right after.
//!
//! The last place is always allowed, and memory itself holds the last store's value. A run that
//! picks no other place therefore needs none of this. An access that does is *stale*, and *misses*
//! the stores after its place.
//!
//! | File | Axiom |
//! |---|---|
//! | `happens_before.rs` | What orders two events |
//! | `location.rs` | Coherence, and the atomicity of read-modify-writes |
//! | `seq_cst.rs` | The one order of `SeqCst` accesses and fences |

mod happens_before;
mod location;
mod seq_cst;
mod summaries;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::happens_before::{HappensBefore, View};
use self::location::{Locations, Store};
pub use self::location::{MAX_MISSES, MAX_STORES, VISIBLE_AFTER};
use self::seq_cst::SeqCstOrder;
use crate::engine::{ActorId, Nanos, Op, OpKind, Ordering, Step};
use crate::trace::Event;

/// The model follows a run for this many synchronising events, and this many actors. Its cost grows
/// with the product of the two.
pub const MAX_EVENTS: u32 = 1 << 21;
/// See [`MAX_EVENTS`].
pub const MAX_ACTORS: usize = 256;

/// An access to one of the program's own atomics that is about to be made.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The access. A compare-and-swap has its ordering for success here.
    pub op: Op,
    /// The value that is in memory.
    pub latest: u128,
    /// For a compare-and-swap, the value that it replaces, and its ordering if it finds another.
    pub comparison: Option<(u128, Ordering)>,
}

/// A place in modification order that is not the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stale {
    /// The value of the store there. The access acts on a copy of it, and leaves memory as it is.
    pub value: u128,
    /// How many stores come after it.
    pub missed: u8,
}

/// An access that has missed a store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StaleAccess {
    /// The access. A compare-and-swap that failed is a load with its ordering for failure.
    pub access: Step,
    /// The store that it read, or that it went right after if it only writes.
    pub older: StoredValue,
    /// The next store in modification order, which had been made already.
    pub newer: StoredValue,
}

/// A value that an atomic has had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredValue {
    /// The store. None if the atomic had the value before threads shared it.
    pub by: Option<Step>,
    /// The value.
    pub value: u128,
}

/// What an access may do other than take the last place.
pub(crate) struct Options {
    /// The other places, the latest first, each with the [`Stamp::event`] of the first store missed.
    pub places: SmallVec<[(Stale, u32); 4]>,
    /// Whether the location's latest write, and every read since, took the last place.
    pub is_in_order: bool,
    /// Whether a limit of ours, and not the model, has ruled out a place.
    pub is_limited: bool,
}

/// When an event happens.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp {
    pub now: Nanos,
    /// The index that it has in the run's trace, if there is one.
    pub event: u32,
}

/// What an access does at its place.
#[derive(Clone, Copy)]
struct Access {
    actor: ActorId,
    order: Ordering,
    reads: bool,
    writes: bool,
}

impl Access {
    /// `None` unless `kind` is that of an atomic access.
    fn new(actor: ActorId, kind: OpKind) -> Option<Self> {
        let (order, reads, writes) = match kind {
            OpKind::Load(order) => (order, true, false),
            OpKind::Store(order) => (order, false, true),
            OpKind::Update(order) => (order, true, true),
            _ => return None,
        };
        Some(Self { actor, order, reads, writes })
    }

    fn acquires(self) -> bool {
        self.reads && self.order.acquires()
    }
}

impl Request {
    /// What the access is if it finds `value`.
    fn finding(&self, value: u128) -> Op {
        match self.comparison {
            Some((expected, failure)) if expected != value => {
                Op { kind: OpKind::Load(failure), ..self.op }
            }
            _ => self.op,
        }
    }
}

/// The execution so far, in as much detail as later accesses need.
#[derive(Default)]
pub(crate) struct Memory {
    happens_before: HappensBefore,
    locations: Locations,
    seq_cst: SeqCstOrder,
    /// Whether the program has used an atomic of its own. No earlier event can order anything.
    has_begun: bool,
    /// What all release fences so far have known; see [`Self::read_volatile`].
    fenced: View,
}

impl Memory {
    /// Whether the run has outgrown the model.
    pub fn is_full(&self) -> bool {
        self.happens_before.time() >= MAX_EVENTS || self.happens_before.actors() > MAX_ACTORS
    }

    /// The places that the model allows for `request`.
    pub fn options(&mut self, actor: ActorId, request: &Request, now: Nanos) -> Options {
        self.has_begun = true;
        let location = self.locations.holding(&request.op, request.latest);
        let view = self.happens_before.view(actor);
        let (oldest, is_limited) = location.oldest_place(actor, view, now);
        let last = location.stores.len() - 1;
        let allowed = |place: usize| {
            let (value, next) = (location.stores[place].value?, &location.stores[place + 1]);
            let access = Access::new(actor, request.finding(value).kind)?;
            // Nothing may come between a read-modify-write and the store that it has read.
            let splits_an_update = access.writes && next.is_update;
            (!splits_an_update && self.seq_cst.allows(access, view, location, place))
                .then_some((Stale { value, missed: (last - place) as u8 }, next.stamp.event))
        };
        let places = (oldest..last).rev().filter_map(allowed).collect();
        Options { places, is_in_order: location.is_in_order, is_limited }
    }

    /// Describes `request` at one of its [options](Self::options).
    pub fn describe(&mut self, actor: ActorId, request: &Request, stale: Stale) -> StaleAccess {
        let stores = &self.locations.of(&request.op).stores;
        let place = stores.len() - 1 - usize::from(stale.missed);
        let [older, newer] = [&stores[place], &stores[place + 1]]
            .map(|store| StoredValue { by: store.step, value: store.value.unwrap_or_default() });
        StaleAccess { access: (actor, request.finding(stale.value)), older, newer }
    }

    /// Takes in an event. `written` is the value of a write to one of the program's own atomics.
    pub fn feed(&mut self, event: Event, written: Option<u128>, stamp: Stamp) {
        if !self.has_begun {
            return;
        }
        let (actor, op) = (event.actor, event.op);
        match op.kind {
            OpKind::Fence(order) => self.fence(actor, order),
            OpKind::VolatileRead => self.read_volatile(actor),
            OpKind::Reuse => self.locations.forget(&op),
            _ => match Access::new(actor, event.as_done().kind) {
                Some(access) => {
                    let store = Store::new((actor, op), access, written, stamp);
                    self.access(access, &op, event.missed.into(), store);
                }
                None => self.happens_before.synchronise(actor, &op),
            },
        }
    }

    fn fence(&mut self, actor: ActorId, order: Ordering) {
        let time = self.happens_before.tick(actor);
        let own = self.happens_before.actor(actor);
        if order.acquires() {
            own.now.join(&own.unacquired);
        }
        if order == Ordering::SeqCst {
            self.seq_cst.add_fence(time, &mut own.now);
        }
        if order.releases() {
            own.fenced.clone_from(&own.now);
            self.fenced.join(&own.now);
        }
    }

    /// A sequence lock has its fences pair up through volatile data, as they do on every processor. Plain
    /// memory has no history, so a volatile read is taken to have seen a write after each release fence.
    fn read_volatile(&mut self, actor: ActorId) {
        self.happens_before.actor(actor).unacquired.join(&self.fenced);
    }

    /// Puts `access` at the place that has `missed` stores after it. If it writes, it adds `store`.
    fn access(&mut self, access: Access, op: &Op, missed: usize, mut store: Store) {
        let location = self.locations.of(op);
        let place = location.stores.len() - 1 - missed;
        let view = self.happens_before.view(access.actor);
        let predecessors = seq_cst::predecessors(access, view, location, place);

        let time = self.happens_before.tick(access.actor);
        let own = self.happens_before.actor(access.actor);
        let released = &location.stores[place].released;
        if access.reads {
            if access.acquires() { &mut own.now } else { &mut own.unacquired }.join(released);
        }
        store.seq_cst =
            self.seq_cst.add_access(access, time, predecessors, &mut own.now, location, place);
        if access.writes {
            store.released.join(if access.order.releases() { &own.now } else { &own.fenced });
        }
        location.add(access, time, place, store);
    }
}
