//! A path as constraints: the paper's Φτ = Φsync ∧ Φrw ∧ Φpc (section III-A1).
//!
//! Point 7 has the order variable `o7`, and each read of a symbolic cell has a value variable. The
//! paper cuts a sub-trace out for each question. Here the solver makes the cut: `d7` says that
//! point 7 is done, which it is if its order is negative, and only what is done is constrained.
//!
//! Other data is not seen, so an answer may be one that the program does not follow.

use std::collections::BTreeMap;

use easy_smt::SExpr;
use racefuzz_core::symbolic::{TermId, Values};

use crate::path::{Access, Path, Section};
use crate::solver::Solver;
use crate::terms::{self, outcome, term};

/// The most comparisons of orders in Φrw.
const MAX_COMPARISONS: usize = 50_000;

/// The accesses to one symbolic cell, in the order in which they happened.
type Cell = Vec<(usize, Values)>;

pub fn order(smt: &Solver, point: usize) -> SExpr {
    smt.symbol('o', point)
}

/// That `first` comes before `second`.
pub fn before(smt: &Solver, first: usize, second: usize) -> SExpr {
    smt.lt(order(smt, first), order(smt, second))
}

pub fn done(smt: &Solver, point: usize) -> SExpr {
    smt.symbol('d', point)
}

/// That `point` has been reached: all that it waits for is done, apart from any lock.
pub fn reached(smt: &Solver, path: &Path, point: usize) -> SExpr {
    smt.all(path.points[point].predecessors().map(|point| done(smt, point)))
}

/// That `section` has begun and not ended.
pub fn open(smt: &Solver, section: &Section) -> SExpr {
    let unfinished = section.end.map(|end| smt.not(done(smt, end)));
    smt.all(unfinished.into_iter().chain([done(smt, section.start)]))
}

fn cells(path: &Path) -> Vec<Cell> {
    let mut cells = BTreeMap::<_, Cell>::new();
    for (point, Access { address, values, .. }) in path.accesses() {
        cells.entry(address).or_default().extend(values.map(|values| (point, values)));
    }
    cells.into_values().filter(|cell| !cell.is_empty()).collect()
}

/// Whether the constraints of `path` are small enough to be worth a try.
pub fn is_affordable(path: &Path) -> bool {
    let size = |cell: &Cell| {
        let writes = cell.iter().filter(|(_, values)| values.written.is_some()).count();
        cell.iter().filter(|(_, values)| values.read.is_some()).count() * writes * writes
    };
    cells(path).iter().map(size).sum::<usize>() <= MAX_COMPARISONS
}

/// Asserts Φτ.
pub fn encode(smt: &mut Solver, path: &Path) {
    let cells = cells(path);
    declare(smt, path, &cells);
    synchronisation(smt, path);
    cells.iter().for_each(|cell| reads_and_writes(smt, path, cell));
    for (point, branch) in path.branches() {
        smt.assert(smt.imp(done(smt, point), outcome(smt, branch.condition, branch.held)));
    }
}

fn declare(smt: &mut Solver, path: &Path, cells: &[Cell]) {
    path.variables.iter().for_each(|variable| terms::declare_input(smt, variable));
    for point in 0..path.points.len() {
        smt.declare(order(smt, point), smt.int_sort());
        smt.define(done(smt, point), smt.bool_sort(), smt.lt(order(smt, point), smt.numeral(0)));
    }
    let mut defined = vec![false; path.terms.len()];
    let values = || cells.iter().flatten().map(|(_, values)| values);
    for read in values().filter_map(|values| values.read) {
        smt.declare(term(smt, read), terms::sort(smt, path.terms[read.index()].width));
        defined[read.index()] = true;
    }
    let initial = cells.iter().map(|cell| cell[0].1.before);
    let conditions = path.branches().map(|(_, branch)| branch.condition);
    let roots = values().filter_map(|values| values.written).chain(initial).chain(conditions);
    terms::define(smt, &path.terms, roots, &mut defined);
}

/// Φsync: program order, spawns, joins, notifications and mutual exclusion.
fn synchronisation(smt: &mut Solver, path: &Path) {
    for (index, point) in path.points.iter().enumerate() {
        point.predecessors().for_each(|earlier| smt.assert(before(smt, earlier, index)));
    }
    for (index, b) in path.sections.iter().enumerate() {
        for a in path.sections[..index].iter().filter(|a| a.hold.excludes(b.hold)) {
            let is_ordered = a.end.is_some_and(|end| path.precedes(end, b.start));
            if !is_ordered && path.points[a.start].actor != path.points[b.start].actor {
                let ends_before = |a: &Section, b: &Section| Some(before(smt, a.end?, b.start));
                let apart = smt.any(ends_before(a, b).into_iter().chain(ends_before(b, a)));
                smt.assert(smt.imp(smt.and(done(smt, a.start), done(smt, b.start)), apart));
            }
        }
    }
}

/// Φrw: a read finds what some write has left, with no other write between them.
fn reads_and_writes(smt: &mut Solver, path: &Path, cell: &Cell) {
    for (read, found) in cell.iter().filter_map(|&(point, values)| Some((point, values.read?))) {
        let writes = cell.iter().filter_map(|&(point, values)| Some((point, values.written?)));
        let writes: Vec<_> = writes.filter(|&(write, _)| !path.precedes(read, write)).collect();
        let before = |first, second| before(smt, first, second);
        let finds = |value| smt.eq(term(smt, found), term(smt, value));
        let too_late = writes.iter().map(|&(write, _)| before(read, write));
        let initial = smt.all(too_late.chain([finds(cell[0].1.before)]));
        let from = |&(write, value): &(usize, TermId)| {
            let others = writes.iter().filter(|&&(other, _)| !path.precedes(other, write));
            let aside = others.map(|&(it, _)| smt.any([before(it, write), before(read, it)]));
            smt.all(aside.chain([before(write, read), finds(value)]))
        };
        let sources = smt.any(writes.iter().map(from).chain([initial]));
        smt.assert(smt.imp(done(smt, read), sources));
    }
}
