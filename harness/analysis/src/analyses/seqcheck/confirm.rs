//! Looks for a witness of each race that an order suggests.

use rustc_hash::{FxHashMap, FxHashSet};

use super::search::Reach;
use super::{Feasibility, SeqCheck};
use crate::analyses::stream::{Races, Side};
use crate::analyses::witness::{Claim, Witness};
use crate::analyses::{Finding, Soundness};
use crate::budget::Budget;

/// Each race gets a cheap try before any gets a costly one. A pass has a reach, and the number of
/// pairs that it tries for a race.
const PASSES: [(Reach, usize); 4] =
    [(Reach::Near, 1), (Reach::Near, 8), (Reach::Whole, 8), (Reach::Whole, usize::MAX)];

/// What is known of the races so far.
pub(in crate::analyses) struct Confirmation<'a> {
    budget: &'a Budget,
    /// One for each distinct race.
    pub findings: Vec<Finding>,
    /// The accesses that are known to race with an earlier one.
    pub racy: FxHashSet<u32>,
    /// The pairs without a witness: `None` if refuted, or the reach at which the search gave up.
    failed: FxHashMap<[u32; 2], Option<Reach>>,
}

impl<'a> Confirmation<'a> {
    pub fn run(seqcheck: &mut SeqCheck<'_>, budget: &'a Budget, races: &Races) -> Self {
        let findings = races.distinct.iter();
        let findings =
            findings.map(|r| Finding::race(r.variable, r.pairs[0], Soundness::Candidate));
        let (racy, failed) = Default::default();
        let mut this = Self { budget, findings: findings.collect(), racy, failed };

        // Variables take turns, so that one with many races does not use up the budget.
        let mut counts: FxHashMap<u32, u32> = FxHashMap::default();
        let mut queue = Vec::new();
        for (place, race) in races.distinct.iter().enumerate() {
            queue.push((*counts.entry(race.variable).and_modify(|n| *n += 1).or_default(), place));
        }
        queue.sort_unstable();
        for (reach, count) in PASSES {
            queue.retain(|&(_, place)| {
                let mut pairs = races.distinct[place].pairs.iter().take(count);
                let found =
                    pairs.find_map(|pair| Some((pair, this.try_pair(seqcheck, pair, reach)?)));
                let Some((pair, witness)) = found else { return true };
                this.findings[place] = seqcheck.witnessed(&pair.map(|side| side.event), witness);
                false
            });
        }
        for (_, place) in queue {
            let race = &races.distinct[place];
            if races.has_every_pair
                && race.is_whole
                && race.pairs.iter().all(|p| this.is_refuted(p))
            {
                this.findings[place].soundness = Soundness::Refuted;
            }
        }
        this
    }

    /// Goes on to the pairs that could add to [`Confirmation::racy`]. Returns whether that
    /// set is then exact.
    pub fn count_events(&mut self, seqcheck: &mut SeqCheck<'_>, races: &Races) -> bool {
        let pairs = || races.distinct.iter().flat_map(|race| &race.pairs);
        for reach in [Reach::Near, Reach::Whole] {
            for pair in pairs() {
                if !self.racy.contains(&pair[1].event) {
                    self.try_pair(seqcheck, pair, reach);
                }
            }
        }
        races.has_every_pair
            && races.distinct.iter().all(|race| race.is_whole)
            && pairs().all(|pair| self.racy.contains(&pair[1].event) || self.is_refuted(pair))
    }

    fn is_refuted(&self, pair: &[Side; 2]) -> bool {
        self.failed.get(&pair.map(|side| side.event)) == Some(&None)
    }

    fn try_pair(
        &mut self,
        seqcheck: &mut SeqCheck<'_>,
        pair: &[Side; 2],
        reach: Reach,
    ) -> Option<Witness> {
        let key @ [earlier, later] = pair.map(|side| side.event);
        let reaches_further =
            |tried: &Option<Reach>| *tried == Some(Reach::Near) && reach == Reach::Whole;
        if self.budget.is_spent()
            || later as usize >= seqcheck.index.events.len()
            || !self.failed.get(&key).is_none_or(reaches_further)
        {
            return None;
        }
        match seqcheck.decide(&Claim::race(earlier, later), reach, self.budget) {
            Feasibility::Feasible(witness) => {
                self.racy.insert(later);
                return Some(witness);
            }
            Feasibility::Infeasible => self.failed.insert(key, None),
            Feasibility::Unknown => self.failed.insert(key, Some(reach)),
        };
        None
    }
}
