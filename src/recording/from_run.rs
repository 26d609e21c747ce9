//! The recording of one of our own runs.
//!
//! A run accesses ranges of bytes, and a recording has variables. So memory is cut wherever an
//! access begins or ends, each piece is a variable until the memory is reused, and an access
//! becomes an event for each piece. Pieces that no two threads conflict on are left out.
//!
//! If the run has branches, the precompiled `std` and the kernel still have none. They may decide by
//! what they read or are given, so a branch is assumed before and after whatever they do.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Place;
use super::names::MAX_THREADS;
use super::repair::Repair;
use super::{Error, Event, EventId, Location, Names, Op, Recording, Space, Thread, Witness};
use crate::engine::{self, OpKind};
use crate::run::ThreadInfo;
use crate::symbols::{LockMode, Origin, Statement, Symbols};
use crate::trace::{self, Effect, Trace};

/// Where the conversion stops, in visits to pieces of memory.
const MAX_VISITS: usize = 8 << 20;

/// A recording that knows which of its run's events each of its own came from.
#[derive(Clone, Debug)]
pub struct RecordedRun {
    /// Its threads have the numbers that they had in the run.
    pub recording: Recording,
    origins: Vec<u32>,
}

impl RecordedRun {
    /// Converts `trace`. The recording has a warning if it covers only the start of the run.
    pub fn new(
        trace: &Trace,
        threads: &[ThreadInfo],
        symbols: &dyn Symbols,
    ) -> Result<Self, Error> {
        let has_branches = trace.events.iter().any(|event| event.op.kind == OpKind::Branch);
        let is_opaque = |op: &engine::Op| {
            has_branches
                && (op.kind == OpKind::External
                    || symbols.info(op.statement.site).origin == Origin::Std)
        };
        let mut locate = |names: &mut Names, statement| locate(names, statement, symbols);
        Self::convert(&trace.events, threads, &is_opaque, &mut locate)
    }

    /// Converts the `events` of a run without branches, and needs no debug info: each statement's
    /// location is a number.
    pub fn by_statement(events: &[trace::Event], threads: &[ThreadInfo]) -> Result<Self, Error> {
        let mut count = 0;
        Self::convert(events, threads, &|_| false, &mut |_, _| {
            count += 1;
            Location::numbered(count)
        })
    }

    /// `is_opaque` tells the operations around which branches are assumed. `locate` is asked once
    /// for each statement.
    fn convert(
        run: &[trace::Event],
        threads: &[ThreadInfo],
        is_opaque: &dyn Fn(&engine::Op) -> bool,
        locate: &mut dyn FnMut(&mut Names, Statement) -> Location,
    ) -> Result<Self, Error> {
        let mut names = Names::default();
        for thread in 0..threads.len().min(MAX_THREADS) {
            names.intern(Space::Thread, thread_name(threads, thread));
        }
        let mut walk = Walk::new(run, names.count(Space::Thread));
        let is_covered = |&(id, e): &(u32, &trace::Event)| walk.visit(id, e, is_opaque(&e.op));
        let covered = (0..).zip(run).take_while(is_covered).count();

        let mut locations = FxHashMap::default();
        let mut numbers = vec![None; walk.objects.len()];
        let (mut repair, mut events, mut origins) = (Repair::default(), Vec::new(), Vec::new());
        let mut requests = FxHashMap::default();
        // A branch matters only after a read. Each thread's first stays, to tell that there are any.
        let mut has_read = vec![true; walk.threads.len()];
        for (origin, op, object) in walk.drafts {
            let trace::Event { thread, op: engine::Op { statement, .. }, .. } =
                run[origin as usize];
            let object = match op.space() {
                Some(Space::Variable) if !walk.objects[object as usize].is_contended() => continue,
                Some(space @ (Space::Variable | Space::Lock)) => *numbers[object as usize]
                    .get_or_insert_with(|| {
                        fresh(&mut names, space, &walk.objects[object as usize])
                    }),
                _ => object,
            };
            match op {
                Op::Branch if !std::mem::take(&mut has_read[thread.index()]) => continue,
                Op::Read | Op::Load | Op::Update => has_read[thread.index()] = true,
                _ => {}
            }
            let location =
                *locations.entry(statement).or_insert_with(|| locate(&mut names, statement));
            let event = Event { thread: thread.0 as Thread, op, object, location };
            repair.feed(&[event], &names, &|_| Place::Event(u64::from(origin) + 1), &mut events)?;
            origins.resize(events.len(), origin);
            if op.blocks() {
                requests.insert(event.thread, origin);
            }
        }
        let mut summary = repair.finish(names, &mut events);
        origins.extend(events[origins.len()..].iter().map(|request| requests[&request.thread]));
        if covered < run.len() || run.len() >= Trace::MAX_EVENTS {
            summary.warnings.push(format!(
                "the trace reached its limit, and covers only the run's first {covered} operations"
            ));
        }
        Ok(Self { recording: Recording { events, summary }, origins })
    }

