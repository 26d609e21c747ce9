//! A long trace with races planted in it.
//!
//! Each shared variable has a lock that guards it. A thread takes locks in ascending order, so there
//! is no deadlock, and the next thread is drawn afresh for every event.

use std::io::{self, Write};

use racefuzz_analysis::formats::Writer;
use racefuzz_analysis::trace::{Event, Location, LockMode, Names, OpKind, Space};

const THREADS: u32 = 8;
const LOCKS: u32 = 100;
const MAX_DEPTH: usize = 3;
const VARIABLES: u32 = 100_000;
const LOCATIONS: u32 = 1000;
pub const RACES: u32 = 100;

/// The variables begin with the shared ones and the planted ones. The rest are thread-local.
const SHARED: u32 = 20_000;
const LOCAL: u32 = (VARIABLES - SHARED - RACES) / THREADS;

/// Of all events, and of all accesses.
const SYNCHRONISATION_PERCENT: u64 = 10;
const SHARED_PERCENT: u64 = 30;
const WRITE_PERCENT: u32 = 30;

/// The most events between the two accesses of a planted race, if the trace is long enough.
const MAX_DISTANCE: u64 = 50_000;

/// A race whose first write has been made. Its thread rests until the second, so that nothing
/// comes to depend on it.
#[derive(Clone, Copy)]
struct Planting {
    thread: u32,
    due: u64,
}

#[derive(Default)]
struct Generator {
    state: u64,
    unguarded_percent: u32,
    batch: Vec<Event>,
    held: [Vec<u32>; THREADS as usize],
    events: u64,
    synchronisations: u64,
    shared_accesses: u64,
    planted: u32,
    planting: Option<Planting>,
}

/// Writes about `events` events. `unguarded_percent` of the shared accesses ignore their locks.
pub fn generate(events: u64, unguarded_percent: u32, output: impl Write) -> io::Result<()> {
    let mut names = Names::default();
    let counts = [
        (Space::Thread, 'T', THREADS),
        (Space::Variable, 'V', VARIABLES),
        (Space::Lock, 'L', LOCKS),
    ];
    for (space, letter, count) in counts {
        (0..count).for_each(|number| _ = names.intern(space, format!("{letter}{number}")));
    }
    let mut writer = Writer::new(output)?;
    let mut generator = Generator { unguarded_percent, ..Generator::default() };
    (1..THREADS).for_each(|thread| generator.emit(0, OpKind::Spawn, thread));
    while generator.events < events {
        generator.step(events / u64::from(RACES + 1));
        if generator.batch.len() >= 1 << 16 || generator.events >= events {
            writer.write(&generator.batch, &names)?;
            generator.batch.clear();
        }
    }
    writer.finish()
}

impl Generator {
    /// SplitMix64.
    fn below(&mut self, bound: u32) -> u32 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed >> 32) * u64::from(bound)) >> 32) as u32
    }

    fn emit(&mut self, thread: u32, op: OpKind, object: u32) {
        let location = Location::numbered(self.below(LOCATIONS));
        self.batch.push(Event { thread: thread as u16, op, object, location });
        self.events += 1;
        self.synchronisations += u64::from(!op.is_plain());
    }

    fn step(&mut self, spacing: u64) {
        let thread = self.below(THREADS);
        let is_resting = self.planting.is_some_and(|planting| planting.thread == thread);
        if is_resting || self.held[thread as usize].is_empty() && self.plant(thread, spacing) {
            return;
        }
        if self.synchronisations * 100 < self.events * SYNCHRONISATION_PERCENT {
            self.synchronise(thread);
        } else {
            self.access(thread);
        }
    }

    /// Every other race has a lock between its accesses, which hides it from happens-before.
    fn plant(&mut self, thread: u32, spacing: u64) -> bool {
        let is_hidden = self.planted % 2 == 1;
        let pass_through_lock = |this: &mut Self| {
            if is_hidden {
                this.emit(thread, OpKind::Acquired(LockMode::Exclusive), 0);
                this.emit(thread, OpKind::Unlock, 0);
            }
        };
        let is_next_due = self.planted < RACES && self.events >= spacing * u64::from(self.planted);
        match self.planting {
            _ if self.is_held(0) => return false,
            None if is_next_due => {
                self.emit(thread, OpKind::Write, SHARED + self.planted);
                pass_through_lock(self);
                let distance = self.below((spacing / 2).min(MAX_DISTANCE) as u32);
                self.planting = Some(Planting { thread, due: self.events + u64::from(distance) });
            }
            Some(planting) if self.events >= planting.due => {
                pass_through_lock(self);
                self.emit(thread, OpKind::Write, SHARED + self.planted);
                (self.planted, self.planting) = (self.planted + 1, None);
            }
            _ => return false,
        }
        true
    }

    fn is_held(&self, lock: u32) -> bool {
        self.held.iter().any(|held| held.contains(&lock))
    }

    fn synchronise(&mut self, thread: u32) {
        let held = &self.held[thread as usize];
        let (depth, top) = (held.len(), held.last().copied());
        let lowest = top.map_or(0, |top| top + 1);
        if depth == 0 || depth < MAX_DEPTH && lowest < LOCKS && self.below(3) == 0 {
            let lock = lowest + self.below(LOCKS - lowest);
            if !self.is_held(lock) {
                self.held[thread as usize].push(lock);
                self.emit(thread, OpKind::Acquired(LockMode::Exclusive), lock);
            }
        } else if let Some(lock) = self.held[thread as usize].pop() {
            self.emit(thread, OpKind::Unlock, lock);
        }
    }

    fn access(&mut self, thread: u32) {
        let op = if self.below(100) < WRITE_PERCENT { OpKind::Write } else { OpKind::Read };
        let depth = self.held[thread as usize].len() as u32;
        // Drawn by the shortfall, so that the share is right and the choice is not periodic.
        let due = (self.events - self.synchronisations) * SHARED_PERCENT / 100;
        let is_shared = depth > 0 && self.shared_accesses + u64::from(self.below(64)) < due;
        let variable = if !is_shared {
            SHARED + RACES + thread * LOCAL + self.below(LOCAL)
        } else if self.below(100) < self.unguarded_percent {
            self.below(SHARED)
        } else {
            let guard = self.below(depth) as usize;
            self.held[thread as usize][guard] + LOCKS * self.below(SHARED / LOCKS)
        };
        self.shared_accesses += u64::from(is_shared);
        self.emit(thread, op, variable);
    }
}
