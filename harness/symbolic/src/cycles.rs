//! The lock cycles that a path might close (section III-A3, Algorithms 1 and 2).
//!
//! The paper looks only at cycles through the fix's own locks. Here every cycle counts.

use super::encode::due;
use super::path::Path;
use super::smt::all;

/// The most cycles of one path, and the most chains that are tried for them.
const MAX_CYCLES: usize = 64;
const MAX_CHAINS: usize = 20_000;

/// An edge of the lock-event graph: a request that is made while other locks are held.
struct Edge {
    thread: usize,
    point: usize,
    wants: [usize; 1],
    holds: Vec<usize>,
}

/// Φdl for each unsafe cycle: every thread of it has come to its request, and has not got the lock.
pub fn goals(path: &Path) -> Vec<String> {
    let edges = edges(path);
    let mut chains: Vec<Vec<&Edge>> = edges.iter().rev().map(|edge| vec![edge]).collect();
    let mut goals = Vec::new();
    for _ in 0..MAX_CHAINS {
        let Some(chain) = chains.pop().filter(|_| goals.len() < MAX_CYCLES) else { break };
        let (first, last) = (chain[0], chain[chain.len() - 1]);
        if chain.len() > 1 && path.exclude(&last.wants, &first.holds) {
            let waits = |it: &&Edge| format!("{} (not d{})", due(path, it.point), it.point);
            goals.push(all(chain.iter().map(waits)));
            continue;
        }
        // Each cycle is found once, from its lowest thread.
        let follows = |next: &&Edge| {
            let can_coincide =
                |it: &&Edge| it.thread != next.thread && !path.exclude(&it.holds, &next.holds);
            next.thread > first.thread
                && path.exclude(&last.wants, &next.holds)
                && chain.iter().all(can_coincide)
        };
        chains.extend(edges.iter().filter(follows).map(|next| [&chain[..], &[next]].concat()));
    }
    goals
}

fn edges(path: &Path) -> Vec<Edge> {
    let requests = path.sections.iter().enumerate().filter(|(_, section)| section.insists);
    let edges = requests.map(|(index, section)| {
        let point = &path.points[section.start];
        let holds = point.held.iter().copied().filter(|&held| held != index).collect();
        Edge { thread: point.thread, point: section.start, wants: [index], holds }
    });
    edges.filter(|edge| !edge.holds.is_empty()).collect()
}
