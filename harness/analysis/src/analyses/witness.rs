//! Witnesses, and their checker.
//!
//! The checker shares no code and no tables with the search. It replays the witness against the
//! definition of a [predictable trace](super), in time that depends only on the reordered part.

use racefuzz_core::engine::OpKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::trace::{Event, EventId, Recording, Space};

/// A schedule that a [`Recording`] proves possible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// It begins with this many events, just as they were recorded.
    pub(super) prefix: u32,
    /// The indices of the events that follow.
    pub(super) rest: Vec<u32>,
}

impl Witness {
    /// Its events, from the start of the program.
    pub fn events(&self) -> impl Iterator<Item = EventId> {
        (0..self.prefix).chain(self.rest.iter().copied()).map(EventId)
    }

    /// How many events at its start are the recording's own first ones, at least.
    #[doc(hidden)]
    pub fn prefix(&self) -> usize {
        self.prefix as usize
    }

    /// The time slices that follow the prefix. Each is its last event, and its number of events.
    #[doc(hidden)]
    pub fn time_slices(&self, recording: &Recording) -> impl Iterator<Item = (EventId, usize)> {
        let thread = |id: u32| recording.events[id as usize].thread;
        let time_slices = self.rest.chunk_by(move |&a, &b| thread(a) == thread(b));
        time_slices.map(|slice| (EventId(slice[slice.len() - 1]), slice.len()))
    }
}

/// What a witness is to show.
#[derive(Clone, Debug, Default)]
pub(super) struct Claim {
    /// These happen in this order, and the witness ends with the last.
    pub sequence: Vec<u32>,
    /// The places in `sequence` whose events are followed at once by the next.
    pub adjacent: Vec<usize>,
    /// In the end each of these acquisitions is its thread's next event, and waits for the thread
    /// of the next one.
    pub stuck: Vec<u32>,
}

impl Claim {
    pub fn race(earlier: u32, later: u32) -> Self {
        Self { sequence: vec![later, earlier], adjacent: vec![0], stuck: Vec::new() }
    }
}

/// Why the checker refuses a witness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    ProgramOrder,
    /// An event comes before the fork, notification or end that it waits for.
    TooEarly,
    LockIsHeld,
    CausalReadChanged,
    ClaimNotShown,
}

/// An event's index plus one, so that 0 is none and is in every prefix.
type Mark = u32;

/// The holders of a lock are the number of its readers, or this value for a writer.
const WRITER: u32 = u32::MAX;

pub(super) struct Checker<'a> {
    events: &'a [Event],
    has_branches: bool,
    /// For each event, its thread's previous one and its variable's last write.
    previous: Vec<[Mark; 2]>,
    /// Pairs of an event and another thread's that it waits for, in order.
    waits: Vec<(u32, u32)>,
    /// For each event, whether `waits` has it.
    has_waits: Vec<bool>,
    /// For each lock, who has it after each event that changes that.
    holders: FxHashMap<u32, Vec<(u32, u32)>>,
    threads: usize,
    /// The last writes in a replay. All 0 between checks.
    memory: Vec<Mark>,
}

fn holders_after(event: &Event, holders: u32) -> u32 {
    match event.op {
        OpKind::Unlock if holders == WRITER => 0,
        OpKind::Unlock => holders.saturating_sub(1),
        _ if event.is_shared() => holders + 1,
        _ => WRITER,
    }
}

fn changes_lock(event: &Event) -> bool {
    event.acquires() || event.op == OpKind::Unlock
}

impl<'a> Checker<'a> {
    pub fn new(events: &'a [Event]) -> Self {
        let count = |space| {
            let objects = events.iter().filter(|event| event.space() == Some(space));
            objects.map(|event| event.object as usize + 1).max().unwrap_or(0)
        };
        let acting = events.iter().map(|event| usize::from(event.thread) + 1).max().unwrap_or(0);
        let threads = acting.max(count(Space::Thread));
        let mut this = Self {
            events,
            has_branches: events.iter().any(|event| event.op == OpKind::Branch),
            previous: Vec::with_capacity(events.len()),
            waits: Vec::new(),
            has_waits: Vec::with_capacity(events.len()),
            holders: FxHashMap::default(),
            threads,
            memory: vec![0; count(Space::Variable)],
        };
        let (mut latest, mut wakers) = (vec![0; threads], vec![Vec::new(); threads]);
        for (id, event) in (0..).zip(events) {
            let (thread, object) = (usize::from(event.thread), event.object as usize);
            let write = if event.reads() { this.memory[object] } else { 0 };
            this.previous.push([std::mem::replace(&mut latest[thread], id + 1), write]);
            let waits = this.waits.len();
            this.waits.extend(wakers[thread].drain(..).map(|waker| (id, waker)));
            match event.op {
                OpKind::Spawn | OpKind::Notify => wakers[object].push(id),
                OpKind::Join => {
                    let ends = wakers[object].iter().copied().chain(latest[object].checked_sub(1));
                    this.waits.extend(ends.map(|end| (id, end)));
                }
                _ if event.writes() => this.memory[object] = id + 1,
                _ if changes_lock(event) => {
                    let log = this.holders.entry(event.object).or_default();
                    log.push((id, holders_after(event, log.last().map_or(0, |last| last.1))));
                }
                _ => {}
            }
            this.has_waits.push(this.waits.len() > waits);
        }
        this.memory.fill(0);
        this
    }

