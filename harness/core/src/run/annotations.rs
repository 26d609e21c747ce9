//! What a program says of itself: regions that are meant to be atomic, conditions that some run
//! should meet, and choices that it leaves to the seed. Both front ends pass them on to here.

mod region;

use self::region::Region;
use super::Run;
use super::leak::Leak;
use super::outcome::{Annotated, Condition};
use crate::engine::{ActorId, Op, OpKind};
use crate::symbols::{Site, Statement};
use crate::trace::Event;

/// The annotations of a run in progress.
#[derive(Default)]
pub(super) struct Annotations {
    /// The regions that actors are in, in the order in which they were entered.
    open: Vec<Region>,
    pub seen: Annotated,
}

impl Annotations {
    /// Whether [`Self::watch`] must hear of every event.
    #[inline]
    pub fn is_watching(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_in_region(&self, actor: ActorId) -> bool {
        self.open.iter().any(|region| region.owner == actor)
    }

    #[cold]
    pub fn watch(&mut self, event: Event) {
        let intrusions = &mut self.seen.intrusions;
        for intrusion in self.open.iter_mut().filter_map(|region| region.watch(event)) {
            if intrusions.iter().all(|known| known.region != intrusion.region) {
                intrusions.push(intrusion);
            }
        }
    }
}

impl Run {
    /// Notes that `actor` enters a region that is meant to be atomic. This may turn
    /// [`Self::is_recording`] on. Operations at the sites that it `ignores` cannot break it.
    pub fn enter_region(&mut self, actor: ActorId, name: &str, ignores: fn(Site) -> bool) {
        self.annotations.open.push(Region::new(actor, name, ignores));
    }

    /// Notes that `actor` leaves its innermost region.
    pub fn leave_region(&mut self, actor: ActorId) {
        let open = &mut self.annotations.open;
        if let Some(index) = open.iter().rposition(|region| region.owner == actor) {
            open.remove(index);
        }
    }

    /// Notes an evaluation of the `sometimes!` at `place`.
    pub fn sometimes(
        &mut self,
        (actor, at): (ActorId, Statement),
        place: &str,
        text: &str,
        held: bool,
    ) {
        let conditions = &mut self.annotations.seen.conditions;
        match conditions.iter_mut().find(|known| known.place == place && known.text == text) {
            Some(known) => known.held |= held,
            None => conditions.push(Condition {
                place: place.into(),
                text: text.into(),
                at: (actor, Op::bare(OpKind::External, at)),
                held,
            }),
        }
    }

    /// Notes what the run has not freed so far.
    pub fn note_leak(&mut self, leak: Option<Leak>) {
        self.annotations.seen.leak = leak;
    }

    /// Random bits that the program has asked for by name.
    pub fn draw(&mut self) -> u64 {
        self.annotations.seen.drew = true;
        let mut bytes = [0; 8];
        self.read_random(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}
