//! Races, gathered by variable and pair of locations.

use rustc_hash::FxHashMap;

use crate::trace::{Location, Thread};

/// How many distinct races are listed.
const MAX_RACES: usize = 100_000;

/// How many pairs are kept in all, beyond the first of each race.
const MAX_SPARE: usize = 1 << 20;

/// One of the accesses of a race.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub event: u32,
    pub thread: Thread,
    pub writes: bool,
    pub location: Location,
}

/// The pairs of accesses that are one race. Each has its earlier access first.
pub struct Instances {
    pub variable: u32,
    pub pairs: Vec<[Side; 2]>,
    /// Whether no pair had to be left out.
    pub is_whole: bool,
}

/// The races that a detector has found.
pub struct Races {
    pub distinct: Vec<Instances>,
    /// How many accesses race with an earlier one.
    pub racy_events: u64,
    /// Whether `distinct` has every distinct race.
    pub has_every_pair: bool,
    /// Whether each release was of the lock that its thread took last.
    pub is_nested: bool,
    /// The index in `distinct` of each variable and pair of locations.
    places: FxHashMap<(u32, Location, Location), u32>,
    per_race: usize,
    spare: usize,
    /// The latest racy access.
    latest: Option<u32>,
}

impl Races {
    /// An empty list, which will keep up to `per_race` pairs of each race.
    pub fn new(per_race: usize) -> Self {
        Self {
            distinct: Vec::new(),
            racy_events: 0,
            has_every_pair: true,
            is_nested: true,
            places: FxHashMap::default(),
            per_race,
            spare: 0,
            latest: None,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, variable: u32, earlier: Side, later: Side) {
        self.racy_events += u64::from(self.latest.replace(later.event) != Some(later.event));
        if self.distinct.len() < MAX_RACES {
            self.list(variable, [earlier, later]);
        } else {
            self.has_every_pair = false;
        }
    }

    fn list(&mut self, variable: u32, pair: [Side; 2]) {
        let [a, b] = pair.map(|side| side.location);
        let next = self.distinct.len() as u32;
        let place = *self.places.entry((variable, a.min(b), a.max(b))).or_insert(next);
        match self.distinct.get_mut(place as usize) {
            None => self.distinct.push(Instances { variable, pairs: vec![pair], is_whole: true }),
            Some(race) if race.pairs.len() < self.per_race && self.spare < MAX_SPARE => {
                race.pairs.push(pair);
                self.spare += 1;
            }
            Some(race) => race.is_whole = false,
        }
    }
}
