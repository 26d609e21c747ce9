//! A trace and its symbolic record, merged into the points whose order the solver may choose.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use racefuzz_core::engine::{ActorKey, Op, OpKind};
use racefuzz_core::run::Outcome;
use racefuzz_core::schedule::Until;
use racefuzz_core::symbolic::{Branch, Record, SymbolicEvent, Term, Values, Variable};
use racefuzz_core::symbols::{LockMode, Role, Statement, Symbols};
use racefuzz_core::trace::{Effect, Event};
use rustc_hash::FxHashMap;

/// The most points. The constraints grow with the cube of this.
const MAX_POINTS: usize = 400;

/// One run, as far as constraints can describe it. Points are named by their indices.
pub struct Path {
    /// In the order in which they happened.
    pub points: Vec<Point>,
    pub threads: Vec<ActorKey>,
    pub sections: Vec<Section>,
    /// Each atomic region's thread, and the points, of any thread, that came while it was open.
    pub regions: Vec<(usize, Range<usize>)>,
    pub terms: Vec<Term>,
    pub variables: Vec<Variable>,
}

pub struct Point {
    pub thread: usize,
    pub kind: Kind,
    pub at: Statement,
    /// The point before it in its thread.
    pub previous: Option<usize>,
    /// The spawn, the end of a thread or the notification that it waits for.
    pub cause: Option<usize>,
    /// How a script holds its thread just before it.
    pub stop: Option<Until>,
    /// The sections that its thread is in, with the one that it opens.
    pub held: Vec<usize>,
    /// For each thread, one more than its latest point that must come first under any schedule.
    clock: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Branch(Branch),
    /// Taking a lock is an access too, as it is to an atomic region.
    Access(Access),
    Other,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    pub writes: bool,
    /// Only those of a symbolic cell are known.
    pub values: Option<Values>,
    /// Whether it takes a lock.
    pub locks: bool,
}

impl Access {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.address == other.address && (self.writes || other.writes)
    }
}

/// The time for which a lock is held.
pub struct Section {
    pub address: u64,
    pub mode: LockMode,
    pub start: usize,
    pub end: Option<usize>,
    /// Whether its thread would have waited for the lock for as long as it takes.
    pub insists: bool,
}

impl Section {
    pub fn excludes(&self, other: &Self) -> bool {
        self.address == other.address && [self.mode, other.mode].contains(&LockMode::Exclusive)
    }
}

impl Point {
    pub fn access(&self) -> Option<Access> {
        if let Kind::Access(access) = self.kind { Some(access) } else { None }
    }

    pub fn branch(&self) -> Option<Branch> {
        if let Kind::Branch(branch) = self.kind { Some(branch) } else { None }
    }

    /// The points that it directly waits for.
    pub fn needs(&self) -> impl Iterator<Item = usize> {
        self.previous.into_iter().chain(self.cause)
    }
}

impl Path {
    /// None for a run that was not observed, has no symbolic input, or is too long.
    pub fn of(outcome: &Outcome, symbols: &dyn Symbols) -> Option<Self> {
        let (events, record) =
            (&outcome.trace.as_ref()?.events, outcome.annotated.symbolic.as_ref()?);
        let Record { inputs, terms, notes, loss } = &**record;
        let mut variables: Vec<_> = inputs.iter().map(|(variable, _)| variable.clone()).collect();
        variables.sort_by_key(|variable| variable.key);
        let is_ambiguous = variables.windows(2).any(|pair| pair[0].key == pair[1].key);
        if inputs.is_empty() || loss.is_some() || is_ambiguous {
            return None;
        }
        let threads: Vec<_> = outcome.actors.iter().map(|thread| thread.lineage.key).collect();
        let strands = threads.iter().map(|_| Strand::default()).collect();
        let (points, sections, regions) = Default::default();
        let path = Self { points, threads, sections, regions, terms: terms.clone(), variables };
        let mut builder = Builder { path, strands, values: None };
        builder.add(0, Kind::Other, Statement::default(), None);
        let mut notes = notes.iter().peekable();
        for position in 0..=events.len() {
            while let Some(note) = notes.next_if(|it| it.position <= Some(position as u32)) {
                // Before the first spawn, a read can find nothing else than what it did.
                if note.position.is_some() || !matches!(note.event, SymbolicEvent::Access(_)) {
                    builder.note(note.actor.index(), note.event);
                }
                builder.has_room().then_some(())?;
            }
            let matters = |it: &&Event| symbols.info(it.op.statement.site).role != Role::RefCount;
            if let Some(&event) = events.get(position).filter(matters) {
                builder.event(event);
            }
            builder.has_room().then_some(())?;
        }
        Some(builder.path)
    }

    /// Whether `earlier` comes before `later` under any schedule, or they are one.
    pub fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.points[later].clock[self.points[earlier].thread] > earlier
    }

    /// Whether any of the `first` sections excludes any of the `second`.
    pub fn exclude(&self, first: &[usize], second: &[usize]) -> bool {
        let excludes = |a: usize, b: usize| self.sections[a].excludes(&self.sections[b]);
        first.iter().any(|&a| second.iter().any(|&b| excludes(a, b)))
    }

    pub fn accesses(&self) -> impl Iterator<Item = (usize, Access)> + Clone {
        self.points.iter().enumerate().filter_map(|(index, it)| Some((index, it.access()?)))
    }

    pub fn branches(&self) -> impl Iterator<Item = (usize, Branch)> {
        self.points.iter().enumerate().filter_map(|(index, it)| Some((index, it.branch()?)))
    }

    /// A hash of the way that each thread took, whatever the schedule.
    pub fn signature(&self) -> u64 {
        // With a hash that is nearly linear, two turned branches could cancel out in the sum.
        let mut hashers = vec![DefaultHasher::new(); self.threads.len()];
        for point in self.points.iter().filter(|point| !matches!(point.kind, Kind::Other)) {
            let step = (self.threads[point.thread], point.at, point.branch().map(|it| it.held));
            step.hash(&mut hashers[point.thread]);
        }
        hashers.iter().map(Hasher::finish).fold(0, u64::wrapping_add)
    }
}

