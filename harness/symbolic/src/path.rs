//! A trace and its symbolic record, merged into the points whose order the solver may choose.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use racefuzz_analysis::Hold;
use racefuzz_core::engine::{ActorKey, Op, OpKind};
use racefuzz_core::run::Outcome;
use racefuzz_core::schedule::Until;
use racefuzz_core::symbolic::{Branch, Record, SymbolicEvent, Term, Values, Variable};
use racefuzz_core::symbols::{LockMode, Role, Statement, Symbols};
use racefuzz_core::trace::{Effect, Event};
use racefuzz_core::vector_clock::VectorClock;
use rustc_hash::FxHashMap;

/// The most points. The constraints grow with the cube of this.
const MAX_POINTS: usize = 400;

/// One run, as far as constraints can describe it. Points are named by their indices.
pub struct Path {
    /// In the order in which they happened.
    pub points: Vec<Point>,
    pub actors: Vec<ActorKey>,
    pub sections: Vec<Section>,
    /// Each atomic region's actor, and the points, of any actor, that came while it was open.
    pub regions: Vec<(usize, Range<usize>)>,
    pub terms: Vec<Term>,
    pub variables: Vec<Variable>,
}

pub struct Point {
    pub actor: usize,
    pub kind: Kind,
    pub at: Statement,
    /// The previous point of the same actor.
    pub previous: Option<usize>,
    /// The spawn, the end of an actor or the notification that this point waits for.
    pub cause: Option<usize>,
    /// How a time slice can end just before this point, if one can.
    pub stop: Option<Until>,
    /// The sections that the actor is in, including any that this point opens.
    pub held: Vec<usize>,
    /// The points that must come first under any schedule, and this one.
    clock: VectorClock,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Branch(Branch),
    /// Taking a lock counts as an access, as it does in the check of an atomic region.
    Access(Access),
    Other,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: u64,
    pub writes: bool,
    /// The values read and written, which are known only for a symbolic cell.
    pub values: Option<Values>,
    /// Whether the access takes a lock.
    pub locks: bool,
}

impl Access {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.address == other.address && (self.writes || other.writes)
    }
}

/// A critical section: the points between which a lock is held.
pub struct Section {
    pub address: u64,
    pub hold: Hold,
    pub start: usize,
    pub end: Option<usize>,
    /// Whether the actor would have waited for the lock for as long as it takes.
    pub is_blocking: bool,
}

impl Point {
    pub fn access(&self) -> Option<Access> {
        if let Kind::Access(access) = self.kind { Some(access) } else { None }
    }

    pub fn branch(&self) -> Option<Branch> {
        if let Kind::Branch(branch) = self.kind { Some(branch) } else { None }
    }

