//! The critical sections that have ended, each with the clock of its release.

use racefuzz_core::vector_clock::VectorClock;

use super::Sweeper;
use crate::dense::Dense;
use crate::hold::Hold;
use crate::locksets::OpenSection;
use crate::trace::Thread;

/// A critical section that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    /// Where its clock is in [`Sections::times`], counting those that have been dropped.
    start: usize,
    width: u16,
    pub thread: Thread,
    pub release: u32,
}

/// The sections of one thread under one hold, in order, each with its acquisition.
type Log = Vec<(u32, Section)>;

#[derive(Default)]
pub struct Sections {
    /// For each hold, the log of each thread that has had it.
    logs: Dense<Vec<(Thread, Log)>>,
    /// The clocks of all sections, one after another.
    times: Vec<u32>,
    /// How many times have been dropped from the front.
    dropped: usize,
    sweeper: Sweeper,
}

impl Sections {
    pub fn add(
        &mut self,
        thread: Thread,
        open: OpenSection,
        release: u32,
        clock: &VectorClock,
    ) -> Section {
        let start = self.dropped + self.times.len();
        let section = Section { start, width: clock.len() as u16, thread, release };
        self.times.extend_from_slice(clock);
        let logs = self.logs.at(open.hold);
        match logs.iter_mut().find(|(owner, _)| *owner == thread) {
            Some((_, log)) => log.push((open.acquire, section)),
            None => logs.push((thread, vec![(open.acquire, section)])),
        }
        section
    }

    /// Orders the release of `section` before the owner of `clock`. Returns whether `clock` grew.
    #[inline]
    pub fn follow(&self, section: Section, clock: &mut VectorClock) -> bool {
        let is_new = !clock.knows(section.thread, section.release);
        if is_new && let Some(start) = section.start.checked_sub(self.dropped) {
            clock.join(&self.times[start..][..section.width.into()]);
            return true;
        }
        false
    }

    /// The rule that all the relations share: a section whose start comes before the release of
    /// `hold` comes before it as a whole. Starts that `also` knows count too.
    pub fn follow_begun(&self, hold: Hold, clock: &mut VectorClock, also: &VectorClock) {
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (thread, log) in self.rivals(hold) {
                let begun = latest(log, |at| clock.knows(*thread, at) || also.knows(*thread, at));
                has_grown |= begun.is_some_and(|section| self.follow(section, clock));
            }
        }
    }

    /// The sections that exclude `hold` and in which `thread` did `event`.
    pub fn around(&self, hold: Hold, thread: Thread, event: u32) -> impl Iterator<Item = Section> {
        let logs = self.rivals(hold).filter(move |(owner, _)| *owner == thread);
        let begun = logs.filter_map(move |(_, log)| latest(log, |acquire| acquire <= event));
        begun.filter(move |section| event <= section.release)
    }

    /// Drops the sections that `all` threads know.
    pub fn forget(&mut self, all: &VectorClock) {
        self.sweeper.sweep(self.times.len(), || {
            let (mut first, mut visits) = (self.dropped + self.times.len(), 0);
            for logs in self.logs.iter_mut() {
                visits += 1 + logs.len();
                for (thread, log) in logs {
                    log.drain(..log.partition_point(|(_, old)| all.knows(*thread, old.release)));
                    first = log.first().map_or(first, |(_, oldest)| oldest.start.min(first));
                }
            }
            self.times.drain(..first - self.dropped);
            self.dropped = first;
            self.times.len().max(visits)
        });
    }

    fn rivals(&self, hold: Hold) -> impl Iterator<Item = &(Thread, Log)> {
        hold.excluded().filter_map(|other| self.logs.get(other)).flatten()
    }
}

/// The last section whose acquisition `is_early`. It is mostly near the end, so the search is too.
fn latest(log: &[(u32, Section)], is_early: impl Fn(u32) -> bool) -> Option<Section> {
    let mut span = 1;
    while span < log.len() && !is_early(log[log.len() - span].0) {
        span *= 2;
    }
    let tail = &log[log.len().saturating_sub(span)..];
    Some(tail[..tail.partition_point(|(acquire, _)| is_early(*acquire))].last()?.1)
}
