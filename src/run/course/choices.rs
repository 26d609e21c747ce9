//! Making a run's choices as its course says, and keeping the record of them.

use super::chart::{Chart, Choice, Crossing, Options};
use crate::engine::{ThreadId, Threads};
use crate::plan::{Detour, Footprint, Sleeper};

pub struct Choices {
    /// The detours that are yet to come, the next last.
    ahead: Vec<Detour>,
    /// The number of the last of them, from which on the run is new to the search.
    fork: u32,
    sleepers: Vec<Sleeper>,
    /// How many choices have been made.
    pub made: u32,
    /// Whether every thread that could go has been asleep, so that the rest of the run is known.
    is_redundant: bool,
    /// The index in the chart of the crossing whose step is under way.
    open: Option<usize>,
    pub chart: Chart,
}

impl Choices {
    pub fn new(detours: &[Detour], sleepers: &[Sleeper]) -> Self {
        Self {
            ahead: detours.iter().rev().copied().collect(),
            fork: detours.last().map_or(0, |detour| detour.choice),
            sleepers: sleepers.to_vec(),
            made: 0,
            is_redundant: false,
            open: None,
            chart: Chart { awakenings: vec![u32::MAX; sleepers.len()], ..Chart::default() },
        }
    }

    /// Whether what has followed the latest choice is new to the search.
    pub fn is_news(&self) -> bool {
        self.made > self.fork && !self.is_redundant
    }

    fn is_asleep(&self, thread: ThreadId) -> bool {
        let mut sleepers = self.sleepers.iter().zip(&self.chart.awakenings);
        self.made > self.fork
            && sleepers.any(|(sleeper, &awake)| sleeper.thread == thread && awake > self.made)
    }

    /// Whether choosing any of `threads` would only lead to schedules that are covered elsewhere.
    pub fn are_all_asleep(&self, threads: &Threads) -> bool {
        threads.iter().all(|&thread| self.is_asleep(thread))
    }

    /// Makes the usual choices from now on, since the run has left its course.
    pub fn drop_detours(&mut self) {
        self.ahead.clear();
    }

    fn planned(&mut self) -> Option<u64> {
        self.ahead.pop_if(|detour| detour.choice == self.made).map(|detour| detour.option)
    }

    /// Chooses one of `count` values, of which there are at least two.
    pub fn value(&mut self, count: u64, schedule: u64) -> u64 {
        let option = self.planned().filter(|&option| option < count).unwrap_or(0);
        self.note((option != 0).then_some(option), Options::Values(count), schedule);
        option
    }

    /// Chooses among the threads of `crossing`, which has the usual one first.
    pub fn thread(&mut self, mut crossing: Crossing, schedule: u64) -> ThreadId {
        self.is_redundant |= self.are_all_asleep(&crossing.threads);
        let mut threads = crossing.threads.iter();
        let index = match self.planned() {
            Some(option) => threads.position(|thread| u64::from(thread.0) == option),
            None if self.is_redundant => None,
            None => threads.position(|&thread| !self.is_asleep(thread)),
        };
        let index = index.unwrap_or(0);
        crossing.threads[..=index].rotate_right(1);
        let thread = crossing.threads[0];
        self.note((index != 0).then_some(thread.0.into()), Options::Threads(crossing), schedule);
        self.open = self.is_news().then(|| self.chart.choices.len() - 1);
        thread
    }

    fn note(&mut self, detour: Option<u64>, options: Options, schedule: u64) {
        self.chart.detours.extend(detour.map(|option| Detour { choice: self.made, option }));
        self.made += 1;
        if self.is_news() {
            self.chart.choices.push(Choice { schedule: (schedule >> 32) as u32, options });
        }
    }

    /// Hears what the latest step has touched.
    pub fn end_step(&mut self, footprint: &Footprint) {
        if self.is_news() {
            for (sleeper, awake) in self.sleepers.iter().zip(&mut self.chart.awakenings) {
                if *awake > self.made && sleeper.footprint.conflicts_with(footprint) {
                    *awake = self.made;
                }
            }
        }
        let choice = self.open.take().map(|index| &mut self.chart.choices[index].options);
        if let Some(Options::Threads(crossing)) = choice {
            crossing.footprint.clone_from(footprint);
        }
    }
}