    /// The index in the run's trace of what `event` came from. For an acquisition that is the
    /// request, since that is where a thread can be held.
    pub fn origin(&self, event: EventId) -> usize {
        self.origins[event.index()] as usize
    }

    /// The run's events in the order of `witness`. One of several pieces goes where its first does.
    pub fn schedule(&self, witness: &Witness) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        witness.events().map(|event| self.origin(event)).filter(|&id| seen.insert(id)).collect()
    }
}

/// The spawn path, which is unique, after the program's own name for the thread.
fn thread_name(threads: &[ThreadInfo], thread: usize) -> String {
    let ancestors = std::iter::successors(Some(&threads[thread].lineage), |lineage| {
        Some(&threads.get(lineage.parent?.index())?.lineage)
    });
    let spawned = ancestors.filter(|lineage| lineage.parent.is_some());
    let mut path: Vec<_> = spawned.map(|lineage| lineage.ordinal.to_string()).collect();
    path.reverse();
    let path = match thread {
        0 => "main".to_owned(),
        _ if path.is_empty() => format!("foreign thread {thread}"),
        _ => format!("thread {}", path.join(".")),
    };
    match &threads[thread].name {
        Some(name) if *name != path => format!("{name} ({path})"),
        _ => path,
    }
}

/// The innermost line outside `std`. The name is empty if the statement has no line.
fn locate(names: &mut Names, statement: Statement, symbols: &dyn Symbols) -> Location {
    let frames = statement.frames(symbols);
    let frame = frames.iter().filter(|f| f.line > 0).min_by_key(|f| f.origin == Origin::Std);
    names.intern_location(frame.map_or_else(String::new, |f| format!("{}:{}", f.file, f.line)))
}

/// A number of its own for `object`, even if its address has been another's.
fn fresh(names: &mut Names, space: Space, object: &Object) -> u32 {
    let count = names.count(space);
    let name = object.address.map_or_else(|| "kernel".to_owned(), |at| format!("{at:#x}"));
    match names.intern(space, &name) {
        number if number as usize == count => number,
        _ => names.intern(space, format!("{name}/{count}")),
    }
}

/// A variable or a lock.
#[derive(Default)]
struct Object {
    /// The kernel has none.
    address: Option<u64>,
    first_user: Option<u32>,
    is_shared: bool,
    is_written: bool,
}

impl Object {
    fn is_contended(&self) -> bool {
        self.is_shared && self.is_written
    }
}

#[derive(Clone, Default)]
struct ThreadState {
    /// Its latest request, and whether that could have given up.
    request: Option<(u32, bool)>,
    /// The lock that it last asked for or released. Quiet atomics on that word are the lock's own.
    lock_word: Option<u64>,
    held: Vec<u32>,
    last_event: u32,
    has_acted: bool,
}

struct Walk {
    /// The addresses at which pieces begin and end.
    cuts: Vec<u64>,
    /// The object that each piece is at present.
    pieces: Vec<Option<u32>>,
    locks: BTreeMap<u64, u32>,
    /// The first is the kernel, through which any system call may communicate.
    objects: Vec<Object>,
    threads: Vec<ThreadState>,
    visits: usize,
    /// Each with its origin, and an index into `objects` or a thread.
    drafts: Vec<(u32, Op, u32)>,
}

fn bytes(op: &engine::Op) -> Range<u64> {
    op.address..op.address.saturating_add(op.size.into())
}

impl Walk {
    fn new(events: &[trace::Event], threads: usize) -> Self {
        let accesses = events.iter().filter(|e| e.op.kind.is_plain() || e.op.kind.is_atomic());
        let cuts = accesses.map(|e| bytes(&e.op)).flat_map(|bytes| [bytes.start, bytes.end]);
        let mut cuts: Vec<_> = cuts.collect::<FxHashSet<_>>().into_iter().collect();
        cuts.sort_unstable();
        let mut threads = vec![ThreadState::default(); threads];
        for (id, event) in (0..).zip(events) {
            threads.get_mut(event.thread.index()).into_iter().for_each(|t| t.last_event = id);
        }
        Self {
            pieces: vec![None; cuts.len()],
            cuts,
            locks: BTreeMap::new(),
            objects: vec![Object::default()],
            threads,
            visits: 0,
            drafts: Vec::new(),
        }
    }

    /// Returns whether the event is within the limits.
    fn visit(&mut self, id: u32, event: &trace::Event, is_opaque: bool) -> bool {
        if event.thread.index() >= self.threads.len() || self.visits > MAX_VISITS {
            return false;
        }
        if is_opaque || event.op.kind == OpKind::Branch {
            self.branch(id, event);
        }
        self.translate(id, event);
        if is_opaque {
            self.branch(id, event);
        }
        true
    }