    pub fn check(&mut self, witness: &Witness, claim: &Claim) -> Result<(), Flaw> {
        let mut memory = std::mem::take(&mut self.memory);
        let changed = self.replay(witness, claim, &mut memory);
        for event in witness.rest.iter().map(|&id| self.event(id)).filter(|e| e.writes()) {
            memory[event.object as usize] = 0;
        }
        self.memory = memory;
        self.check_reads(witness, claim, &changed?)?;
        let is_shown = shows_sequence(witness, claim) && self.is_cycle(&claim.stuck);
        if is_shown { Ok(()) } else { Err(Flaw::ClaimNotShown) }
    }

    fn event(&self, id: u32) -> &Event {
        &self.events[id as usize]
    }

    fn thread(&self, id: u32) -> usize {
        self.event(id).thread.into()
    }

    fn awaited(&self, id: u32) -> impl Iterator<Item = u32> {
        let start = self.has_waits[id as usize].then(|| self.waits.partition_point(|w| w.0 < id));
        let waits = &self.waits[start.unwrap_or(self.waits.len())..];
        waits.iter().take_while(move |wait| wait.0 == id).map(|wait| wait.1)
    }

    /// Returns the reads that see another write than they did.
    fn replay(
        &self,
        &Witness { prefix, ref rest }: &Witness,
        claim: &Claim,
        memory: &mut [Mark],
    ) -> Result<FxHashSet<u32>, Flaw> {
        // Until the reordered part has touched something, it is as the prefix left it.
        let is_current =
            |now: Mark, recorded: Mark| now == recorded || now == 0 && recorded <= prefix;
        let can_start = |id: u32, latest: &[Mark]| {
            if id < prefix || !is_current(latest[self.thread(id)], self.previous[id as usize][0]) {
                return Err(Flaw::ProgramOrder);
            }
            let is_done = |other| other < prefix || other < latest[self.thread(other)];
            if self.awaited(id).all(is_done) { Ok(()) } else { Err(Flaw::TooEarly) }
        };
        let mut latest = vec![0; self.threads];
        let (mut locks, mut changed) = (FxHashMap::default(), FxHashSet::default());
        for &id in rest {
            can_start(id, &latest)?;
            latest[self.thread(id)] = id + 1;
            let event = self.event(id);
            let object = event.object as usize;
            if event.reads() && !is_current(memory[object], self.previous[id as usize][1]) {
                changed.insert(id);
            }
            if event.writes() {
                memory[object] = id + 1;
            } else if changes_lock(event) {
                let holders = locks.entry(object).or_insert_with(|| {
                    let log = &self.holders[&event.object];
                    log[..log.partition_point(|at| at.0 < prefix)].last().map_or(0, |at| at.1)
                });
                let is_free = *holders == 0 || event.is_shared() && *holders != WRITER;
                if event.acquires() && !is_free {
                    return Err(Flaw::LockIsHeld);
                }
                *holders = holders_after(event, *holders);
            }
        }
        claim.stuck.iter().try_for_each(|&id| can_start(id, &latest))?;
        Ok(changed)
    }

    /// Checks that no causal read is among the `changed`. It goes backwards, since it is later
    /// events that make a read causal.
    fn check_reads(
        &self,
        witness: &Witness,
        claim: &Claim,
        changed: &FxHashSet<u32>,
    ) -> Result<(), Flaw> {
        // For each thread, the event up to which its reads are causal.
        let mut causal: Vec<Mark> = vec![0; self.threads];
        let depend = |causal: &mut [Mark], on: Mark| {
            if on > witness.prefix {
                let known = &mut causal[self.thread(on - 1)];
                *known = on.max(*known);
            }
        };
        for &id in claim.stuck.iter().chain(witness.rest.iter().rev()) {
            let [previous, write] = self.previous[id as usize];
            if !self.has_branches || self.event(id).op == OpKind::Branch {
                depend(&mut causal, previous);
            }
            self.awaited(id).for_each(|other| depend(&mut causal, other + 1));
            if self.event(id).reads() && id < causal[self.thread(id)] {
                if changed.contains(&id) {
                    return Err(Flaw::CausalReadChanged);
                }
                depend(&mut causal, write);
            }
        }
        Ok(())
    }

    /// Whether each of `stuck` waits for a lock that the thread of the next one holds.
    fn is_cycle(&self, stuck: &[u32]) -> bool {
        stuck.iter().zip(stuck.iter().cycle().skip(1)).all(|(&waiter, &holder)| {
            let wanted = self.event(waiter);
            let before = |&id: &u32| self.previous[id as usize][0].checked_sub(1);
            let mut past = std::iter::successors(before(&holder), before).map(|id| self.event(id));
            let last_use = past.find(|event| changes_lock(event) && event.object == wanted.object);
            wanted.blocks() && last_use.is_some_and(|e| e.acquires() && e.excludes(wanted))
        })
    }
}

fn shows_sequence(witness: &Witness, claim: &Claim) -> bool {
    let mut rest = witness.rest.iter();
    let mut follows = |(place, event): (usize, &u32)| match rest.position(|id| id == event) {
        Some(gap) => gap == 0 || !claim.adjacent.iter().any(|first| first + 1 == place),
        None => false,
    };
    claim.sequence.iter().enumerate().all(&mut follows)
        && claim.sequence.last().is_none_or(|last| witness.rest.last() == Some(last))
}
