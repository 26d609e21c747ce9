//! From operations on ranges of bytes to events on variables and locks.
//!
//! Memory is cut wherever an access begins or ends. Each piece is a variable until the memory is
//! reused, and an access becomes an event for each piece.
//!
//! If the run has branches, the precompiled `std` and the kernel still have none. They may decide by
//! what they read or are given, so a branch is assumed before and after whatever they do.

use std::collections::BTreeMap;
use std::ops::Range;

use racefuzz_core::engine::Ordering::SeqCst;
use racefuzz_core::engine::{self, OpKind};
use racefuzz_core::symbols::Origin;
use racefuzz_core::trace::{Effect, Event as RunEvent, Trace};
use rustc_hash::FxHashSet;

use super::{Object, Run};
use crate::trace::{Event, Space};

/// Where the import stops, in visits to pieces of memory.
const MAX_VISITS: usize = 8 << 20;

/// Every event of a run, before any is left out.
pub(super) struct Translation {
    pub drafts: Vec<Event>,
    pub objects: Vec<Object>,
    /// How many of the run's operations were within the limits.
    pub covered: usize,
}

pub(super) fn translate(run: &Run<'_>) -> Translation {
    let is_opaque = |op: &engine::Op| {
        run.has_branches
            && (op.kind == OpKind::External
                || run.symbols.info(op.statement.site).origin == Origin::Std)
    };
    let mut walk = Walk::new(run);
    let is_covered = |&(id, e): &(u32, &RunEvent)| walk.visit(id, e, is_opaque(&e.op));
    let covered = (0..).zip(run.events).take(Trace::MAX_EVENTS).take_while(is_covered).count();
    Translation { drafts: walk.drafts, objects: walk.objects, covered }
}

#[derive(Clone, Default)]
struct ThreadState {
    /// Its latest request for a lock, and whether that could have given up.
    request: Option<(u32, bool)>,
    /// The lock that it last asked for or released. Quiet atomics on that word are the lock's own.
    lock_word: Option<u64>,
    held: Vec<u32>,
    last_event: u32,
    has_acted: bool,
}

struct Walk<'a> {
    run: &'a Run<'a>,
    /// The addresses at which pieces begin and end.
    cuts: Vec<u64>,
    /// The object that each piece is at present.
    pieces: Vec<Option<u32>>,
    locks: BTreeMap<u64, u32>,
    /// The first is [`Object::KERNEL`].
    objects: Vec<Object>,
    threads: Vec<ThreadState>,
    visits: usize,
    drafts: Vec<Event>,
}

fn bytes(op: &engine::Op) -> Range<u64> {
    op.address..op.address.saturating_add(op.size.into())
}

impl<'a> Walk<'a> {
    fn new(run @ &Run { events, actors, .. }: &'a Run<'a>) -> Self {
        let accesses = events.iter().filter(|e| e.op.kind.is_plain() || e.op.kind.is_atomic());
        let cuts = accesses.map(|e| bytes(&e.op)).flat_map(|bytes| [bytes.start, bytes.end]);
        let mut cuts: Vec<_> = cuts.collect::<FxHashSet<_>>().into_iter().collect();
        cuts.sort_unstable();
        let mut threads = vec![ThreadState::default(); actors.len()];
        for (id, event) in (0..).zip(events) {
            threads.get_mut(event.actor.index()).into_iter().for_each(|t| t.last_event = id);
        }
        Self {
            run,
            pieces: vec![None; cuts.len()],
            cuts,
            locks: BTreeMap::new(),
            objects: vec![Object::default()],
            threads,
            visits: 0,
            drafts: Vec::new(),
        }
    }

