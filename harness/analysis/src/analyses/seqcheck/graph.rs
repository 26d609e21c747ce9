//! Algorithm 2: the events of a cone, and the orders among them that need no reasoning.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cone::{Cone, Window};
use crate::analyses::witness::Claim;
use crate::trace::Event;

/// An event of the graph. Each thread's are consecutive, and make up its *lane*.
pub(super) type Node = u32;

/// What a node means to other threads.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    pub event: u32,
    pub lane: u16,
    pub is_causal_read: bool,
    /// Whether it writes a variable on which threads conflict.
    pub is_write: bool,
    /// Whether some edge starts at it.
    pub is_source: bool,
    /// Whether the claim wants it adjacent to another node.
    pub is_glued: bool,
    /// How many causal reads see it.
    pub readers: u32,
    /// The number of its latest incoming edge, counted from 1, or 0 if it has none.
    edge: u32,
}

/// A node's place in a run of adjacent ones.
#[derive(Clone, Copy)]
struct Glue {
    first: Node,
    last: Node,
    next: Option<Node>,
}

pub(super) struct Graph<'a> {
    pub window: &'a Window<'a>,
    pub cone: &'a Cone,
    pub nodes: Vec<Facts>,
    pub lanes: Vec<Range<Node>>,
    /// For each variable, how many causal reads see the value that it has at the cut.
    pub first_readers: FxHashMap<u32, u32>,
    /// For each thread, its first node.
    bases: Vec<Node>,
    /// Each is a source, and the previous edge to the same node.
    edges: Vec<(Node, u32)>,
    glue: FxHashMap<Node, Glue>,
}

impl<'a> Graph<'a> {
    /// The graph of `cone`. No lock may be left held by two threads in it.
    pub fn new(window: &'a Window<'a>, cone: &'a Cone, claim: &Claim) -> Self {
        let (nodes, lanes, first_readers, bases, edges, glue) = Default::default();
        let mut graph = Self { window, cone, nodes, lanes, first_readers, bases, edges, glue };
        graph.add_nodes();
        graph.order_claim(claim);
        graph.order_dependences();
        graph.order_locks();
        window.budget.spend(2 * graph.nodes.len());
        graph
    }

    pub fn node(&self, id: u32) -> Node {
        let (index, thread) = (self.window.index, self.window.index.thread(id));
        self.bases[thread] + index.position(id) - self.window.starts[thread]
    }

    pub fn at(&self, node: Node) -> &Facts {
        &self.nodes[node as usize]
    }

    pub fn lane(&self, node: Node) -> usize {
        self.at(node).lane.into()
    }

    /// The write that a read saw, unless that is before the cut.
    pub fn writer(&self, read: Node) -> Option<Node> {
        let write = self.window.index.partner(self.at(read).event)?;
        (write >= self.window.cut).then(|| self.node(write))
    }

    /// The release of an acquisition, if the graph has it.
    pub fn release(&self, acquire: Node) -> Option<Node> {
        self.window.release(self.cone, self.at(acquire).event).map(|release| self.node(release))
    }

    /// What must come before `node`, apart from its lane.
    pub fn sources(&self, node: Node) -> impl Iterator<Item = Node> {
        let edge = |number: u32| self.edges.get((number as usize).wrapping_sub(1));
        std::iter::successors(edge(self.at(node).edge), move |last| edge(last.1)).map(|edge| edge.0)
    }

    /// The node that must follow `node` at once.
    pub fn glued_to(&self, node: Node) -> Option<Node> {
        self.at(node).is_glued.then(|| self.glue[&node].next)?
    }

    /// Orders `from` before `to`. To others, adjacent nodes are one.
    pub fn add(&mut self, mut from: Node, mut to: Node) {
        let glue = |node| self.at(node).is_glued.then(|| self.glue[&node]);
        let (source, target) = (glue(from), glue(to));
        if source.map(|glue| glue.first) != target.map(|glue| glue.first) {
            from = source.map_or(from, |glue| glue.last);
            to = target.map_or(to, |glue| glue.first);
        }
        if from >= to || self.lane(from) != self.lane(to) {
            self.edges.push((from, self.at(to).edge));
            self.nodes[to as usize].edge = self.edges.len() as u32;
            self.nodes[from as usize].is_source = true;
        }
    }

