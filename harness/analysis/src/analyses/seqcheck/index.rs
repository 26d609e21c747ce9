//! What queries look up in a recording.

use racefuzz_core::engine::OpKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analyses::stream::Census;
use crate::dense::Dense;
use crate::trace::{Event, Space, Thread};

const NONE: u32 = u32::MAX;

/// What is known of one event.
#[derive(Clone, Copy)]
struct Facts {
    /// Its place among its thread's events.
    position: u32,
    /// A read's last write, or an acquisition's release.
    partner: u32,
    /// The locks that its thread holds after it, in [`Index::stacks`].
    held: u32,
    /// Whether [`Index::awaited`] has any events for it.
    waits: bool,
    is_contended: bool,
}

pub(super) struct Index<'a> {
    pub events: &'a [Event],
    pub census: Census,
    /// Each thread's events.
    pub threads: Vec<Vec<u32>>,
    facts: Vec<Facts>,
    /// The stacks of held locks. Each is the index of an earlier stack, and an acquisition on top.
    stacks: Vec<(u32, u32)>,
    /// The events of other threads that an event waits for.
    awaited: FxHashMap<u32, SmallVec<[u32; 2]>>,
    /// For each hold, each thread's acquisitions of it.
    acquisitions: Dense<Vec<(Thread, Vec<u32>)>>,
}

impl<'a> Index<'a> {
    pub fn new(events: &'a [Event]) -> Self {
        let mut census = Census::default();
        census.feed(events);
        let highest = |event: &Event| match event.space() {
            Some(Space::Thread) => event.object.max(event.thread.into()),
            _ => event.thread.into(),
        };
        let count = events.iter().map(highest).max().map_or(0, |highest| highest as usize + 1);
        let mut index = Self {
            events,
            census,
            threads: vec![Vec::new(); count],
            facts: Vec::with_capacity(events.len()),
            stacks: Vec::new(),
            awaited: FxHashMap::default(),
            acquisitions: Dense::default(),
        };
        let mut last_writes: Dense<Option<u32>> = Dense::default();
        let mut wakers: Vec<SmallVec<[u32; 2]>> = vec![SmallVec::new(); count];
        let mut held = vec![NONE; count];
        for (id, event) in (0..).zip(events) {
            let (thread, object) = (usize::from(event.thread), event.object as usize);
            let mut awaited = std::mem::take(&mut wakers[thread]);
            let mut partner = NONE;
            match event.op {
                _ if event.is_access() => {
                    let last_write = last_writes.at(event.object);
                    partner = last_write.filter(|_| event.reads()).unwrap_or(NONE);
                    *last_write = if event.writes() { Some(id) } else { *last_write };
                }
                _ if event.acquires() => held[thread] = index.acquire(held[thread], id),
                OpKind::Unlock => held[thread] = index.release(held[thread], id),
                OpKind::Spawn | OpKind::Notify => wakers[object].push(id),
                OpKind::Join => awaited
                    .extend(wakers[object].iter().chain(index.threads[object].last()).copied()),
                _ => {}
            }
            index.facts.push(Facts {
                position: index.threads[thread].len() as u32,
                partner,
                held: held[thread],
                waits: !awaited.is_empty(),
                is_contended: event.is_access() && index.census.is_contended(event.object),
            });
            index.threads[thread].push(id);
            if !awaited.is_empty() {
                index.awaited.insert(id, awaited);
            }
        }
        index
    }

    fn push(&mut self, stack: u32, acquire: u32) -> u32 {
        self.stacks.push((stack, acquire));
        self.stacks.len() as u32 - 1
    }

    fn acquire(&mut self, stack: u32, id: u32) -> u32 {
        let event = &self.events[id as usize];
        let lists = self.acquisitions.at(event.hold());
        match lists.iter_mut().find(|(thread, _)| *thread == event.thread) {
            Some((_, list)) => list.push(id),
            None => lists.push((event.thread, vec![id])),
        }
        self.push(stack, id)
    }

    fn release(&mut self, mut stack: u32, id: u32) -> u32 {
        let mut above = SmallVec::<[u32; 4]>::new();
        loop {
            let (below, acquire) = self.stacks[stack as usize];
            if self.event(acquire).object == self.event(id).object {
                self.facts[acquire as usize].partner = id;
                return above.into_iter().rev().fold(below, |stack, open| self.push(stack, open));
            }
            above.push(acquire);
            stack = below;
        }
    }

    pub fn event(&self, id: u32) -> &'a Event {
        &self.events[id as usize]
    }

    pub fn thread(&self, id: u32) -> usize {
        self.event(id).thread.into()
    }

    pub fn position(&self, id: u32) -> u32 {
        self.facts[id as usize].position
    }

    /// A read's last write, or an acquisition's release.
    pub fn partner(&self, id: u32) -> Option<u32> {
        Some(self.facts[id as usize].partner).filter(|&partner| partner != NONE)
    }

    /// Whether the event `id` accesses a variable on which threads conflict.
    pub fn is_contended(&self, id: u32) -> bool {
        self.facts[id as usize].is_contended
    }

    /// The forks, notifications and threads' last events that the event `id` waits for.
    pub fn awaited(&self, id: u32) -> &[u32] {
        if self.facts[id as usize].waits { &self.awaited[&id] } else { &[] }
    }

    /// The acquisitions of the locks that `thread` holds after `count` events, latest first.
    pub fn held_after(&self, thread: usize, count: u32) -> impl Iterator<Item = u32> + Clone {
        let last = self.threads[thread][..count as usize].last();
        let top = |stack: u32| self.stacks.get(stack as usize);
        let first = last.and_then(|&id| top(self.facts[id as usize].held));
        std::iter::successors(first, move |(below, _)| top(*below)).map(|(_, acquire)| *acquire)
    }

    /// The acquisitions of the locks that are held just before the event `id` by its thread.
    pub fn held_at(&self, id: u32) -> impl Iterator<Item = u32> + Clone {
        self.held_after(self.thread(id), self.position(id))
    }

    /// The acquisitions that exclude `acquire`, in a list for each other thread and mode.
    pub fn rivals(&self, acquire: u32) -> impl Iterator<Item = (usize, &[u32])> {
        let event = self.event(acquire);
        let lists = event.hold().excluded().filter_map(|hold| self.acquisitions.get(hold));
        let others = lists.flatten().filter(|(thread, _)| *thread != event.thread);
        others.map(|(thread, list)| (usize::from(*thread), &list[..]))
    }
}
