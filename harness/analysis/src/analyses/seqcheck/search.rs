//! Algorithm 4, and the choices around it: how far back to reorder, and which sections to end.

use rustc_hash::FxHashSet;

use super::Feasibility;
use super::closure::{Conflicts, Failure};
use super::cone::{Cone, Window};
use super::graph::Graph;
use super::index::Index;
use super::schedule::{Preference, Stuck, schedule};
use crate::analyses::witness::{Claim, Witness};
use crate::budget::Budget;

/// How many cones are tried in a window that cannot refute, and in one that can. Two threads have
/// no such limit, since their cones lie on one chain.
const NEAR_CONES: usize = 4;
const WHOLE_CONES: usize = 64;

/// How many unordered conflicts are decided in one graph.
const DECISIONS: usize = 32;

/// How much of the trace a query may reorder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// From the claim's first event or section on.
    Near,
    /// Ever further back, to the start of the trace.
    Whole,
}

/// The search for a witness of one claim.
pub(super) struct Search<'a> {
    pub index: &'a Index<'a>,
    pub budget: &'a Budget,
    pub claim: &'a Claim,
}

impl Search<'_> {
    pub fn run(&self, reach: Reach) -> Feasibility {
        let events = self.claim.sequence.iter().chain(&self.claim.stuck);
        let first = events.flat_map(|&id| self.index.held_at(id).chain([id])).min().unwrap_or(0);
        let mut distance = 0u32;
        while !self.budget.is_spent() {
            let cut = first.saturating_sub(distance);
            let Some((window, least)) = Window::new(self.index, self.budget, self.claim, cut)
            else {
                return Feasibility::Infeasible;
            };
            let cones = match reach {
                Reach::Whole if cut == 0 && self.index.threads.len() <= 2 => usize::MAX,
                Reach::Whole if cut == 0 => WHOLE_CONES,
                _ => NEAR_CONES,
            };
            match self.explore(&window, least, cones) {
                answer @ Feasibility::Feasible(_) => return answer,
                answer if cut == 0 => return answer,
                _ if reach == Reach::Near => break,
                _ => distance = distance.saturating_mul(16).max(256),
            }
        }
        Feasibility::Unknown
    }

    /// Tries up to `cones` cones.
    ///
    /// Any witness has the `least` cone. If it ends none of that cone's contested sections, the cone
    /// alone is a witness too. So ending them one at a time misses nothing.
    fn explore(&self, window: &Window<'_>, least: Cone, mut cones: usize) -> Feasibility {
        let likely = as_recorded(window, least.clone());
        let mut seen = FxHashSet::from_iter([least.clone(), likely.clone()]);
        let mut stack = vec![least, likely];
        stack.dedup();
        let mut answer = Feasibility::Infeasible;
        while let Some(cone) = stack.pop() {
            if cones == 0 || self.budget.is_spent() {
                return Feasibility::Unknown;
            }
            let to_end = if let Some(clash) = clash(window, &cone) {
                clash.to_vec()
            } else {
                cones -= 1;
                match self.order(window, &cone) {
                    Feasibility::Infeasible => {}
                    Feasibility::Unknown => answer = Feasibility::Unknown,
                    found => return found,
                }
                let is_contested = |&open: &u32| window.last_rivals(&cone, open).next().is_some();
                window.open(&cone).filter(is_contested).collect()
            };
            let larger = to_end.into_iter().filter_map(|open| window.closing(&cone, open));
            stack.extend(larger.filter(|cone| seen.insert(cone.clone())));
        }
        answer
    }

    /// Algorithm 4 for one set of events.
    fn order(&self, window: &Window<'_>, cone: &Cone) -> Feasibility {
        let found = |rest| Feasibility::Feasible(Witness { prefix: window.cut, rest });
        let mut graph = Graph::new(window, cone, self.claim);
        if let Ok(order) = schedule(&graph, Preference::Recorded) {
            return found(order);
        }
        let conflicts = Conflicts::new(&graph);
        for decisions in 0..DECISIONS {
            match conflicts.close(&mut graph) {
                Ok(()) => {}
                Err(Failure::Cycle) if decisions == 0 => return Feasibility::Infeasible,
                Err(_) => break,
            }
            let remedy = match schedule(&graph, Preference::Recorded) {
                Ok(order) => return found(order),
                Err(Stuck(remedy)) => remedy,
            };
            if let Ok(order) = schedule(&graph, Preference::FirstLane) {
                return found(order);
            }
            let Some((from, to)) = remedy else { break };
            graph.add(from, to);
        }
        Feasibility::Unknown
    }
}

/// `cone` with each section ended that a rival follows in the recording, where it can be.
fn as_recorded(window: &Window<'_>, mut cone: Cone) -> Cone {
    let mut tried = FxHashSet::default();
    loop {
        let is_followed = |&open: &u32| window.last_rivals(&cone, open).any(|rival| rival > open);
        let open: Vec<_> =
            window.open(&cone).filter(|open| !tried.contains(open) && is_followed(open)).collect();
        if open.is_empty() || window.budget.is_spent() {
            return cone;
        }
        for open in open {
            tried.insert(open);
            cone = window.closing(&cone, open).unwrap_or(cone);
        }
    }
}

/// Two sections of which `cone` must end one.
fn clash(window: &Window<'_>, cone: &Cone) -> Option<[u32; 2]> {
    window.open(cone).find_map(|open| {
        window.last_rivals(cone, open).find_map(|rival| match window.release(cone, rival) {
            _ if open < window.cut => Some([open, open]),
            None => Some([open.max(rival), open.min(rival)]),
            Some(_) => None,
        })
    })
}
