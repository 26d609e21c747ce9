//! Whether a region ran as if no other actor had run meanwhile.
//!
//! Another actor can be thought of as running after the region from its first operation that
//! conflicts with an earlier one of the region. If that operation or a later one of that actor
//! then conflicts with a later one of the region, it must also have run before. This is conflict
//! serialisability, for cycles of two actors.

use std::collections::BTreeMap;

use crate::engine::{ActorId, Op, OpKind, Step};
use crate::run::outcome::Intrusion;
use crate::symbols::Site;
use crate::trace::{Effect, Event};

/// A region that an actor is in.
pub(super) struct Region {
    pub owner: ActorId,
    name: String,
    ignores: fn(Site) -> bool,
    accessed: Accesses,
    /// The actors that were started from within. They do the region's own work.
    descendants: Vec<ActorId>,
    successors: BTreeMap<ActorId, Successor>,
}

/// An actor that must come after the region.
struct Successor {
    /// The region's operation and the actor's own that say so.
    since: (Op, Op),
    /// What it has touched from then on.
    accessed: Accesses,
}

impl Region {
    pub fn new(owner: ActorId, name: &str, ignores: fn(Site) -> bool) -> Self {
        Self {
            owner,
            name: name.into(),
            ignores,
            accessed: Accesses::default(),
            descendants: Vec::new(),
            successors: BTreeMap::new(),
        }
    }

    /// Takes in any actor's event. Returns the intrusion that it completes.
    pub fn watch(&mut self, event: Event) -> Option<Intrusion> {
        let (actor, op) = (event.actor, event.op);
        let is_descendant = self.descendants.contains(&actor);
        match op.kind {
            OpKind::Spawn if actor == self.owner || is_descendant => {
                self.descendants.push(ActorId(op.address as u32));
            }
            OpKind::Reuse => {
                self.accessed.forget(&op);
                self.successors.values_mut().for_each(|successor| successor.accessed.forget(&op));
            }
            _ if (self.ignores)(op.statement.site) => {}
            _ if actor == self.owner => return self.watch_owner(access(event)?),
            _ if is_descendant => {}
            _ => self.watch_other((actor, access(event)?)),
        }
        None
    }

    fn watch_owner(&mut self, op: Op) -> Option<Intrusion> {
        self.accessed.add(op);
        self.successors.iter().find_map(|(&other, Successor { since, accessed })| {
            let last = accessed.conflict(&op)?;
            Some(Intrusion {
                region: self.name.clone(),
                before: (self.owner, since.0),
                between: [(other, since.1), (other, last)],
                after: (self.owner, op),
            })
        })
    }

    fn watch_other(&mut self, (actor, op): Step) {
        if let Some(successor) = self.successors.get_mut(&actor) {
            successor.accessed.add(op);
        } else if let Some(earlier) = self.accessed.conflict(&op) {
            let mut accessed = Accesses::default();
            accessed.add(op);
            self.successors.insert(actor, Successor { since: (earlier, op), accessed });
        }
    }
}

/// What an event did to the program's data, if anything. A critical section counts as one access
/// to its lock, made when the lock is granted.
fn access(Event { op, effect, quiet, .. }: Event) -> Option<Op> {
    let kind = match op.kind {
        OpKind::Acquired(mode) => OpKind::Lock(mode),
        _ if quiet => return None,
        OpKind::Update(ordering) if effect == Effect::None => OpKind::Load(ordering),
        kind if kind.is_plain() || kind.is_atomic() => kind,
        _ => return None,
    };
    Some(Op { kind, ..op })
}

/// The latest read and the latest write of each piece of memory.
#[derive(Default)]
struct Accesses {
    /// By address, size, and whether it only reads.
    accesses: BTreeMap<(u64, u32, bool), Op>,
    /// The greatest size among them, which bounds the search for overlaps.
    widest: u32,
}

impl Accesses {
    fn add(&mut self, op: Op) {
        self.widest = self.widest.max(op.size);
        self.accesses.insert((op.address, op.size, op.kind.only_reads()), op);
    }

    fn conflict(&self, op: &Op) -> Option<Op> {
        self.near(op).map(|(_, known)| *known).find(|known| known.conflicts_with(op))
    }

    fn forget(&mut self, memory: &Op) {
        let overlapping = self.near(memory).filter(|(_, known)| known.overlaps(memory));
        for key in overlapping.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.accesses.remove(&key);
        }
    }

    fn near(&self, op: &Op) -> impl Iterator<Item = (&(u64, u32, bool), &Op)> {
        let start = op.address.saturating_sub(self.widest.into());
        let end = op.address.saturating_add(op.size.into());
        self.accesses.range((start, 0, false)..(end, 0, false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::OpKind::{Acquired, Lock, Read, Reuse, Spawn, Unlock, Update, Write};
    use crate::engine::Ordering::SeqCst;
    use crate::symbols::LockMode::{Exclusive, Shared};
    use crate::symbols::Statement;

    const X: u64 = 16;
    const Y: u64 = 32;

    fn event((actor, kind, address): (u32, OpKind, u64)) -> Event {
        Event::new(ActorId(actor), Op { kind, statement: Statement::default(), address, size: 8 })
    }

    /// Whether the events intrude on a region of actor 0.
    fn intrude(events: impl IntoIterator<Item = Event>) -> bool {
        let mut region = Region::new(ActorId(0), "region", |_| false);
        events.into_iter().any(|event| region.watch(event).is_some())
    }

    #[test]
    fn three_accesses_to_one_variable_intrude_if_both_pairs_conflict() {
        for first in [Read, Write] {
            for other in [Read, Write] {
                for last in [Read, Write] {
                    let events = [(0, first, X), (1, other, X), (0, last, X)];
                    let expected = other == Write || first == Write && last == Write;
                    assert_eq!(intrude(events.map(event)), expected, "{events:?}");
                }
            }
        }
    }

    #[test]
    fn over_two_variables_the_other_actors_order_decides() {
        assert!(intrude([(0, Write, X), (1, Read, X), (1, Read, Y), (0, Write, Y)].map(event)));
        assert!(!intrude([(0, Write, X), (1, Read, Y), (1, Read, X), (0, Write, Y)].map(event)));
        assert!(!intrude([(0, Write, X), (1, Read, X), (2, Read, Y), (0, Write, Y)].map(event)));
    }

    #[test]
    fn a_lock_counts_when_it_is_granted() {
        let (write, read) = (Acquired(Exclusive), Acquired(Shared));
        assert!(intrude([(0, write, X), (1, write, X), (0, write, X)].map(event)));
        assert!(!intrude([(0, read, X), (1, read, X), (0, read, X)].map(event)));
        assert!(!intrude([(0, write, X), (1, Lock(Exclusive), X), (0, Unlock, X)].map(event)));
    }

    #[test]
    fn a_failed_exchange_only_reads() {
        let failed = Event { effect: Effect::None, ..event((1, Update(SeqCst), X)) };
        assert!(!intrude([event((0, Read, X)), failed, event((0, Read, X))]));
    }

    #[test]
    fn offspring_and_reused_memory_do_not_intrude() {
        let family = [(0, Write, X), (0, Spawn, 1), (1, Spawn, 2), (2, Write, X), (0, Read, X)];
        assert!(!intrude(family.map(event)));
        assert!(!intrude([(0, Write, X), (1, Write, X), (0, Reuse, X), (0, Write, X)].map(event)));
    }
}
