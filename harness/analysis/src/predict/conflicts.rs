//! One walk over a trace, which finds the conflicting events that another run might reorder.
//!
//! This is hybrid race detection (O'Callahan and Choi, "Hybrid Dynamic Data Race Detection", PPoPP
//! 2003), as the RaceFuzzer paper uses it: two events are a pair if they are by different threads,
//! conflict, hold no lock in common, and are not ordered by spawns, joins and notifications. It is
//! widened from plain accesses to atomics, frees, futex calls and requests for one lock.
//!
//! Two accesses that overlap do so in the granule where the later-starting one begins, so only
//! granules in which some access begins are followed, however large the others are. Each
//! remembers only its latest few accesses, so pairs can be missed.

use std::ops::Range;

use racefuzz_core::engine::{ActorId, Op, OpKind};
use racefuzz_core::symbols::LockMode;
use racefuzz_core::trace::Event;
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Point;
use super::order::{Edges, Order};

/// An event's index in its trace.
pub(super) type EventId = u32;

const GRANULE: u64 = 16;

/// How many accesses a granule remembers.
const HISTORY: usize = 24;

/// A thread that has this many reads, or writes, of one address in a full history forgets one of
/// those for the next. Reading a field over and over must not hide a race on its neighbour.
const ENOUGH_ALIKE: usize = 4;

/// Where the walk stops. Its cost grows with each, the last being visits to granules.
const MAX_PAIRS: usize = 100_000;
const MAX_THREADS: usize = 1024;
const MAX_VISITS: usize = 8 << 20;

/// Two conflicting events.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub earlier: EventId,
    pub later: EventId,
    /// The least that orders them in this run, apart from their own synchronisation.
    pub ordered_by: Option<Edges>,
}

/// A lock that a thread holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Held {
    pub lock: u64,
    pub mode: LockMode,
    /// The request that got it.
    pub request: EventId,
}

/// Whether two threads cannot hold these locks at the same time.
pub(super) fn exclude(a: &[Held], b: &[Held]) -> bool {
    let exclusive = |held: &Held| held.mode == LockMode::Exclusive;
    a.iter().any(|a| b.iter().any(|b| a.lock == b.lock && (exclusive(a) || exclusive(b))))
}

/// A blocking request by a thread that holds locks already.
pub(super) struct Nesting {
    pub request: EventId,
    pub held: Vec<Held>,
    /// What spawns, joins and notifications order before it.
    pub clock: VectorClock,
}

#[derive(Default)]
pub(super) struct Conflicts {
    /// In the order of their later events.
    pub pairs: Vec<Pair>,
    /// For each event, how often its thread had been at its statement before.
    pub occurrences: Vec<u32>,
    pub nestings: Vec<Nesting>,
}

pub(super) fn point(event: &Event, occurrence: u32) -> Point {
    (event.op.statement, occurrence.min(2) as u8)
}

/// Whether a thread can be held at the event, and it has an object.
pub(super) fn is_access(event: &Event) -> bool {
    !event.quiet && event.op.size > 0
}

/// The granules in which accesses begin, in order, and the index of each.
struct Granules(Vec<u64>, FxHashMap<u64, usize>);

impl Granules {
    fn new(events: &[Event]) -> Self {
        let starts = events.iter().filter(|event| is_access(event)).map(|e| e.op.address / GRANULE);
        let mut granules: Vec<_> = starts.collect::<FxHashSet<_>>().into_iter().collect();
        granules.sort_unstable();
        let indices = granules.iter().copied().zip(0..).collect();
        Self(granules, indices)
    }

    /// The indices of those that `op` touches.
    fn of(&self, op: &Op) -> Range<usize> {
        let last = op.address.saturating_add(u64::from(op.size.max(1)) - 1) / GRANULE;
        let first = op.address / GRANULE;
        let search = || self.0.partition_point(|&granule| granule < first);
        let start = self.1.get(&first).copied().unwrap_or_else(search);
        start..start + self.0[start..].iter().take_while(|&&granule| granule <= last).count()
    }
}

/// Whether swapping the two could change anything that the lock's code does not hide.
fn is_pair(a: &Op, b: &Op) -> bool {
    let is_try = |op: &Op| matches!(op.kind, OpKind::TryLock(_));
    let hidden = |a: &Op, b: &Op| a.kind == OpKind::Unlock && !is_try(b) && !b.kind.is_plain();
    a.conflicts_with(b) && !hidden(a, b) && !hidden(b, a)
}

struct Remembered {
    id: EventId,
    /// An index into [`Walk::locksets`].
    lockset: u32,
}

#[derive(Default)]
struct ThreadState {
    lockset: u32,
    last_request: EventId,
}

struct Walk<'a> {
    events: &'a [Event],
    orders: [Order; 3],
    threads: Vec<ThreadState>,
    /// Every set of locks that has been held, the empty one first.
    locksets: Vec<SmallVec<[Held; 2]>>,
    granules: Granules,
    /// For each granule; none if only one thread touches it.
    histories: Vec<Option<Vec<Remembered>>>,
    found: Conflicts,
}

const EDGES: [Edges; 3] = [Edges::Threads, Edges::Signals, Edges::Locks];