    /// The points that this one directly waits for.
    pub fn predecessors(&self) -> impl Iterator<Item = usize> {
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
        let actors: Vec<_> = outcome.actors.iter().map(|actor| actor.lineage.key).collect();
        let states = actors.iter().map(|_| ActorState::default()).collect();
        let (points, sections, regions) = Default::default();
        let path = Self { points, actors, sections, regions, terms: terms.clone(), variables };
        let mut builder = Builder { path, states, values: None };
        builder.add(0, Kind::Other, Statement::default(), None);
        let mut notes = notes.iter().peekable();
        for position in 0..=events.len() {
            while let Some(note) = notes.next_if(|it| it.position <= Some(position as u32)) {
                // Before the first spawn, a read finds the same value under every schedule.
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

    /// Whether `earlier` comes before `later` under any schedule, or is the same point.
    pub fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.points[later].clock.knows(self.points[earlier].actor, earlier as u32)
    }

    /// Whether any of the `first` sections excludes any of the `second`.
    pub fn exclude(&self, first: &[usize], second: &[usize]) -> bool {
        let excludes = |a: usize, b: usize| self.sections[a].hold.excludes(self.sections[b].hold);
        first.iter().any(|&a| second.iter().any(|&b| excludes(a, b)))
    }

    pub fn accesses(&self) -> impl Iterator<Item = (usize, Access)> + Clone {
        self.points.iter().enumerate().filter_map(|(index, it)| Some((index, it.access()?)))
    }

    pub fn branches(&self) -> impl Iterator<Item = (usize, Branch)> {
        self.points.iter().enumerate().filter_map(|(index, it)| Some((index, it.branch()?)))
    }

    /// A hash of the control flow of each actor, whatever the schedule.
    pub fn signature(&self) -> u64 {
        // With a hash that is nearly linear, two negated branches could cancel out in the sum.
        let mut hashers = vec![DefaultHasher::new(); self.actors.len()];
        for point in self.points.iter().filter(|point| !matches!(point.kind, Kind::Other)) {
            let step = (self.actors[point.actor], point.at, point.branch().map(|it| it.held));
            step.hash(&mut hashers[point.actor]);
        }
        hashers.iter().map(Hasher::finish).fold(0, u64::wrapping_add)
    }
}

/// What is known of an actor while its points are added.
#[derive(Default)]
struct ActorState {
    last: Option<usize>,
    cause: Option<usize>,
    held: Vec<usize>,
    regions: Vec<usize>,
    visits: FxHashMap<Statement, u32>,
    /// The actor's latest request for a lock: how to stop there, and whether the request blocks.
    request: (Option<Until>, bool),
}

struct Builder {
    path: Path,
    states: Vec<ActorState>,
    /// The symbolic values of the next event.
    values: Option<Values>,
}

impl Builder {
    fn has_room(&self) -> bool {
        self.path.points.len().max(self.path.regions.len()) <= MAX_POINTS
    }

    fn add(&mut self, actor: usize, kind: Kind, at: Statement, stop: Option<Until>) -> usize {
        let (points, state) = (&mut self.path.points, &mut self.states[actor]);
        let index = points.len();
        let (previous, cause) = (state.last.replace(index), state.cause.take());
        let mut clock = VectorClock::default();
        previous.into_iter().chain(cause).for_each(|earlier| clock.join(&points[earlier].clock));
        clock.learn(actor, index as u32);
        let held = state.held.clone();
        points.push(Point { actor, kind, at, previous, cause, stop, held, clock });
        index
    }

    fn note(&mut self, actor: usize, event: SymbolicEvent) {
        let (now, regions) = (self.path.points.len(), &mut self.path.regions);
        match event {
            SymbolicEvent::Branch(branch) => {
                _ = self.add(actor, Kind::Branch(branch), branch.at, None)
            }
            SymbolicEvent::Access(values) => self.values = Some(values),
            SymbolicEvent::Enter => {
                self.states[actor].regions.push(regions.len());
                regions.push((actor, now..usize::MAX));
            }
            SymbolicEvent::Leave => {
                if let Some(region) = self.states[actor].regions.pop() {
                    regions[region].1.end = now;
                }
            }
        }
    }

    fn event(&mut self, Event { actor, op, effect, quiet, .. }: Event) {
        let (actor, at, other) = (actor.index(), op.statement, op.address as usize);
        let state = &mut self.states[actor];
        let stop = (!quiet).then(|| {
            let visits = state.visits.entry(at).or_default();
            *visits += 1;
            Until::Reaches { statement: at.key(), occurrence: *visits - 1 }
        });
        match op.kind {
            OpKind::Lock(_) => state.request = (stop, true),
            OpKind::TryLock(_) => state.request = (stop, false),
            OpKind::Acquired(mode) => self.acquire(actor, op, mode),
            OpKind::Unlock => self.release(actor, op, stop),
            OpKind::Spawn => {
                self.states[other].cause = Some(self.add(actor, Kind::Other, at, None));
                self.add(other, Kind::Other, at, None);
            }
            OpKind::Notify => {
                self.states[other].cause = Some(self.add(actor, Kind::Other, at, None));
            }
            OpKind::Join => {
                self.states[actor].cause = self.states[other].last;
                self.add(actor, Kind::Other, at, None);
            }
            _ if quiet => {}
            kind if kind.is_atomic() || kind.is_plain() => {
                let writes = !kind.only_reads() && effect != Effect::None;
                let values = self.values.take();
                let access = Access { address: op.address, writes, values, locks: false };
                self.add(actor, Kind::Access(access), at, stop);
            }
            _ => _ = self.add(actor, Kind::Other, at, stop),
        }
    }

    fn acquire(&mut self, actor: usize, Op { address, statement, .. }: Op, mode: LockMode) {
        let (stop, is_blocking) = std::mem::take(&mut self.states[actor].request);
        self.states[actor].held.push(self.path.sections.len());
        let writes = mode == LockMode::Exclusive;
        let access = Access { address, writes, values: None, locks: true };
        let start = self.add(actor, Kind::Access(access), statement, stop);
        let hold = self.hold(address, mode);
        self.path.sections.push(Section { address, hold, start, end: None, is_blocking });
    }

    fn release(&mut self, actor: usize, Op { address, statement, .. }: Op, stop: Option<Until>) {
        let end = Some(self.add(actor, Kind::Other, statement, stop));
        let sections = &mut self.path.sections;
        // Guards can be sent, so the section that ends may be another actor's.
        for holder in std::iter::once(actor).chain(0..self.states.len()) {
            let held = &mut self.states[holder].held;
            if let Some(place) = held.iter().rposition(|&it| sections[it].address == address) {
                sections[held.remove(place)].end = end;
                return;
            }
        }
        // The lock was taken before the trace began, perhaps by several readers.
        let hold = self.hold(address, LockMode::Shared);
        self.path.sections.push(Section { address, hold, start: 0, end, is_blocking: false });
    }

    /// A hold of the lock at `address`. A lock's number is the index of its first section.
    fn hold(&self, address: u64, mode: LockMode) -> Hold {
        let number = self.path.sections.iter().take_while(|it| it.address != address).count();
        Hold::new(number as u32, mode)
    }
}
