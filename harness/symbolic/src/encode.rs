//! A path as constraints: the paper's Φτ = Φsync ∧ Φrw ∧ Φpc (section III-A1).
//!
//! Point 7 has the order variable `o7`, and each read of a symbolic cell has a value variable. The
//! paper cuts a sub-trace out for each question. Here the solver makes the cut: `d7` says that
//! point 7 is done, which it is if its order is negative, and only what is done is constrained.
//!
//! Other data is not seen, so an answer may be one that the program does not follow.

use std::collections::BTreeMap;

use racefuzz_core::symbolic::{TermId, Values};

use super::path::{Access, Path, Section};
use super::process::Solver;
use super::smt::{self, all, any};

/// The most comparisons of orders in Φrw.
const MAX_COMPARISONS: usize = 50_000;

/// The accesses to one symbolic cell, in the order in which they happened.
type Cell = Vec<(usize, Values)>;

/// That `first` comes before `second`.
pub fn before(first: usize, second: usize) -> String {
    format!("(< o{first} o{second})")
}

pub fn done(point: usize) -> String {
    format!("d{point}")
}

/// That all which `point` waits for is done, apart from any lock.
pub fn due(path: &Path, point: usize) -> String {
    all(path.points[point].needs().map(done))
}

/// That `section` has begun and not ended.
pub fn open(section: &Section) -> String {
    let unfinished = section.end.map(|end| format!("(not d{end})"));
    all(unfinished.into_iter().chain([done(section.start)]))
}

fn cells(path: &Path) -> Vec<Cell> {
    let mut cells = BTreeMap::<_, Cell>::new();
    for (point, Access { address, values, .. }) in path.accesses() {
        cells.entry(address).or_default().extend(values.map(|values| (point, values)));
    }
    cells.into_values().filter(|cell| !cell.is_empty()).collect()
}

/// Whether its constraints are small enough to be worth a try.
pub fn is_affordable(path: &Path) -> bool {
    let size = |cell: &Cell| {
        let writes = cell.iter().filter(|(_, values)| values.written.is_some()).count();
        cell.iter().filter(|(_, values)| values.read.is_some()).count() * writes * writes
    };
    cells(path).iter().map(size).sum::<usize>() <= MAX_COMPARISONS
}

/// Asserts Φτ.
pub fn encode(path: &Path, solver: &mut Solver) {
    let cells = cells(path);
    declare(path, &cells, solver);
    synchronisation(path, solver);
    cells.iter().for_each(|cell| reads_and_writes(path, cell, solver));
    for (point, branch) in path.branches() {
        solver
            .assert(format_args!("(=> d{point} {})", smt::outcome(branch.condition, branch.held)));
    }
}

fn declare(path: &Path, cells: &[Cell], solver: &mut Solver) {
    path.variables.iter().for_each(|variable| solver.declare(variable));
    for point in 0..path.points.len() {
        solver.say(format_args!("(declare-const o{point} Int)"));
        solver.say(format_args!("(define-fun d{point} () Bool (< o{point} 0))"));
    }
    let mut defined = vec![false; path.terms.len()];
    let values = || cells.iter().flatten().map(|(_, values)| values);
    for read in values().filter_map(|values| values.read) {
        let width = path.terms[read.index()].width;
        solver.say(format_args!("(declare-const t{} (_ BitVec {width}))", read.0));
        defined[read.index()] = true;
    }
    let initial = cells.iter().map(|cell| cell[0].1.before);
    let conditions = path.branches().map(|(_, branch)| branch.condition);
    let roots = values().filter_map(|values| values.written).chain(initial).chain(conditions);
    solver.define(&path.terms, roots, &mut defined);
}

/// Φsync: program order, spawns, joins, notifications and mutual exclusion.
fn synchronisation(path: &Path, solver: &mut Solver) {
    for (index, point) in path.points.iter().enumerate() {
        point.needs().for_each(|needed| solver.assert(before(needed, index)));
    }
    for (index, second) in path.sections.iter().enumerate() {
        for first in path.sections[..index].iter().filter(|first| first.excludes(second)) {
            let is_ordered = first.end.is_some_and(|end| path.precedes(end, second.start));
            if !is_ordered && path.points[first.start].thread != path.points[second.start].thread {
                let ends_before = |a: &Section, b: &Section| Some(before(a.end?, b.start));
                let apart =
                    any(ends_before(first, second).into_iter().chain(ends_before(second, first)));
                solver
                    .assert(format_args!("(=> (and d{} d{}) {apart})", first.start, second.start));
            }
        }
    }
}

/// Φrw: a read finds what some write has left, with no other write between them.
fn reads_and_writes(path: &Path, cell: &Cell, solver: &mut Solver) {
    for (read, found) in cell.iter().filter_map(|&(point, values)| Some((point, values.read?))) {
        let writes = cell.iter().filter_map(|&(point, values)| Some((point, values.written?)));
        let writes: Vec<_> = writes.filter(|&(write, _)| !path.precedes(read, write)).collect();
        let finds = |value: TermId| format!("(= t{} t{})", found.0, value.0);
        let too_late = writes.iter().map(|&(write, _)| before(read, write));
        let initial = all(too_late.chain([finds(cell[0].1.before)]));
        let from = |&(write, value): &(usize, TermId)| {
            let rivals = writes.iter().filter(|&&(rival, _)| !path.precedes(rival, write));
            let aside = rivals.map(|&(rival, _)| any([before(rival, write), before(read, rival)]));
            all(aside.chain([before(write, read), finds(value)]))
        };
        solver
            .assert(format_args!("(=> d{read} {})", any(writes.iter().map(from).chain([initial]))));
    }
}
