//! The end of Algorithm 4: a total order of a graph.
//!
//! Threads run as in an execution. None takes a lock that is held, or overwrites a value that a
//! causal read has yet to see. So any order that is completed is a witness, whether or not the
//! graph is closed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use racefuzz_core::engine::OpKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Graph, Node};

/// Who goes first among the threads that can.
#[derive(Clone, Copy)]
pub(super) enum Preference {
    /// The one that did in the recording.
    Recorded,
    /// The first lane. In a closed graph of two lanes this never gets stuck, by the max-min
    /// argument of Pavlogiannis, "Fast, Sound, and Effectively Complete Dynamic Race Prediction"
    /// (POPL 2020).
    FirstLane,
}

/// No thread could go on. The edge, if there is one, would undo a choice that led there.
pub(super) struct Stuck(pub Option<(Node, Node)>);

/// What keeps a node from running.
enum Obstacle {
    /// The source of one of its edges has not run.
    Edge,
    /// The acquisition that holds the lock.
    Lock(Node),
    /// The write whose value is still needed, unless it is before the cut.
    Value(Option<Node>),
}

struct Execution<'a> {
    graph: &'a Graph<'a>,
    /// The next node of each lane.
    next: Vec<Node>,
    /// For each variable, its last write and how many causal reads have yet to see that.
    values: FxHashMap<u32, (Option<Node>, u32)>,
    /// For each lock, the acquisitions that hold it. Edges handle those from before the cut.
    locks: FxHashMap<u32, SmallVec<[Node; 2]>>,
    order: Vec<u32>,
}

/// The events of `graph`, in an order in which they can run.
pub(super) fn schedule(graph: &Graph<'_>, preference: Preference) -> Result<Vec<u32>, Stuck> {
    let mut execution = Execution {
        graph,
        next: graph.lanes.iter().map(|lane| lane.start).collect(),
        values: graph.first_readers.iter().map(|(&at, &count)| (at, (None, count))).collect(),
        locks: FxHashMap::default(),
        order: Vec::with_capacity(graph.nodes.len()),
    };
    let result = execution.run(preference);
    graph.window.budget.spend(3 * execution.order.len() + graph.first_readers.len());
    result.map(|()| execution.order)
}

impl Execution<'_> {
    fn run(&mut self, preference: Preference) -> Result<(), Stuck> {
        let graph = self.graph;
        let rank = |node: Node| match preference {
            Preference::Recorded => Reverse((graph.at(node).event, node)),
            Preference::FirstLane => Reverse((node, node)),
        };
        // `ready` and `blocked` may have nodes that have run since, by being adjacent to another.
        let mut ready: BinaryHeap<_> = self.next.iter().map(|&node| rank(node)).collect();
        let mut blocked = Vec::new();
        while let Some(Reverse((_, mut node))) = ready.pop() {
            if !self.is_next(node) {
                continue;
            } else if self.obstacle(node).is_some() {
                blocked.push(node);
                continue;
            }
            let mut may_unblock = false;
            loop {
                may_unblock |= self.step(node);
                let after = Some(node + 1).filter(|_| node + 1 < graph.lanes[graph.lane(node)].end);
                match (graph.glued_to(node), after) {
                    (Some(glued), _) if self.is_next(glued) && self.obstacle(glued).is_none() => {
                        ready.extend(after.map(rank));
                        node = glued;
                    }
                    (Some(glued), _) => return Err(Stuck(self.remedy(glued))),
                    (None, Some(after)) if self.is_harmless(after) => node = after,
                    (None, _) => break ready.extend(after.map(rank)),
                }
            }
            if may_unblock {
                graph.window.budget.spend(blocked.len());
                let freed = blocked.extract_if(.., |&mut node| self.obstacle(node).is_none());
                ready.extend(freed.map(rank));
            }
        }
        if self.order.len() == graph.nodes.len() {
            return Ok(());
        }
        Err(Stuck(blocked.into_iter().filter(|&n| self.is_next(n)).find_map(|n| self.remedy(n))))
    }

    fn is_next(&self, node: Node) -> bool {
        self.next[self.graph.lane(node)] == node
    }

    /// Whether `node` can run, and its running can get in no other thread's way.
    fn is_harmless(&self, node: Node) -> bool {
        let facts = self.graph.at(node);
        let acquires = self.graph.window.index.event(facts.event).acquires();
        !(facts.is_write || facts.is_glued || acquires) && self.obstacle(node).is_none()
    }

    fn obstacle(&self, node: Node) -> Option<Obstacle> {
        let (graph, facts) = (self.graph, self.graph.at(node));
        let event = |node| graph.window.index.event(graph.at(node).event);
        if graph.sources(node).any(|source| source >= self.next[graph.lane(source)]) {
            Some(Obstacle::Edge)
        } else if facts.is_write {
            let &(write, readers) = self.values.get(&event(node).object)?;
            (readers > u32::from(facts.is_causal_read)).then_some(Obstacle::Value(write))
        } else if event(node).acquires() {
            let &holder = self.locks.get(&event(node).object)?.first()?;
            event(holder).excludes(event(node)).then_some(Obstacle::Lock(holder))
        } else {
            None
        }
    }

    /// The edge that would have kept the obstacle of `node` from arising.
    fn remedy(&self, node: Node) -> Option<(Node, Node)> {
        match self.obstacle(node)? {
            Obstacle::Edge => None,
            Obstacle::Lock(holder) => Some((self.graph.release(node)?, holder)),
            Obstacle::Value(write) => Some((node, write?)),
        }
    }

    /// Runs `node`, and returns whether that may remove an obstacle.
    fn step(&mut self, node: Node) -> bool {
        let (graph, facts) = (self.graph, self.graph.at(node));
        let event = graph.window.index.event(facts.event);
        self.order.push(facts.event);
        self.next[graph.lane(node)] += 1;
        if facts.is_write {
            self.values.insert(event.object, (Some(node), facts.readers));
        } else if facts.is_causal_read {
            self.values.entry(event.object).and_modify(|(_, readers)| *readers -= 1);
        } else if event.acquires() {
            self.locks.entry(event.object).or_default().push(node);
        } else if event.op == OpKind::Unlock {
            let holders = self.locks.entry(event.object).or_default();
            holders.retain(|&mut holder| graph.lane(holder) != graph.lane(node));
        }
        facts.is_source || facts.is_causal_read || event.op == OpKind::Unlock
    }
}
