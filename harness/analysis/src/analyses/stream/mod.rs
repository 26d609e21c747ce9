//! What the one-pass analyses share. Each of them is an [`Order`], and two conflicting accesses
//! race if it leaves them unordered.
//!
//! As in Genç, Roemer, Xu and Bond, "Dependence-Aware, Unbounded Sound Predictive Race Detection"
//! (OOPSLA 2019), an atomic access is an access alone inside a lock private to its variable, and an
//! access that repeats one with no synchronisation between is kept from the order. Unlike there, it
//! is still checked for races, and a race adds no order. Read/write locks are our addition: every
//! rule about two critical sections of a lock applies unless both are a reader's.

mod census;
mod clock;
mod history;
mod locksets;
mod marks;
mod races;
mod sections;

pub use self::census::Census;
pub use self::clock::{Carried, Clock, Dense, Sweeper};
use self::history::{Entry, History};
use self::locksets::Locksets;
pub use self::marks::Marks;
pub use self::races::{Races, Side};
pub use self::sections::{Section, Sections};
use crate::recording::{Event, Op, Thread};

/// How many events are looked ahead at.
const CHUNK: usize = 256;

/// How many events lie between two sweeps, once the trace is long and unless threads are many.
const SWEEP: u32 = 2048;

/// A lock, and whether it is held as a reader. These are dense numbers too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hold(u32);

impl Hold {
    pub fn new(lock: u32, shared: bool) -> Self {
        Self(lock << 1 | u32::from(shared))
    }

    pub fn of(acquire: &Event) -> Self {
        Self::new(acquire.object, acquire.op.is_shared())
    }

    fn lock(self) -> u32 {
        self.0 >> 1
    }

    pub fn is_shared(self) -> bool {
        self.0 & 1 == 1
    }

    /// The holds that no other thread can have beside this one.
    pub fn excluded(self) -> impl Iterator<Item = Self> {
        (self.0 & !1..(self.0 & !1) + 2 - (self.0 & 1)).map(Self)
    }

    pub fn excludes(self, other: Self) -> bool {
        self.lock() == other.lock() && !(self.is_shared() && other.is_shared())
    }
}

impl From<Hold> for u32 {
    fn from(hold: Hold) -> Self {
        hold.0
    }
}

/// A critical section that has begun.
#[derive(Clone, Copy, Debug)]
pub struct Open {
    pub hold: Hold,
    pub acquire: u32,
}

/// A read or a write.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub event: u32,
    pub thread: Thread,
    pub variable: u32,
    pub writes: bool,
}

/// What an order makes of two unordered accesses under a common lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommonLock {
    /// There are none: it orders them.
    Impossible,
    /// They are no race. Where a limit forces a choice, a race may be missed.
    ExcusesSoundly,
    /// They are no race. Where a limit forces a choice, one may be reported.
    ExcusesCompletely,
}

/// A partial order of events, computed as they come.
pub trait Order {
    const COMMON_LOCK: CommonLock = CommonLock::Impossible;

    /// Whether [`Order::before`] is to be spared the redundant accesses.
    const FILTERS: bool = false;

    /// The other threads' events that come before the present one of `thread`.
    fn clock(&mut self, thread: Thread) -> &Clock;

    /// A fork, join or notification at `event`.
    fn pass(&mut self, from: Thread, to: Thread, event: u32);

    fn acquire(&mut self, _thread: Thread, _section: Open) {}

    fn release(&mut self, _thread: Thread, _section: Open, _event: u32) {}

    /// Adds the edges that lead to `access`.
    fn before(&mut self, _access: Access, _held: &[Open]) {}

    /// Adds those that lead to later events because of it.
    fn after(&mut self, _access: Access) {}

    fn branch(&mut self, _thread: Thread) {}

    /// May drop what `all` threads with a future know.
    fn forget(&mut self, _all: &Clock) {}

    /// Reads something of what it keeps for `variable`; see [`Detector::select`].
    fn warm(&self, _variable: u32) -> u32 {
        0
    }
}

#[derive(Default)]
struct ThreadState {
    held: Vec<Open>,
    lockset: u32,
    /// The first event after its latest synchronisation.
    calm_since: u32,
}

/// Finds the races of one order.
pub struct Detector<'a, O> {
    order: O,
    /// With one, variables that cannot race are skipped.
    census: Option<&'a Census>,
    threads: Dense<ThreadState>,
    /// The trace's locks and those of atomic variables, numbered together.
    locks: [Dense<Option<u32>>; 2],
    lock_count: u32,
    locksets: Locksets,
    history: History,
    races: Races,
    next: u32,
    /// When to ask again what all threads know.
    next_sweep: u32,
}

impl<'a, O: Order> Detector<'a, O> {
    pub fn new(order: O, census: Option<&'a Census>, races: Races) -> Self {
        Self {
            order,
            census,
            threads: Dense::default(),
            locks: Default::default(),
            lock_count: 0,
            locksets: Locksets::default(),
            history: History::default(),
            races,
            next: 0,
            next_sweep: 0,
        }
    }

