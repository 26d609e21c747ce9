//! Lock cycles: Algorithm 1 of Li, Yi and Huang, "VeriFix: Verifying Your Fix Towards An Atomicity
//! Violation".
//!
//! An edge of the lock-event graph is a [`Request`]: a thread asks for one lock while it holds
//! others. A cycle is unsafe if its threads are distinct and hold no gate lock in common. Beyond the
//! paper, locks may be shared, and requests that every schedule orders are never in one cycle.
//!
//! An unsafe cycle is only a possible deadlock. The caller decides it, by a run, a witness or a
//! solver.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::{Budget, Hold};

/// A request for a lock that waits for as long as it takes, by a thread that holds other locks.
pub trait Request {
    /// The number of its thread.
    fn thread(&self) -> usize;

    /// What it asks for.
    fn wanted(&self) -> Hold;

    /// What its thread holds meanwhile.
    fn held(&self) -> impl Iterator<Item = Hold>;

    /// Whether it is known to come before `other` in every schedule.
    fn precedes(&self, _other: &Self) -> bool {
        false
    }
}

/// The lock-event graph of some requests.
pub struct LockGraph<'a, R> {
    requests: &'a [R],
    /// For each lock, the indices of the requests that are made under it, in order.
    holders: FxHashMap<u32, Vec<usize>>,
}

impl<'a, R: Request> LockGraph<'a, R> {
    /// The graph whose edges are `requests`.
    pub fn new(requests: &'a [R]) -> Self {
        let mut holders: FxHashMap<u32, Vec<usize>> = FxHashMap::default();
        for (index, request) in requests.iter().enumerate() {
            request.held().for_each(|held| holders.entry(held.lock()).or_default().push(index));
        }
        holders.values_mut().for_each(Vec::dedup);
        Self { requests, holders }
    }

    /// Shows `found` each unsafe cycle that has one of `lengths`, until `budget` is spent. A cycle
    /// begins with its earliest request, and each of its requests waits for the thread of the next.
    ///
    /// Cycles can be exponentially many. To try a request as the next of a path costs two steps for
    /// each request on that path.
    ///
    /// Returns whether some path had the greatest of `lengths`. If not, no cycle is longer.
    pub fn cycles(
        &self,
        lengths: RangeInclusive<usize>,
        budget: &Budget,
        mut found: impl FnMut(&[&'a R]),
    ) -> bool {
        let (path, found) = (Vec::new(), &mut found);
        let mut search = Search { graph: self, lengths, budget, found, path, longest: 0 };
        (0..self.requests.len()).for_each(|first| search.extend(first, &self.requests[first]));
        search.longest == *search.lengths.end()
    }
}

/// A depth-first search for cycles.
struct Search<'s, 'a, R> {
    graph: &'s LockGraph<'a, R>,
    lengths: RangeInclusive<usize>,
    budget: &'s Budget,
    found: &'s mut dyn FnMut(&[&'a R]),
    path: Vec<&'a R>,
    /// The length of the longest path so far.
    longest: usize,
}

impl<'a, R: Request> Search<'_, 'a, R> {
    /// Finds the cycles that continue the path by `last`. The path begins with the request at the
    /// index `first`, and takes only later ones, so that each cycle is found once.
    fn extend(&mut self, first: usize, last: &'a R) {
        self.path.push(last);
        let (graph, length) = (self.graph, self.path.len());
        self.longest = self.longest.max(length);
        if length > 1 && self.lengths.contains(&length) && waits_for(last, self.path[0]) {
            (self.found)(&self.path);
        } else if length < *self.lengths.end()
            && let Some(holders) = graph.holders.get(&last.wanted().lock())
        {
            for &next in &holders[holders.partition_point(|&next| next <= first)..] {
                let next = &graph.requests[next];
                self.budget.spend(2 * length);
                if self.budget.is_spent() {
                    break;
                }
                if waits_for(last, next) && self.path.iter().all(|&on| can_coincide(on, next)) {
                    self.extend(first, next);
                }
            }
        }
        self.path.pop();
    }
}

fn waits_for<R: Request>(waiter: &R, holder: &R) -> bool {
    holder.held().any(|held| held.excludes(waiter.wanted()))
}

/// Whether both requests can be waiting at once.
fn can_coincide<R: Request>(a: &R, b: &R) -> bool {
    let has_gate_lock = || a.held().any(|a| b.held().any(|b| a.excludes(b)));
    a.thread() != b.thread() && !has_gate_lock() && !a.precedes(b) && !b.precedes(a)
}
