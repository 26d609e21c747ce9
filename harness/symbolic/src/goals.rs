//! The ways in which another thread could break into a unit of work (section III-A2).
//!
//! The paper's seven patterns are one here: two accesses of the unit, and between them two of
//! another thread, of which the first conflicts with the first and the second with the second.
//!
//! | Cases | Unit | Between | Variables |
//! |---|---|---|---|
//! | 1, 3, 4 | read read, write read, read write | one write | one |
//! | 2 | write write | one read | one |
//! | 5, 6 | write write | two writes, two reads | two |
//! | 7 | read read | two writes | two |

use std::collections::BTreeSet;

use racefuzz_core::symbols::Statement;

use super::encode::{before, done};
use super::path::{Access, Path};
use super::smt::all;

/// The most that are asked about for one path.
const MAX_GOALS: usize = 512;

/// Two accesses of one thread.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    /// Whether the program says that they belong together, so that any intrusion is a finding.
    is_declared: bool,
    first: usize,
    last: usize,
}

/// ¬Φav, for each intrusion that locks and joins do not plainly rule out. Units are the atomic
/// regions, and the accesses next to the `suspects` of a saved failure.
pub fn goals(path: &Path, suspects: &BTreeSet<Statement>) -> Vec<String> {
    let units: BTreeSet<_> = declared(path).chain(suspected(path, suspects)).collect();
    units.into_iter().rev().flat_map(|unit| intrusions(path, unit)).take(MAX_GOALS).collect()
}

fn declared(path: &Path) -> impl Iterator<Item = Unit> {
    path.regions.iter().flat_map(move |(thread, span)| {
        let own = path.accesses().map(|(point, _)| point);
        let own = own.filter(move |it| span.contains(it) && path.points[*it].thread == *thread);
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

fn intrusions(path: &Path, Unit { is_declared, first, last }: Unit) -> Vec<String> {
    let (opening, closing) = (&path.points[first], &path.points[last]);
    let Some((early, late)) = opening.access().zip(closing.access()) else { return Vec::new() };
    let guards: Vec<_> =
        opening.held.iter().copied().filter(|it| closing.held.contains(it)).collect();
    let fits = |point: usize| {
        !path.precedes(point, first)
            && !path.precedes(last, point)
            && !path.exclude(&guards, &path.points[point].held)
    };
    let intrusion = |(enters, access): (usize, Access)| {
        let thread = path.points[enters].thread;
        (thread != opening.thread && access.conflicts_with(&early) && fits(enters)).then_some(())?;
        let mut rest =
            path.accesses().filter(|&(it, _)| it >= enters && path.points[it].thread == thread);
        let (leaves, _) = rest.find(|(_, it)| it.conflicts_with(&late)).filter(|it| fits(it.0))?;
        let order = [before(first, enters), before(leaves, last), done(last)];
        Some(all(order.into_iter().chain(changes(early, access).filter(|_| !is_declared))))
    };
    path.accesses().filter_map(intrusion).collect()
}

/// That `intruder` leaves another value than the unit has seen. Otherwise nothing would break.
fn changes(own: Access, intruder: Access) -> Option<String> {
    let (own, written) = (own.values?, intruder.values?.written?);
    Some(format!("(distinct t{} t{})", own.written.or(own.read)?.0, written.0))
}