/// What is known of a thread while its points are added.
#[derive(Default)]
struct Strand {
    last: Option<usize>,
    cause: Option<usize>,
    held: Vec<usize>,
    regions: Vec<usize>,
    passes: FxHashMap<Statement, u32>,
    /// Its latest request for a lock: how to stop there, and whether it insists.
    request: (Option<Until>, bool),
}

struct Builder {
    path: Path,
    strands: Vec<Strand>,
    /// Those of the next event.
    values: Option<Values>,
}

impl Builder {
    fn has_room(&self) -> bool {
        self.path.points.len().max(self.path.regions.len()) <= MAX_POINTS
    }

    fn add(&mut self, thread: usize, kind: Kind, at: Statement, stop: Option<Until>) -> usize {
        let (points, strand) = (&mut self.path.points, &mut self.strands[thread]);
        let index = points.len();
        let (previous, cause) = (strand.last.replace(index), strand.cause.take());
        let mut clock = vec![0; self.path.threads.len()];
        for needed in previous.into_iter().chain(cause) {
            clock.iter_mut().zip(&points[needed].clock).for_each(|(own, &it)| *own = it.max(*own));
        }
        clock[thread] = index + 1;
        let held = strand.held.clone();
        points.push(Point { thread, kind, at, previous, cause, stop, held, clock });
        index
    }

    fn note(&mut self, thread: usize, deed: SymbolicEvent) {
        let (now, regions) = (self.path.points.len(), &mut self.path.regions);
        match deed {
            SymbolicEvent::Branch(branch) => {
                _ = self.add(thread, Kind::Branch(branch), branch.at, None)
            }
            SymbolicEvent::Access(values) => self.values = Some(values),
            SymbolicEvent::Enter => {
                self.strands[thread].regions.push(regions.len());
                regions.push((thread, now..usize::MAX));
            }
            SymbolicEvent::Leave => {
                if let Some(region) = self.strands[thread].regions.pop() {
                    regions[region].1.end = now;
                }
            }
        }
    }

    fn event(&mut self, Event { actor: thread, op, effect, quiet, .. }: Event) {
        let (thread, at, other) = (thread.index(), op.statement, op.address as usize);
        let strand = &mut self.strands[thread];
        let stop = (!quiet).then(|| {
            let passes = strand.passes.entry(at).or_default();
            *passes += 1;
            Until::Reaches { statement: at.key(), occurrence: *passes - 1 }
        });
        match op.kind {
            OpKind::Lock(_) => strand.request = (stop, true),
            OpKind::TryLock(_) => strand.request = (stop, false),
            OpKind::Acquired(mode) => self.acquire(thread, op, mode),
            OpKind::Unlock => self.release(thread, op, stop),
            OpKind::Spawn => {
                self.strands[other].cause = Some(self.add(thread, Kind::Other, at, None));
                self.add(other, Kind::Other, at, None);
            }
            OpKind::Notify => {
                self.strands[other].cause = Some(self.add(thread, Kind::Other, at, None));
            }
            OpKind::Join => {
                self.strands[thread].cause = self.strands[other].last;
                self.add(thread, Kind::Other, at, None);
            }
            _ if quiet => {}
            kind if kind.is_atomic() || kind.is_plain() => {
                let writes = !kind.only_reads() && effect != Effect::None;
                let values = self.values.take();
                let access = Access { address: op.address, writes, values, locks: false };
                self.add(thread, Kind::Access(access), at, stop);
            }
            _ => _ = self.add(thread, Kind::Other, at, stop),
        }
    }

    fn acquire(&mut self, thread: usize, Op { address, statement, .. }: Op, mode: LockMode) {
        let (stop, insists) = std::mem::take(&mut self.strands[thread].request);
        self.strands[thread].held.push(self.path.sections.len());
        let writes = mode == LockMode::Exclusive;
        let access = Access { address, writes, values: None, locks: true };
        let start = self.add(thread, Kind::Access(access), statement, stop);
        self.path.sections.push(Section { address, mode, start, end: None, insists });
    }

    fn release(&mut self, thread: usize, Op { address, statement, .. }: Op, stop: Option<Until>) {
        let end = Some(self.add(thread, Kind::Other, statement, stop));
        let sections = &mut self.path.sections;
        // Guards can be sent, so the hold that ends may be another thread's.
        for holder in std::iter::once(thread).chain(0..self.strands.len()) {
            let held = &mut self.strands[holder].held;
            if let Some(place) = held.iter().rposition(|&it| sections[it].address == address) {
                sections[held.remove(place)].end = end;
                return;
            }
        }
        // It was taken before the trace began, perhaps beside others.
        sections.push(Section { address, mode: LockMode::Shared, start: 0, end, insists: false });
    }
}