    fn add_nodes(&mut self) {
        let index = self.window.index;
        for (thread, extent) in self.cone.iter().enumerate() {
            let (base, lane) = (self.nodes.len() as Node, self.lanes.len() as u16);
            self.bases.push(base);
            self.nodes.extend((self.window.starts[thread]..extent.end).map(|position| {
                let event = index.threads[thread][position as usize];
                let access = Some(index.event(event)).filter(|_| index.is_contended(event));
                let is_causal_read = access.is_some_and(Event::reads) && position < extent.causal;
                let is_write = access.is_some_and(Event::writes);
                Facts { event, lane, is_causal_read, is_write, ..Facts::default() }
            }));
            if self.nodes.len() as Node > base {
                self.lanes.push(base..self.nodes.len() as Node);
            }
        }
    }

    fn order_claim(&mut self, claim: &Claim) {
        let sequence: Vec<_> = claim.sequence.iter().map(|&id| self.node(id)).collect();
        let mut place = 0;
        let is_adjacent = |_: &Node, _: &Node| {
            place += 1;
            claim.adjacent.contains(&(place - 1))
        };
        for run in sequence.chunk_by(is_adjacent).filter(|run| run.len() > 1) {
            for (place, &node) in run.iter().enumerate() {
                let next = run.get(place + 1).copied();
                self.glue.insert(node, Glue { first: run[0], last: run[run.len() - 1], next });
                self.nodes[node as usize].is_glued = true;
            }
        }
        sequence.windows(2).for_each(|pair| self.add(pair[0], pair[1]));
        // Program order, too, must treat adjacent nodes as one.
        for &node in &sequence {
            let lane = self.lanes[self.lane(node)].clone();
            if node > lane.start {
                self.add(node - 1, node);
            }
            if node + 1 < lane.end {
                self.add(node, node + 1);
            }
        }
        let Some(&last) = sequence.last() else { return };
        for lane in 0..self.lanes.len() {
            if self.lanes[lane].end - 1 != last {
                self.add(self.lanes[lane].end - 1, last);
            }
        }
    }

    fn order_dependences(&mut self) {
        let Window { index, cut, .. } = *self.window;
        for node in 0..self.nodes.len() as Node {
            let Facts { event, is_causal_read, .. } = *self.at(node);
            for &awaited in index.awaited(event).iter().filter(|&&awaited| awaited >= cut) {
                self.add(self.node(awaited), node);
            }
            if !is_causal_read {
                continue;
            }
            if let Some(write) = self.writer(node) {
                self.nodes[write as usize].readers += 1;
                self.add(write, node);
            } else {
                *self.first_readers.entry(index.event(event).object).or_default() += 1;
            }
        }
    }

    /// A section that never ends comes after all its rivals. A section that began before the cut
    /// comes before them.
    fn order_locks(&mut self) {
        let (window, cone) = (self.window, self.cone);
        for open in window.open(cone).filter(|&open| open >= window.cut) {
            for release in window.last_rivals(cone, open).filter_map(|r| window.release(cone, r)) {
                self.add(self.node(release), self.node(open));
            }
        }
        for (thread, &start) in window.starts.iter().enumerate() {
            for begun in window.index.held_after(thread, start) {
                let Some(release) = window.release(cone, begun) else { continue };
                for (_, rivals) in window.index.rivals(begun) {
                    let first = rivals.get(rivals.partition_point(|&id| id < window.cut));
                    if let Some(&first) = first.filter(|&&first| window.contains(cone, first)) {
                        self.add(self.node(release), self.node(first));
                    }
                }
            }
        }
    }
}