impl Conflicts {
    pub fn find(events: &[Event], threads: usize) -> Self {
        let within_limit = |event: &&Event| event.actor.index() < MAX_THREADS;
        let events = &events[..events.iter().take_while(within_limit).count()];
        let threads = threads.min(MAX_THREADS);
        let granules = Granules::new(events);
        let (histories, within_budget) = empty_histories(events, &granules);
        let events = &events[..within_budget];
        let mut walk = Walk {
            events,
            orders: EDGES.map(|edges| Order::new(edges, threads)),
            threads: (0..threads).map(|_| ThreadState::default()).collect(),
            locksets: vec![SmallVec::new()],
            granules,
            histories,
            found: Self { occurrences: occurrences(events), ..Self::default() },
        };
        for (id, event) in (0..).zip(events) {
            if walk.found.pairs.len() >= MAX_PAIRS {
                break;
            }
            walk.visit(id, event);
        }
        walk.found
    }
}

fn occurrences(events: &[Event]) -> Vec<u32> {
    let mut counts = FxHashMap::default();
    let count = |event: &Event| {
        if !is_access(event) {
            return 0;
        }
        let count = counts.entry((event.actor, event.op.statement.key())).or_insert(0);
        std::mem::replace(count, *count + 1)
    };
    events.iter().map(count).collect()
}

/// A history for each granule that several threads touch, and how many events there is time for.
fn empty_histories(events: &[Event], granules: &Granules) -> (Vec<Option<Vec<Remembered>>>, usize) {
    let mut owners: Vec<Option<ActorId>> = vec![None; granules.0.len()];
    let mut histories: Vec<_> = owners.iter().map(|_| None).collect();
    let mut visits = 0;
    for (count, event) in events.iter().enumerate().filter(|(_, event)| is_access(event)) {
        let touched = granules.of(&event.op);
        visits += touched.len();
        if visits > MAX_VISITS {
            return (histories, count);
        }
        for index in touched {
            if *owners[index].get_or_insert(event.actor) != event.actor {
                histories[index].get_or_insert_with(Vec::new);
            }
        }
    }
    (histories, events.len())
}

impl Walk<'_> {
    fn visit(&mut self, id: EventId, event: &Event) {
        let (thread, lock) = (event.actor.index(), event.op.address);
        match event.op.kind {
            OpKind::Acquired(mode) => {
                let request = self.threads[thread].last_request;
                self.change_locks(thread, |held| held.push(Held { lock, mode, request }));
            }
            OpKind::Unlock => self.change_locks(thread, |held| {
                if let Some(index) = held.iter().rposition(|held| held.lock == lock) {
                    held.remove(index);
                }
            }),
            OpKind::Lock(_) | OpKind::TryLock(_) => self.request(id, event),
            OpKind::Reuse => self.forget(&event.op),
            _ => {}
        }
        if is_access(event) {
            self.access(id, event);
        }
        self.orders.iter_mut().for_each(|order| order.feed(id, event));
    }

    fn change_locks(&mut self, thread: usize, change: impl FnOnce(&mut SmallVec<[Held; 2]>)) {
        let lockset = &mut self.threads[thread].lockset;
        let mut held = self.locksets[*lockset as usize].clone();
        change(&mut held);
        *lockset = if held.is_empty() { 0 } else { self.locksets.len() as u32 };
        if !held.is_empty() {
            self.locksets.push(held);
        }
    }

    fn request(&mut self, id: EventId, event: &Event) {
        let thread = &mut self.threads[event.actor.index()];
        thread.last_request = id;
        if thread.lockset != 0 && matches!(event.op.kind, OpKind::Lock(_)) {
            self.found.nestings.push(Nesting {
                request: id,
                held: self.locksets[thread.lockset as usize].to_vec(),
                clock: self.orders[0].clock(event.actor).clone(),
            });
        }
    }

    fn forget(&mut self, memory: &Op) {
        self.histories[self.granules.of(memory)].iter_mut().flatten().for_each(Vec::clear);
    }

    fn access(&mut self, id: EventId, event: &Event) {
        let lockset = self.threads[event.actor.index()].lockset;
        let occurrences = &self.found.occurrences;
        let own_point = point(event, occurrences[id as usize]);
        for index in self.granules.of(&event.op) {
            let Some(history) = &mut self.histories[index] else { continue };
            let granule = self.granules.0[index];
            let (mut superseded, mut alike, mut oldest_alike) = (None, 0, None);
            for (index, remembered) in history.iter().enumerate() {
                let other = &self.events[remembered.id as usize];
                if other.actor == event.actor {
                    if other.op.address == event.op.address {
                        if point(other, occurrences[remembered.id as usize]) == own_point {
                            superseded = Some(index);
                        } else if other.op.kind.only_reads() == event.op.kind.only_reads() {
                            alike += 1;
                            oldest_alike.get_or_insert(index);
                        }
                    }
                    continue;
                }
                // A pair that shares several granules is counted in the first.
                let first_shared = other.op.address.max(event.op.address) / GRANULE;
                let locksets =
                    [lockset, remembered.lockset].map(|set| &self.locksets[set as usize]);
                if first_shared != granule
                    || !is_pair(&other.op, &event.op)
                    || exclude(locksets[0], locksets[1])
                {
                    continue;
                }
                let knows =
                    |order: &Order| order.clock(event.actor).knows(other.actor, remembered.id);
                let ordered_by = self.orders.iter().position(knows).map(|index| EDGES[index]);
                if ordered_by != Some(Edges::Threads) {
                    self.found.pairs.push(Pair { earlier: remembered.id, later: id, ordered_by });
                }
            }
            let dispensable = oldest_alike.filter(|_| alike >= ENOUGH_ALIKE).unwrap_or(0);
            if let Some(index) = superseded.or((history.len() == HISTORY).then_some(dispensable)) {
                history.remove(index);
            }
            history.push(Remembered { id, lockset });
        }
    }
}