    fn branch(&mut self, id: u32, event: &trace::Event) {
        // Inside a lock's own code, it would make the thread seem to have got past its request.
        if !matches!(self.threads[event.thread.index()].request, Some((_, false))) {
            self.drafts.push((id, Op::Branch, 0));
        }
    }

    fn translate(&mut self, id: u32, event: &trace::Event) {
        let (thread, address) = (event.thread.index(), event.op.address);
        let other = self.threads.get(address as usize).filter(|_| address != thread as u64);
        let other = other.map(|other| (other.has_acted, other.last_event < id));
        let own = &mut self.threads[thread];
        own.has_acted = true;
        match event.op.kind {
            kind if kind.is_atomic() && event.quiet && own.lock_word == Some(address) => {}
            OpKind::Read | OpKind::VolatileRead => self.access(id, event, Op::Read),
            OpKind::Write | OpKind::VolatileWrite | OpKind::Free => {
                self.access(id, event, Op::Write);
            }
            OpKind::Update(_) if event.effect != Effect::None => self.access(id, event, Op::Update),
            OpKind::Load(_) | OpKind::Update(_) => self.access(id, event, Op::Load),
            OpKind::Store(_) => self.access(id, event, Op::Store),
            OpKind::External => self.touch(id, event, Op::Update, 0),
            OpKind::Reuse => {
                let pieces = self.pieces_of(&event.op);
                self.pieces[pieces].fill(None);
                self.locks.extract_if(bytes(&event.op), |_, _| true).for_each(drop);
            }
            OpKind::TryLock(_) => (own.request, own.lock_word) = (Some((id, true)), Some(address)),
            OpKind::Lock(mode) => {
                (own.request, own.lock_word) = (Some((id, false)), Some(address));
                let op = if mode == LockMode::Shared { Op::RequestShared } else { Op::Request };
                let lock = self.lock(address);
                self.drafts.push((id, op, lock));
            }
            OpKind::Acquired(mode) => {
                let (origin, tried) = own.request.take().unwrap_or((id, true));
                let op = match (mode, tried) {
                    (LockMode::Exclusive, false) => Op::Acquire,
                    (LockMode::Exclusive, true) => Op::TryAcquire,
                    (LockMode::Shared, false) => Op::AcquireShared,
                    (LockMode::Shared, true) => Op::TryAcquireShared,
                };
                let lock = self.lock(address);
                self.threads[thread].held.push(lock);
                self.drafts.push((origin, op, lock));
            }
            OpKind::Unlock => {
                own.lock_word = Some(address);
                // The lock may have been taken before the trace began.
                let is_it = |&lock: &u32| self.objects[lock as usize].address == Some(address);
                if let Some(index) = own.held.iter().rposition(is_it) {
                    self.drafts.push((id, Op::Release, own.held.remove(index)));
                }
            }
            OpKind::Spawn | OpKind::Notify | OpKind::Join => {
                let op = match (event.op.kind, other) {
                    (OpKind::Spawn, Some((false, _))) => Op::Fork,
                    (OpKind::Join, Some((_, true))) => Op::Join,
                    (OpKind::Join, _) | (_, None) => return,
                    _ => Op::Notify,
                };
                self.drafts.push((id, op, address as u32));
            }
            // Every atomic counts as synchronising, so fences add nothing. What a wait learns
            // comes with the notification.
            _ => {}
        }
    }

    fn pieces_of(&mut self, op: &engine::Op) -> Range<usize> {
        let Range { start, end } = bytes(op);
        let [start, end] = [start, end].map(|at| self.cuts.partition_point(|&cut| cut < at));
        self.visits += end - start;
        start..end
    }

    fn access(&mut self, id: u32, event: &trace::Event, op: Op) {
        for piece in self.pieces_of(&event.op) {
            let address = self.cuts[piece];
            let object = *self.pieces[piece].get_or_insert_with(|| add(&mut self.objects, address));
            self.touch(id, event, op, object);
        }
    }

    fn touch(&mut self, id: u32, event: &trace::Event, op: Op, object: u32) {
        let state = &mut self.objects[object as usize];
        state.is_shared |= *state.first_user.get_or_insert(event.thread.0) != event.thread.0;
        state.is_written |= op.writes();
        self.drafts.push((id, op, object));
    }

    fn lock(&mut self, address: u64) -> u32 {
        *self.locks.entry(address).or_insert_with(|| add(&mut self.objects, address))
    }
}

fn add(objects: &mut Vec<Object>, address: u64) -> u32 {
    objects.push(Object { address: Some(address), ..Object::default() });
    objects.len() as u32 - 1
}