    pub fn feed(&mut self, mut batch: &[Event]) {
        let mut places = [0; CHUNK];
        while !batch.is_empty() {
            if self.next >= self.next_sweep {
                self.sweep();
            }
            let length = CHUNK.min((self.next_sweep - self.next) as usize).min(batch.len());
            let (chunk, rest) = batch.split_at(length);
            let count = self.select(chunk, &mut places);
            for &place in &places[..count] {
                let (id, event) = (self.next + u32::from(place), &chunk[usize::from(place)]);
                if matches!(event.op, Op::Read | Op::Write) {
                    self.access(id, event, event.op == Op::Write, false);
                } else {
                    self.synchronise(id, event);
                }
            }
            self.next += length as u32;
            batch = rest;
        }
    }

    /// Puts the events that matter into `places`, and returns how many they are.
    ///
    /// It also touches their variables. Nothing here waits for those reads, so their cache misses
    /// overlap; met one by one, they would take most of the time.
    fn select(&self, chunk: &[Event], places: &mut [u8; CHUNK]) -> usize {
        let mut count = 0;
        for (place, event) in chunk.iter().enumerate() {
            let is_contended = self.census.is_none_or(|census| census.is_contended(event.object));
            places[count] = place as u8;
            count += usize::from(is_contended | !matches!(event.op, Op::Read | Op::Write));
        }
        let objects = places[..count].iter().map(|&place| chunk[usize::from(place)].object);
        let warm = |sum, object| sum ^ self.history.warm(object) ^ self.order.warm(object);
        std::hint::black_box(objects.fold(0, warm));
        count
    }

    /// What every thread knows can race with nothing and order nothing. Dropping it keeps the
    /// tables small, and so in the caches, for as long as all threads hear from each other.
    fn sweep(&mut self) {
        let threads = self.threads.iter().count() as u32;
        self.next_sweep =
            self.next.saturating_add((self.next / 4).clamp(1, SWEEP) + threads * threads);
        let mut active = self.census.into_iter().flat_map(|census| census.active(self.next));
        let Some(first) = active.next() else { return };
        let mut all = self.order.clock(first).clone();
        active.for_each(|thread| all.meet(self.order.clock(thread)));
        self.order.forget(&all);
        self.history.known_to_all = all;
    }

    pub fn finish(mut self) -> Races {
        self.races.has_every_pair &= self.history.has_archive();
        self.races
    }

    fn synchronise(&mut self, id: u32, event: &Event) {
        let (thread, other) = (event.thread, event.object as Thread);
        match event.op {
            Op::Branch => return self.order.branch(thread),
            Op::Fork | Op::Notify => self.order.pass(thread, other, id),
            Op::Join => self.order.pass(other, thread, id),
            Op::Release => {
                let lock = self.lock(event);
                self.release(id, thread, lock);
            }
            op if op.acquires() => {
                let hold = Hold::new(self.lock(event), op.is_shared());
                self.acquire(id, thread, hold);
            }
            op if op.is_atomic() => {
                let lock = self.lock(event);
                self.acquire(id, thread, Hold::new(lock, false));
                self.threads.at(thread).calm_since = id;
                self.access(id, event, op.writes(), op == Op::Update);
                self.release(id, thread, lock);
            }
            _ => {}
        }
        self.threads.at(thread).calm_since = id + 1;
    }

    fn lock(&mut self, event: &Event) -> u32 {
        *self.locks[usize::from(event.op.is_atomic())].at(event.object).get_or_insert_with(|| {
            self.lock_count += 1;
            self.lock_count - 1
        })
    }

    fn acquire(&mut self, id: u32, thread: Thread, hold: Hold) {
        let (own, section) = (self.threads.at(thread), Open { hold, acquire: id });
        own.held.push(section);
        if O::COMMON_LOCK != CommonLock::Impossible {
            own.lockset = self.locksets.with(own.lockset, hold);
        }
        self.order.acquire(thread, section);
    }

    fn release(&mut self, id: u32, thread: Thread, lock: u32) {
        let own = self.threads.at(thread);
        let index = own.held.iter().rposition(|open| open.hold.lock() == lock);
        self.races.is_nested &= index == Some(own.held.len() - 1);
        let section = own.held.remove(index.expect("the trace is well formed"));
        if O::COMMON_LOCK != CommonLock::Impossible {
            own.lockset = self.locksets.without(own.lockset, section.hold);
        }
        self.order.release(thread, section, id);
    }

    /// An update is a read and a write to the order, with no room for a branch between them.
    #[inline(always)]
    fn access(&mut self, id: u32, event: &Event, writes: bool, is_update: bool) {
        let Event { thread, object: variable, location, .. } = *event;
        let access = Access { event: id, thread, variable, writes };
        let own = self.threads.at(thread);
        if is_update {
            self.order.before(Access { writes: false, ..access }, &own.held);
        }
        if !(O::FILTERS && self.history.repeats(access, own.calm_since)) {
            self.order.before(access, &own.held);
        }
        let entry =
            Entry { side: Side { event: id, thread, writes, location }, lockset: own.lockset };
        let clock = self.order.clock(thread);
        self.history.add::<O>(variable, entry, clock, &mut self.locksets, &mut self.races);
        if is_update {
            self.order.after(Access { writes: false, ..access });
        }
        self.order.after(access);
    }
}
