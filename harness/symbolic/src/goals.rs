//! The bugs that the solver is asked to bring about on a path: atomicity violations (section
//! III-A2) and deadlocks (section III-A3).

use std::collections::BTreeSet;

use easy_smt::SExpr;
use racefuzz_analysis::atomicity::Interleaving;
use racefuzz_analysis::lock_cycles::{LockGraph, Request};
use racefuzz_analysis::{Budget, Hold};
use racefuzz_core::symbolic::TermId;
use racefuzz_core::symbols::Statement;

use crate::encode::{before, done, reached};
use crate::path::{Path, Section};
use crate::solver::Solver;
use crate::terms::term;

/// The most violations and lock cycles that are asked about for one path.
const MAX_VIOLATIONS: usize = 512;
const MAX_CYCLES: usize = 64;

/// The [`Budget`] for finding the lock cycles of one path.
const CYCLE_STEPS: u64 = 1 << 22;

/// One bug that some schedule of a path might show.
pub enum Goal {
    /// The remote accesses come between the local ones, and the two terms, if any, are unequal.
    Violation(Interleaving<usize>, Option<[TermId; 2]>),
    /// Each of these points, which take locks, is reached and is not done.
    Deadlock(Vec<usize>),
}

impl Goal {
    /// The paper's ¬Φav, or its Φdl.
    pub fn formula(&self, smt: &Solver, path: &Path) -> SExpr {
        match *self {
            Self::Violation(Interleaving { local: [first, last], remote }, unequal) => {
                let order = [before(smt, first, remote[0]), before(smt, remote[1], last)];
                let unequal = unequal.map(|[a, b]| smt.distinct(term(smt, a), term(smt, b)));
                smt.all(order.into_iter().chain([done(smt, last)]).chain(unequal))
            }
            Self::Deadlock(ref points) => {
                let waits = |&point| [reached(smt, path, point), smt.not(done(smt, point))];
                smt.all(points.iter().flat_map(waits))
            }
        }
    }
}

/// A goal for each unsafe lock cycle. The paper looks only at cycles through the fix's own locks.
pub fn deadlocks(path: &Path) -> Vec<Goal> {
    let requests = path.sections.iter().map(|section| Acquisition { path, section });
    let requests: Vec<_> =
        requests.filter(|it| it.section.is_blocking && it.held().next().is_some()).collect();
    let (budget, mut goals) = (Budget::new(CYCLE_STEPS), Vec::new());
    LockGraph::new(&requests).cycles(2..=path.actors.len(), &budget, |cycle| {
        goals.push(Goal::Deadlock(cycle.iter().map(|it| it.section.start).collect()));
        if goals.len() == MAX_CYCLES {
            budget.exhaust();
        }
    });
    goals
}

/// The request for the lock of `section`.
struct Acquisition<'a> {
    path: &'a Path,
    section: &'a Section,
}

impl Request for Acquisition<'_> {
    fn thread(&self) -> usize {
        self.path.points[self.section.start].actor
    }

    fn wanted(&self) -> Hold {
        self.section.hold
    }

    fn held(&self) -> impl Iterator<Item = Hold> {
        let open = self.path.points[self.section.start].held.iter();
        let open = open.map(|&section| &self.path.sections[section]);
        open.filter(|section| section.start != self.section.start).map(|section| section.hold)
    }

    fn precedes(&self, other: &Self) -> bool {
        self.path.precedes(self.section.start, other.section.start)
    }
}

/// Two accesses of one actor that may belong together: the paper's unit of work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    /// Whether the program says that they belong together, so that any violation is a finding.
    is_declared: bool,
    first: usize,
    last: usize,
}

/// A goal for each violation that locks and joins do not plainly rule out. Units are the atomic
/// regions, and the accesses next to the `suspects` of a saved failure.
pub fn violations(path: &Path, suspects: &BTreeSet<Statement>) -> Vec<Goal> {
    let units: BTreeSet<_> = declared(path).chain(suspected(path, suspects)).collect();
    units
        .into_iter()
        .rev()
        .flat_map(|unit| violations_of(path, unit))
        .take(MAX_VIOLATIONS)
        .collect()
}

fn declared(path: &Path) -> impl Iterator<Item = Unit> {
    path.regions.iter().flat_map(move |(actor, span)| {
        let own = path.accesses().map(|(point, _)| point);
        let own = own.filter(move |it| span.contains(it) && path.points[*it].actor == *actor);
        own.clone().flat_map(move |first| {
            let later = own.clone().filter(move |&last| last > first);
            later.map(move |last| Unit { is_declared: true, first, last })
        })
    })
}

/// Each access with the one before it, and with the one before it to the same object.
fn suspected(path: &Path, suspects: &BTreeSet<Statement>) -> Vec<Unit> {
    let mut units = Vec::new();
    for (last, access) in path.accesses() {
        let earlier =
            std::iter::successors(path.points[last].previous, |&it| path.points[it].previous);
        let earlier = earlier.filter_map(|point| Some((point, path.points[point].access()?)));
        let alike = earlier.clone().find(|(_, it)| it.address == access.address);
        let neighbour = earlier.clone().find(|(_, it)| it.locks == access.locks);
        for (first, _) in alike.into_iter().chain(neighbour) {
            if [first, last].iter().any(|&it| suspects.contains(&path.points[it].at)) {
                units.push(Unit { is_declared: false, first, last });
            }
        }
    }
    units
}

/// For each remote access that conflicts with the unit's first, the shortest violation from there.
fn violations_of(path: &Path, Unit { is_declared, first, last }: Unit) -> Vec<Goal> {
    let (actor, access) = (|it: usize| path.points[it].actor, |it: usize| path.points[it].access());
    let conflict = |a, b| access(a).zip(access(b)).is_some_and(|(a, b)| a.conflicts_with(&b));
    let mut guards = path.points[first].held.clone();
    guards.retain(|section| path.points[last].held.contains(section));
    let fits_between = |point: usize| {
        !path.precedes(point, first)
            && !path.precedes(last, point)
            && !path.exclude(&guards, &path.points[point].held)
    };
    let violation = |start: usize| {
        let up_to = |end| Interleaving::new([first, last], [start, end], actor, conflict);
        let shortest = (start..path.points.len()).find_map(up_to)?;
        // An undeclared unit is harmed only by a write of another value than the unit has seen.
        let values = || {
            let (local, remote) = (access(first)?.values?, access(start)?.values?);
            Some([local.written.or(local.read)?, remote.written?])
        };
        let unequal = values().filter(|_| !is_declared);
        fits_between(shortest.remote[1]).then_some(Goal::Violation(shortest, unequal))
    };
    let remote = (0..path.points.len()).filter(|&point| actor(point) != actor(first));
    remote.filter(|&it| conflict(first, it) && fits_between(it)).filter_map(violation).collect()
}