    /// Translates one event, and returns whether it is within the limits. An opaque event is one of
    /// `std` or the kernel, whose branches are not recorded.
    fn visit(&mut self, id: u32, event: &RunEvent, is_opaque: bool) -> bool {
        if event.actor.index() >= self.threads.len() || self.visits > MAX_VISITS {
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

    fn push(&mut self, origin: u32, op: OpKind, object: u32) {
        self.drafts.push(self.run.draft(origin, op, object));
    }

    fn branch(&mut self, id: u32, event: &RunEvent) {
        // A branch inside a lock's own code would make the thread seem to have got past its request.
        if !matches!(self.threads[event.actor.index()].request, Some((_, false))) {
            self.push(id, OpKind::Branch, 0);
        }
    }

    fn translate(&mut self, id: u32, event: &RunEvent) {
        let (thread, address) = (event.actor.index(), event.op.address);
        let other = self.threads.get(address as usize).filter(|_| address != thread as u64);
        let other = other.map(|other| (other.has_acted, other.last_event < id));
        let own = &mut self.threads[thread];
        own.has_acted = true;
        match event.op.kind {
            kind if kind.is_atomic() && event.quiet && own.lock_word == Some(address) => {}
            OpKind::Read | OpKind::VolatileRead => self.access(id, event, OpKind::Read),
            OpKind::Write | OpKind::VolatileWrite | OpKind::Free => {
                self.access(id, event, OpKind::Write);
            }
            OpKind::Update(_) if event.effect != Effect::None => {
                self.access(id, event, OpKind::Update(SeqCst))
            }
            OpKind::Load(_) | OpKind::Update(_) => self.access(id, event, OpKind::Load(SeqCst)),
            OpKind::Store(_) => self.access(id, event, OpKind::Store(SeqCst)),
            OpKind::External => self.touch(id, OpKind::Update(SeqCst), Object::KERNEL),
            OpKind::Reuse => {
                let pieces = self.pieces_of(&event.op);
                self.pieces[pieces].fill(None);
                self.locks.extract_if(bytes(&event.op), |_, _| true).for_each(drop);
            }
            OpKind::TryLock(_) => (own.request, own.lock_word) = (Some((id, true)), Some(address)),
            OpKind::Lock(mode) => {
                (own.request, own.lock_word) = (Some((id, false)), Some(address));
                let lock = self.lock(address);
                self.touch(id, OpKind::Lock(mode), lock);
            }
            OpKind::Acquired(mode) => {
                let (origin, tried) = own.request.take().unwrap_or((id, true));
                let op = if tried { OpKind::TryLock(mode) } else { OpKind::Acquired(mode) };
                let lock = self.lock(address);
                self.threads[thread].held.push(lock);
                self.touch(origin, op, lock);
            }
            OpKind::Unlock => {
                own.lock_word = Some(address);
                // The lock may have been taken before the trace began.
                let is_it = |&lock: &u32| self.objects[lock as usize].address == Some(address);
                if let Some(index) = own.held.iter().rposition(is_it) {
                    let lock = own.held.remove(index);
                    self.push(id, OpKind::Unlock, lock);
                }
            }
            OpKind::Spawn | OpKind::Notify | OpKind::Handover | OpKind::Join => {
                let op = match (event.op.kind, other) {
                    (OpKind::Spawn, Some((false, _))) => OpKind::Spawn,
                    (OpKind::Join, Some((_, true))) => OpKind::Join,
                    (OpKind::Join, _) | (_, None) => return,
                    _ => OpKind::Notify,
                };
                self.push(id, op, address as u32);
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

    fn access(&mut self, id: u32, event: &RunEvent, op: OpKind) {
        for piece in self.pieces_of(&event.op) {
            let address = self.cuts[piece];
            let object = *self.pieces[piece].get_or_insert_with(|| add(&mut self.objects, address));
            self.touch(id, op, object);
        }
    }

    /// Adds a draft on a variable or a lock, and notes who uses that and how.
    fn touch(&mut self, origin: u32, op: OpKind, object: u32) {
        let draft = self.run.draft(origin, op, object);
        let state = &mut self.objects[object as usize];
        state.is_shared |= *state.first_user.get_or_insert(draft.thread) != draft.thread;
        // Taking a lock changes it, even as a reader.
        state.is_written |= draft.writes() || draft.space() == Some(Space::Lock);
        self.drafts.push(draft);
    }

    fn lock(&mut self, address: u64) -> u32 {
        *self.locks.entry(address).or_insert_with(|| add(&mut self.objects, address))
    }
}

fn add(objects: &mut Vec<Object>, address: u64) -> u32 {
    objects.push(Object { address: Some(address), ..Object::default() });
    objects.len() as u32 - 1
}
