//! The path of a run through the tree of choices: its prefix, and the plain choices after that.

use super::backtrack::{ActorOptions, BacktrackSet, ChoicePoint, Options};
use super::prefix::{Deviation, SleepEntry};
use crate::engine::{ActorId, Actors};
use crate::footprint::Footprint;

pub struct Path {
    /// The deviations that are yet to come, the next last.
    ahead: Vec<Deviation>,
    /// The number of the choice at which the prefix ends. From there on the run is new to the search.
    last_deviation: u32,
    sleep_set: Vec<SleepEntry>,
    /// How many choices have been made.
    pub made: u32,
    /// Whether every actor that could go has been asleep, so that the rest of the run is known.
    is_redundant: bool,
    /// The index in the backtrack set of the choice whose step is under way.
    open: Option<usize>,
    pub backtrack: BacktrackSet,
}

impl Path {
    pub fn new(deviations: &[Deviation], sleep_set: &[SleepEntry]) -> Self {
        Self {
            ahead: deviations.iter().rev().copied().collect(),
            last_deviation: deviations.last().map_or(0, |deviation| deviation.choice),
            sleep_set: sleep_set.to_vec(),
            made: 0,
            is_redundant: false,
            open: None,
            backtrack: BacktrackSet {
                awakenings: vec![u32::MAX; sleep_set.len()],
                ..BacktrackSet::default()
            },
        }
    }

    /// Whether what has followed the latest choice is new to the search.
    pub fn is_new(&self) -> bool {
        self.made > self.last_deviation && !self.is_redundant
    }

    fn is_asleep(&self, actor: ActorId) -> bool {
        let mut entries = self.sleep_set.iter().zip(&self.backtrack.awakenings);
        self.made > self.last_deviation
            && entries.any(|(entry, &awake)| entry.actor == actor && awake > self.made)
    }

    /// Whether choosing any of `actors` would only lead to schedules that are covered elsewhere.
    pub fn are_all_asleep(&self, actors: &Actors) -> bool {
        actors.iter().all(|&actor| self.is_asleep(actor))
    }

    /// Makes the plain choices from now on, since the run has left its prefix.
    pub fn drop_deviations(&mut self) {
        self.ahead.clear();
    }

    fn planned(&mut self) -> Option<u64> {
        self.ahead
            .pop_if(|deviation| deviation.choice == self.made)
            .map(|deviation| deviation.option)
    }

    /// Whether the run has made as many choices as it may.
    pub fn is_full(&self) -> bool {
        self.made >= BacktrackSet::MAX_CHOICES
    }

    /// Chooses one of `count` waiters or values.
    pub fn value(&mut self, count: u64, schedule: u64) -> u64 {
        if count < 2 {
            return 0;
        }
        let option = self.planned().filter(|&option| option < count).unwrap_or(0);
        self.note((option != 0).then_some(option), Options::Values(count), schedule);
        option
    }

    /// Chooses among the actors of `options`, which has the plain choice first.
    pub fn actor(&mut self, mut options: ActorOptions, schedule: u64) -> ActorId {
        self.is_redundant |= self.are_all_asleep(&options.actors);
        let mut actors = options.actors.iter();
        let index = match self.planned() {
            Some(option) => actors.position(|actor| u64::from(actor.0) == option),
            None if self.is_redundant => None,
            None => actors.position(|&actor| !self.is_asleep(actor)),
        };
        let index = index.unwrap_or(0);
        options.actors[..=index].rotate_right(1);
        let actor = options.actors[0];
        self.note((index != 0).then_some(actor.0.into()), Options::Actors(options), schedule);
        self.open = self.is_new().then(|| self.backtrack.choices.len() - 1);
        actor
    }

    fn note(&mut self, deviation: Option<u64>, options: Options, schedule: u64) {
        self.backtrack
            .deviations
            .extend(deviation.map(|option| Deviation { choice: self.made, option }));
        self.made += 1;
        if self.is_new() {
            self.backtrack.choices.push(ChoicePoint { schedule: (schedule >> 32) as u32, options });
        }
    }

    /// Hears what the latest step has accessed.
    pub fn end_step(&mut self, footprint: &Footprint) {
        if self.is_new() {
            for (entry, awake) in self.sleep_set.iter().zip(&mut self.backtrack.awakenings) {
                if *awake > self.made && entry.footprint.conflicts_with(footprint) {
                    *awake = self.made;
                }
            }
        }
        let choice = self.open.take().map(|index| &mut self.backtrack.choices[index].options);
        if let Some(Options::Actors(options)) = choice {
            options.footprint.clone_from(footprint);
        }
    }
}
