//! Random litmus programs.
//!
//! Few programs that are drawn freely have an outcome that sequential consistency forbids, since
//! that takes a cycle through several threads and locations. Most are therefore drawn as a cycle,
//! or as a variation of a named test.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::expected::named_tests;
use super::language::{LOCATIONS, Op, Program};

/// These keep the executions few enough to enumerate.
const MAX_ACCESSES: usize = 8;
const MAX_FENCES: usize = 4;

/// An access, of which only the location and the direction are settled.
#[derive(Clone, Copy)]
struct Access {
    at: usize,
    is_store: bool,
}

pub fn program(seed: u64) -> Program {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (repeats_values, sc_in_8) = (rng.next_u32() % 4 == 0, [0, 2, 5, 7][seed as usize / 4 % 4]);
    let mut generator = Generator { rng, repeats_values, sc_in_8, last_value: 0, fences: 0 };
    let mut threads = match seed % 4 {
        0 => generator.free(),
        1 => generator.cycle(),
        _ => generator.named(),
    };
    for _ in 0..generator.below(3) {
        if threads.iter().flatten().count() < MAX_ACCESSES {
            generator.insert(&mut threads);
        }
    }
    Program { threads: threads.iter().map(|accesses| generator.thread(accesses)).collect() }
}

struct Generator {
    rng: ChaCha8Rng,
    /// Whether values are drawn from a few, so that some stores leave a location as it was.
    repeats_values: bool,
    /// How many of eight orderings are `SeqCst`. A cycle of `psc` needs most to be.
    sc_in_8: usize,
    last_value: u32,
    fences: usize,
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.next_u32() as usize % bound
    }

    fn access(&mut self, at: usize) -> Access {
        Access { at, is_store: self.below(2) == 0 }
    }

    fn free(&mut self) -> Vec<Vec<Access>> {
        let (threads, locations) = (2 + self.below(3), 1 + self.below(LOCATIONS.len()));
        let mut all = vec![Vec::new(); threads];
        for index in 0..5 + self.below(2) {
            let at = self.below(locations);
            all[index % threads].push(self.access(at));
        }
        all
    }

    /// Each thread goes on from the location at which the one before it has ended.
    fn cycle(&mut self) -> Vec<Vec<Access>> {
        let threads = 2 + self.below(2);
        let mut all = vec![Vec::new(); threads];
        for at in 0..threads {
            let first = self.access(at);
            let is_store = !first.is_store || self.below(2) == 0;
            all[at].insert(0, first);
            all[(at + threads - 1) % threads].push(Access { at, is_store });
        }
        all
    }

    fn named(&mut self) -> Vec<Vec<Access>> {
        let mut tests = named_tests();
        let (_, _, test) = tests.swap_remove(self.below(tests.len()));
        let access = |op: &Op| match *op {
            Op::Load { at, .. } | Op::Exchange { at, .. } => Some(Access { at, is_store: false }),
            Op::Store { at, .. } | Op::Swap { at, .. } | Op::Add { at, .. } => {
                Some(Access { at, is_store: true })
            }
            Op::Fence(_) | Op::If(_) => None,
        };
        let threads = test.program.threads.iter();
        let mut all: Vec<Vec<_>> =
            threads.map(|ops| ops.iter().filter_map(access).collect()).collect();
        // The search begins with the threads in the order in which they were spawned.
        let first = self.below(all.len());
        all.rotate_left(first);
        all
    }

    /// Adds an access to a location that is in use.
    fn insert(&mut self, threads: &mut [Vec<Access>]) {
        let accesses = threads.concat();
        let at = accesses[self.below(accesses.len())].at;
        let thread = &mut threads[self.below(threads.len())];
        thread.insert(self.below(thread.len() + 1), self.access(at));
    }

    fn thread(&mut self, accesses: &[Access]) -> Vec<Op> {
        let (mut ops, mut has_read) = (Vec::new(), false);
        for (index, &access) in accesses.iter().enumerate() {
            let one_in = if index == 0 { 12 } else { 4 };
            if self.fences < MAX_FENCES && self.below(one_in) == 0 {
                self.fences += 1;
                ops.push(Op::Fence(self.order(&[Acquire, Release, AcqRel, SeqCst])));
            }
            if has_read && self.below(8) == 0 {
                ops.push(Op::If(self.below(3) as u32));
            }
            let op = self.op(access);
            has_read |= !matches!(op, Op::Store { .. });
            ops.push(op);
        }
        ops
    }

    fn op(&mut self, Access { at, is_store }: Access) -> Op {
        let order = self.order(&[Relaxed, Acquire, Release, AcqRel]);
        match self.below(12) {
            0 => Op::Swap { at, value: self.value(), order },
            1 => Op::Add { at, value: if is_store { 10 } else { 0 }, order },
            2 => {
                let (expected, failure) = (self.below(3) as u32, self.order(&[Relaxed, Acquire]));
                Op::Exchange { at, expected, value: self.value(), order, failure }
            }
            _ if is_store => {
                Op::Store { at, value: self.value(), order: self.order(&[Relaxed, Release]) }
            }
            _ => Op::Load { at, order: self.order(&[Relaxed, Acquire]) },
        }
    }

    fn order(&mut self, others: &[Ordering]) -> Ordering {
        if self.below(8) < self.sc_in_8 { SeqCst } else { others[self.below(others.len())] }
    }

    fn value(&mut self) -> u32 {
        self.last_value += 1;
        if self.repeats_values { self.below(3) as u32 } else { self.last_value }
    }
}
