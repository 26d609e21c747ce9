//! Algorithm 1: the *cone* of a claim, which is the events without which the claim's cannot run.

use racefuzz_core::engine::OpKind;

use super::index::Index;
use crate::analyses::witness::Claim;
use crate::budget::Budget;

/// How far one thread runs, in events from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    pub end: u32,
    /// The reads before this position are causal.
    pub causal: u32,
}

/// An extent for each thread, with all that those depend on.
pub(super) type Cone = Vec<Extent>;

/// The part of a trace that a query may reorder.
pub(super) struct Window<'a> {
    pub index: &'a Index<'a>,
    pub budget: &'a Budget,
    /// The events before this one stay as recorded.
    pub cut: u32,
    /// For each thread, how many of its events are before the cut.
    pub starts: Vec<u32>,
    /// For each thread, how far the claim lets it run.
    limits: Vec<u32>,
}

/// A cone while it grows.
struct Growth<'a> {
    window: &'a Window<'a>,
    wanted: Cone,
    /// The threads that may be short of what is wanted.
    short: Vec<usize>,
}

impl<'a> Window<'a> {
    /// The window from `cut` on and the least cone of `claim` in it. There is none if the claim's
    /// events depend on each other in a way that contradicts it, and then no other cut has one.
    pub fn new(
        index: &'a Index<'a>,
        budget: &'a Budget,
        claim: &Claim,
        cut: u32,
    ) -> Option<(Self, Cone)> {
        budget.spend(16 * index.threads.len());
        let start = |events: &Vec<u32>| events.partition_point(|&id| id < cut) as u32;
        let starts: Vec<_> = index.threads.iter().map(start).collect();
        let mut cone: Cone = starts.iter().map(|&end| Extent { end, causal: end }).collect();
        let mut window = Self { index, budget, cut, limits: vec![u32::MAX; starts.len()], starts };

        // Each event of the sequence must do without the later ones.
        let mut lifted = Vec::new();
        for &id in claim.sequence.iter().rev().chain(&claim.stuck) {
            let limit = &mut window.limits[index.thread(id)];
            lifted.push(*limit);
            *limit = index.position(id).min(*limit);
        }
        for (&id, &limit) in claim.sequence.iter().zip(lifted[..claim.sequence.len()].iter().rev())
        {
            window.limits[index.thread(id)] = limit;
            cone = window.including(&cone, id)?;
        }
        // Nothing comes after the last, nor between those that are adjacent to it.
        for (place, &id) in claim.sequence.iter().enumerate().rev() {
            let limit = &mut window.limits[index.thread(id)];
            if *limit == u32::MAX {
                *limit = index.position(id) + 1;
            }
            if !claim.adjacent.iter().any(|first| first + 1 == place) {
                break;
            }
        }
        let mut growth = Growth { window: &window, wanted: cone.clone(), short: Vec::new() };
        for &id in &claim.stuck {
            let end = index.position(id);
            let causal = if index.census.has_branches { 0 } else { end };
            growth.want(index.thread(id), Extent { end, causal })?;
            index.awaited(id).iter().try_for_each(|&awaited| growth.depend_on(awaited))?;
        }
        let cone = growth.finish(cone)?;
        Some((window, cone))
    }

    /// `cone` with the event `id`, unless that takes a thread past its limit.
    pub fn including(&self, cone: &Cone, id: u32) -> Option<Cone> {
        self.budget.spend(cone.len());
        let mut growth = Growth { window: self, wanted: cone.clone(), short: Vec::new() };
        growth
            .want(self.index.thread(id), Extent { end: self.index.position(id) + 1, causal: 0 })?;
        growth.finish(cone.clone())
    }

    /// `cone` with the section of `acquire` run to its end, if it can be.
    pub fn closing(&self, cone: &Cone, acquire: u32) -> Option<Cone> {
        self.including(cone, self.index.partner(acquire)?)
    }

    pub fn contains(&self, cone: &Cone, id: u32) -> bool {
        self.index.position(id) < cone[self.index.thread(id)].end
    }

    /// The acquisitions that `cone` has without their releases.
    pub fn open(&self, cone: &Cone) -> impl Iterator<Item = u32> {
        self.budget.spend(4 * cone.len());
        cone.iter().enumerate().flat_map(|(thread, at)| self.index.held_after(thread, at.end))
    }

    /// Each thread's last acquisition in `cone` that excludes `acquire`, unless its whole section
    /// is before the cut.
    pub fn last_rivals(&self, cone: &Cone, acquire: u32) -> impl Iterator<Item = u32> {
        self.index.rivals(acquire).filter_map(move |(thread, list)| {
            self.budget.spend(4);
            let last = *self.index.threads[thread][..cone[thread].end as usize].last()?;
            let rival = *list[..list.partition_point(|&id| id <= last)].last()?;
            self.index.partner(rival).is_none_or(|release| release >= self.cut).then_some(rival)
        })
    }

    /// The release of `acquire`, if `cone` has it.
    pub fn release(&self, cone: &Cone, acquire: u32) -> Option<u32> {
        self.index.partner(acquire).filter(|&release| self.contains(cone, release))
    }
}

impl Growth<'_> {
    fn want(&mut self, thread: usize, extent: Extent) -> Option<()> {
        let old = self.wanted[thread];
        let new = Extent { end: old.end.max(extent.end), causal: old.causal.max(extent.causal) };
        if new != old && self.short.last() != Some(&thread) {
            self.short.push(thread);
        }
        self.wanted[thread] = new;
        (new.end <= self.window.limits[thread]).then_some(())
    }

    /// Wants the event `id` to do just what it did.
    fn depend_on(&mut self, id: u32) -> Option<()> {
        let end = self.window.index.position(id) + 1;
        self.want(self.window.index.thread(id), Extent { end, causal: end })
    }

    fn finish(mut self, mut cone: Cone) -> Option<Cone> {
        let Window { index, budget, cut, .. } = *self.window;
        while let Some(thread) = self.short.pop() {
            let (done, mut wanted) = (cone[thread], self.wanted[thread]);
            let events = &index.threads[thread];
            budget.spend((wanted.end - done.end) as usize);
            for position in done.end..wanted.end {
                let id = events[position as usize];
                index.awaited(id).iter().try_for_each(|&awaited| self.depend_on(awaited))?;
                if !index.census.has_branches || index.event(id).op == OpKind::Branch {
                    wanted.causal = wanted.causal.max(position);
                }
            }
            self.wanted[thread].causal = self.wanted[thread].causal.max(wanted.causal);
            cone[thread] = wanted;
            for &id in &events[done.causal as usize..wanted.causal as usize] {
                if index.is_contended(id)
                    && let Some(write) = index.partner(id).filter(|&write| write >= cut)
                {
                    self.depend_on(write)?;
                }
            }
        }
        Some(cone)
    }
}
