//! Every predictable trace of a small recording, by brute force.
//!
//! It works forwards, unlike the checker. A thread that reads another value than it did is
//! *astray*: it may not branch, nobody may wait for it, and what it writes leads its readers astray.

use std::collections::BTreeSet;

use racefuzz_core::engine::OpKind;
use rustc_hash::FxHashSet;

use crate::trace::{Event, Recording, Space};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    /// A bit for each event.
    done: u64,
    /// A bit for each thread.
    astray: u8,
    /// For each variable its last write, or [`SPOILT`].
    memory: [Option<u8>; 4],
}

const SPOILT: Option<u8> = Some(u8::MAX);

pub struct Oracle<'a> {
    events: &'a [Event],
    threads: u16,
    has_branches: bool,
}

impl<'a> Oracle<'a> {
    pub const START: State = State { done: 0, astray: 0, memory: [None; 4] };

    pub fn new(recording: &'a Recording) -> Self {
        let events = &recording.events;
        let threads = recording.summary.names.count(Space::Thread) as u16;
        Self {
            events,
            threads,
            has_branches: events.iter().any(|event| event.op == OpKind::Branch),
        }
    }

    fn ids(&self) -> std::ops::Range<usize> {
        0..self.events.len()
    }

    /// The next event of `thread`, if it gets there. It may still have to wait for a lock or a join.
    fn next(&self, state: &State, thread: u16) -> Option<usize> {
        let id = self.ids().find(|&id| self.events[id].thread == thread && !state.has(id))?;
        let must_know_its_way = !self.has_branches || self.events[id].op == OpKind::Branch;
        let is_lost = must_know_its_way && state.is_astray(thread);
        (!is_lost && self.is_woken(state, thread.into(), id)).then_some(id)
    }

    fn is_woken(&self, state: &State, thread: u32, before: usize) -> bool {
        let wakes = |event: &Event| {
            matches!(event.op, OpKind::Spawn | OpKind::Notify) && event.object == thread
        };
        (0..before).all(|id| !wakes(&self.events[id]) || state.has(id) && !state.has(id + 32))
    }

    /// The threads that keep `id` waiting.
    fn blockers(&self, state: &State, id: usize) -> Vec<u16> {
        let event = &self.events[id];
        let holds = |thread: &u16| {
            let done = self.ids().filter(|&id| state.has(id)).map(|id| &self.events[id]);
            let mut uses = done.filter(|e| e.thread == *thread && e.space() == Some(Space::Lock));
            uses.rfind(|e| e.object == event.object)
                .is_some_and(|e| e.acquires() && e.excludes(event))
        };
        let is_running = |thread: &u16| {
            u32::from(*thread) == event.object
                && self.ids().any(|id| self.events[id].thread == *thread && !state.has(id))
        };
        match event.op {
            OpKind::Join => (0..self.threads).filter(is_running).collect(),
            _ if event.acquires() => (0..self.threads).filter(holds).collect(),
            _ => Vec::new(),
        }
    }

    /// The state after `id`, if that can run.
    pub fn step(&self, state: &State, id: usize) -> Option<State> {
        let event @ Event { thread, op, object, .. } = self.events[id];
        let can_join = || !state.is_astray(object as u16) && self.is_woken(state, object, id);
        if self.next(state, thread) != Some(id)
            || !self.blockers(state, id).is_empty()
            || op == OpKind::Join && !can_join()
        {
            return None;
        }
        let mut state = State { done: state.done | 1 << id, ..*state };
        let recorded =
            (0..id).rfind(|&w| self.events[w].writes() && self.events[w].object == object);
        if event.reads() && state.memory[object as usize] != recorded.map(|write| write as u8) {
            state.astray |= 1 << thread;
        }
        if event.writes() {
            state.memory[object as usize] =
                if state.is_astray(thread) { SPOILT } else { Some(id as u8) };
        } else if matches!(op, OpKind::Spawn | OpKind::Notify) && state.is_astray(thread) {
            // The upper half of the bits tells which were done astray.
            state.done |= 1 << (id + 32);
        }
        Some(state)
    }

    fn successors(&self, state: &State) -> impl Iterator<Item = (usize, State)> {
        let next = (0..self.threads).filter_map(|thread| self.next(state, thread));
        next.filter_map(|id| Some((id, self.step(state, id)?)))
    }

    fn states(&self) -> FxHashSet<State> {
        assert!(self.events.len() <= 32);
        let (mut seen, mut stack) = (FxHashSet::from_iter([Self::START]), vec![Self::START]);
        while let Some(state) = stack.pop() {
            let after = self.successors(&state).map(|(_, after)| after);
            stack.extend(after.filter(|after| seen.insert(after.clone())));
        }
        seen
    }

    pub fn bugs(&self) -> Bugs {
        let mut bugs = Bugs::default();
        for state in self.states() {
            let next: Vec<_> = (0..self.threads).map(|thread| self.next(&state, thread)).collect();
            for &first in next.iter().flatten() {
                let races = |&&other: &&usize| {
                    first < other && is_race(&self.events[first], &self.events[other])
                };
                bugs.races.extend(next.iter().flatten().filter(races).map(|&other| [first, other]));
                self.find_cycles(&state, &next, &mut vec![first], &mut bugs);
            }
        }
        bugs
    }

    fn find_cycles(
        &self,
        state: &State,
        next: &[Option<usize>],
        path: &mut Vec<usize>,
        bugs: &mut Bugs,
    ) {
        for blocker in self.blockers(state, path[path.len() - 1]) {
            match next[usize::from(blocker)] {
                Some(id) if id == path[0] => {
                    bugs.can_get_stuck = true;
                    if path.iter().all(|&id| self.events[id].blocks()) {
                        bugs.deadlocks.insert(path.iter().copied().collect());
                    }
                }
                Some(id) if !path.contains(&id) => {
                    path.push(id);
                    self.find_cycles(state, next, path, bugs);
                    path.pop();
                }
                _ => {}
            }
        }
    }

    /// Whether `sequence` can run, with the events at the places `adjacent` followed at once.
    pub fn allows(&self, sequence: &[usize], adjacent: &[usize]) -> bool {
        let (mut seen, mut stack) = (FxHashSet::default(), vec![Self::START]);
        while let Some(state) = stack.pop() {
            let done = sequence.iter().filter(|&&id| state.has(id)).count();
            let Some(&due) = sequence.get(done) else { return true };
            let is_glued = adjacent.iter().any(|first| first + 1 == done);
            let fits = |id: usize| id == due || !is_glued && !sequence.contains(&id);
            let after = self.successors(&state).filter(|(id, _)| fits(*id)).map(|(_, after)| after);
            stack.extend(after.filter(|after| seen.insert(after.clone())));
        }
        false
    }
}

/// Whether two events are a data race if they are adjacent.
fn is_race(a: &Event, b: &Event) -> bool {
    (a.is_access() && b.is_access())
        && (a.object == b.object && a.thread != b.thread)
        && (a.writes() || b.writes())
        && !(a.op.is_atomic() && b.op.is_atomic())
}

impl State {
    fn has(&self, id: usize) -> bool {
        self.done >> id & 1 == 1
    }

    fn is_astray(&self, thread: u16) -> bool {
        self.astray >> thread & 1 == 1
    }
}

#[derive(Debug, Default)]
pub struct Bugs {
    pub races: BTreeSet<[usize; 2]>,
    /// Cycles of acquisitions.
    pub deadlocks: BTreeSet<BTreeSet<usize>>,
    /// Whether there is any cycle, with joins too.
    pub can_get_stuck: bool,
}
