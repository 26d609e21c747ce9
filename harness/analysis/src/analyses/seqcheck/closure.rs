//! Algorithm 3: the orders that follow from those that a graph has.
//!
//! - Another write that comes before a causal read comes before that read's write.
//! - Another write that comes after that write comes after the read.
//! - A section that begins before a rival ends, ends before that begins.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Node};
use crate::hold::Hold;

/// Why a graph has no closure.
pub(super) enum Failure {
    Cycle,
    /// The budget ran out, or the clocks would take more than [`MAX_TIMES`].
    TooCostly,
}

/// The most entries of all clocks together, which take a gigabyte.
const MAX_TIMES: usize = 256 << 20;

/// Which nodes come before which.
struct Clocks {
    /// For each node, where its clock starts in `times`. A node that learns nothing shares its
    /// predecessor's.
    rows: Vec<u32>,
    /// For each lane, the first of its nodes that is not known to come before.
    times: Vec<Node>,
}

impl Clocks {
    fn new(graph: &Graph<'_>) -> Result<Self, Failure> {
        let width = graph.lanes.len();
        let mut clocks = Self { rows: vec![0; graph.nodes.len()], times: vec![0; width] };
        let mut next: Vec<Node> = graph.lanes.iter().map(|lane| lane.start).collect();
        // Each lane here must get past a node before the one below it can go on.
        let mut stack: Vec<(usize, Node)> = Vec::new();
        let mut is_waiting = vec![false; width];
        for (lane, nodes) in graph.lanes.iter().enumerate() {
            stack.push((lane, nodes.end - 1));
            while let Some(&(lane, goal)) = stack.last() {
                let node = next[lane];
                is_waiting[lane] = node <= goal;
                if node > goal {
                    stack.pop();
                } else if let Some(source) = graph.sources(node).find(|&s| s >= next[graph.lane(s)])
                {
                    if is_waiting[graph.lane(source)] {
                        return Err(Failure::Cycle);
                    }
                    stack.push((graph.lane(source), source));
                } else {
                    clocks.add(graph, node)?;
                    next[lane] += 1;
                }
            }
        }
        Ok(clocks)
    }

    fn add(&mut self, graph: &Graph<'_>, node: Node) -> Result<(), Failure> {
        let width = graph.lanes.len();
        let is_first = node == graph.lanes[graph.lane(node)].start;
        let inherited = if is_first { 0 } else { self.rows[node as usize - 1] };
        self.rows[node as usize] = inherited;
        for source in graph.sources(node) {
            if self.precedes(graph, source, node) {
                continue;
            } else if self.times.len() > MAX_TIMES {
                return Err(Failure::TooCostly);
            } else if self.rows[node as usize] == inherited {
                self.rows[node as usize] = self.times.len() as u32;
                self.times.extend_from_within(inherited as usize..inherited as usize + width);
            }
            let (earlier, own) = self.times.split_at_mut(self.rows[node as usize] as usize);
            let known = &earlier[self.rows[source as usize] as usize..];
            own.iter_mut().zip(known).for_each(|(own, &known)| *own = known.max(*own));
            own[graph.lane(source)] = source + 1;
        }
        Ok(())
    }

    /// Whether `a` is `b` or comes before it.
    fn precedes(&self, graph: &Graph<'_>, a: Node, b: Node) -> bool {
        match graph.lane(a) {
            lane if lane == graph.lane(b) => a <= b,
            lane => a < self.times[self.rows[b as usize] as usize + lane],
        }
    }
}

/// The nodes that can conflict, in a list for each lane.
#[derive(Default)]
pub(super) struct Conflicts {
    writes: FxHashMap<u32, Vec<Vec<Node>>>,
    /// The acquisitions whose releases the graph has.
    sections: FxHashMap<Hold, Vec<Vec<Node>>>,
}

impl Conflicts {
    pub fn new(graph: &Graph<'_>) -> Self {
        let mut conflicts = Self::default();
        for (node, facts) in (0..).zip(&graph.nodes) {
            let event = graph.window.index.event(facts.event);
            let lists = if facts.is_write {
                conflicts.writes.entry(event.object).or_default()
            } else if event.acquires() && graph.release(node).is_some() {
                conflicts.sections.entry(event.hold()).or_default()
            } else {
                continue;
            };
            match lists.last_mut() {
                Some(list) if graph.lane(list[0]) == graph.lane(node) => list.push(node),
                _ => lists.push(vec![node]),
            }
        }
        graph.window.budget.spend(4 * graph.nodes.len());
        conflicts
    }

    /// Adds edges until none is missing.
    pub fn close(&self, graph: &mut Graph<'_>) -> Result<(), Failure> {
        let budget = graph.window.budget;
        while !budget.is_spent() {
            let clocks = Clocks::new(graph)?;
            budget.spend(2 * graph.nodes.len() + clocks.times.len() / 4);
            let mut round = Round { graph, clocks, missing: Vec::new() };
            for (node, facts) in (0..).zip(&graph.nodes) {
                let event = graph.window.index.event(facts.event);
                if facts.is_causal_read {
                    for writes in self.writes.get(&event.object).into_iter().flatten() {
                        round.observe(node, writes)?;
                    }
                } else if event.acquires() {
                    let rivals = event.hold().excluded().filter_map(|h| self.sections.get(&h));
                    rivals.flatten().for_each(|rivals| round.exclude(node, rivals));
                }
            }
            let missing = round.missing;
            if missing.is_empty() {
                return Ok(());
            }
            missing.into_iter().for_each(|(from, to)| graph.add(from, to));
        }
        Err(Failure::TooCostly)
    }
}

struct Round<'a> {
    graph: &'a Graph<'a>,
    clocks: Clocks,
    missing: Vec<(Node, Node)>,
}

impl Round<'_> {
    fn precedes(&self, a: Node, b: Node) -> bool {
        self.clocks.precedes(self.graph, a, b)
    }

    fn require(&mut self, from: Node, to: Node) {
        if !self.precedes(from, to) {
            self.missing.push((from, to));
        }
    }

    /// Keeps the `writes` of one lane from between `read` and the write that it saw.
    fn observe(&mut self, read: Node, writes: &[Node]) -> Result<(), Failure> {
        self.graph.window.budget.spend(4);
        let seen = self.graph.writer(read);
        let before = writes.partition_point(|&write| write != read && self.precedes(write, read));
        if let Some(&latest) = writes[..before].last() {
            self.require(latest, seen.ok_or(Failure::Cycle)?);
        }
        let may_precede =
            |&write: &Node| seen.is_some_and(|s| s == write || !self.precedes(s, write));
        if let Some(&earliest) = writes.get(writes.partition_point(may_precede)) {
            self.require(read, earliest);
        }
        Ok(())
    }

    /// Keeps the section of `acquire` apart from the `rivals` of one lane.
    fn exclude(&mut self, acquire: Node, rivals: &[Node]) {
        self.graph.window.budget.spend(3);
        let Some(release) = self.graph.release(acquire) else { return };
        let begun = &rivals[..rivals.partition_point(|&rival| self.precedes(rival, release))];
        if let Some(&rival) =
            begun.last().filter(|&&r| self.graph.lane(r) != self.graph.lane(acquire))
            && let Some(end) = self.graph.release(rival)
        {
            self.require(end, acquire);
        }
    }
}
