//! The outcomes that a memory model allows, from its axioms. It shares no code with racefuzz, and
//! interleaves nothing: it tries each modification order with each reads-from relation.

mod axioms;
mod events;
mod relation;

use std::array;
use std::collections::BTreeSet;

use self::axioms::Axioms;
pub use self::axioms::Model;
use self::events::{Event, Written};
use self::relation::Relation;
use super::language::{Outcome, Program};

pub fn allowed_outcomes(program: &Program, model: Model) -> BTreeSet<Outcome> {
    let mut outcomes = BTreeSet::new();
    for events in &events::paths(program) {
        let axioms = Axioms::new(model, events);
        let search = Search { events, axioms, threads: program.threads.len() };
        search.order_stores(0, Relation::default(), &mut outcomes);
    }
    outcomes
}

/// The enumeration of the executions of one path.
struct Search<'a> {
    events: &'a [Event],
    axioms: Axioms,
    threads: usize,
}

impl Search<'_> {
    /// The events that write to the location of `event`.
    fn stores_like(&self, event: usize) -> impl Iterator<Item = usize> {
        let location = self.events[event].location;
        let is_store = move |event: &Event| event.writes.is_some() && event.location == location;
        (0..self.events.len()).filter(move |&store| is_store(&self.events[store]))
    }

    /// Puts each store from the event `next` on at each place in the modification order.
    fn order_stores(&self, next: usize, mo: Relation, outcomes: &mut BTreeSet<Outcome>) {
        let Some(store) = (next..self.events.len()).find(|&it| self.events[it].writes.is_some())
        else {
            return self.choose_sources(0, Relation::default(), mo, outcomes);
        };
        let mut placed = Vec::from_iter(self.stores_like(store).filter(|&other| other < store));
        placed.sort_by_key(|&other| std::cmp::Reverse(mo.successors(other).count()));
        for place in 0..=placed.len() {
            let (earlier, later) = placed.split_at(place);
            let mo = earlier.iter().fold(mo, |mo, &other| mo.with(other, store));
            let mo = later.iter().fold(mo, |mo, &other| mo.with(store, other));
            if self.axioms.hold(Relation::default(), mo) {
                self.order_stores(store + 1, mo, outcomes);
            }
        }
    }

    /// Lets each read from the event `next` on read from each store.
    fn choose_sources(
        &self,
        next: usize,
        rf: Relation,
        mo: Relation,
        outcomes: &mut BTreeSet<Outcome>,
    ) {
        let Some(read) = (next..self.events.len()).find(|&it| self.events[it].reads) else {
            return outcomes.extend(self.outcome(rf.inverse(), mo));
        };
        for store in self.stores_like(read) {
            let rf = rf.with(store, read);
            if self.axioms.hold(rf, mo) {
                self.choose_sources(read + 1, rf, mo, outcomes);
            }
        }
    }

    /// The outcome of a consistent execution, unless its values refute a guess of the path.
    fn outcome(&self, sources: Relation, mo: Relation) -> Option<Outcome> {
        let mut registers = vec![Vec::new(); self.threads];
        for (index, event) in self.events.iter().enumerate().filter(|(_, event)| event.reads) {
            let value = self.value_read(index, sources);
            if event.guesses.iter().any(|&(other, is_equal)| (value == other) != is_equal) {
                return None;
            }
            registers[event.thread.unwrap()].push(value);
        }
        // The initial store to a location has that location's number.
        let memory = array::from_fn(|initial| {
            let last = self.stores_like(initial).find(|&store| mo.successors(store).count() == 0);
            self.value_written(last.unwrap(), sources)
        });
        Some(Outcome { registers, memory })
    }

    fn value_read(&self, read: usize, sources: Relation) -> u32 {
        self.value_written(sources.successors(read).next().unwrap(), sources)
    }

    fn value_written(&self, store: usize, sources: Relation) -> u32 {
        match self.events[store].writes.unwrap() {
            Written::Value(value) => value,
            Written::Sum(more) => self.value_read(store, sources) + more,
        }
    }
}
