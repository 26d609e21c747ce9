//! On random programs, a search that claims to be complete has seen all that any input can do.
//!
//! The programs pass symbolic values through cells, a mutex and a channel, and let ordinary atomics
//! and a condition variable decide what happens to them. The reference tries each pair of inputs as
//! plain numbers, with no solver.

use std::collections::BTreeSet;
use std::sync::Arc;

use racefuzz::symbolic::{self, Cell, Int};
use racefuzz::sync::atomic::AtomicI8;
use racefuzz::sync::atomic::Ordering::SeqCst;
use racefuzz::sync::{Condvar, Mutex, mpsc};
use racefuzz::{Config, Strategy, Verdict, thread};
use racefuzz_core::engine::{Rng, Stream};

use super::config;

const PROGRAMS: u64 = 40;
const INPUTS: std::ops::Range<i8> = -3..4;

/// Each works on its thread's one register.
#[derive(Clone, Copy, Debug)]
enum Instruction {
    Add(i8),
    Multiply(i8),
    MixInput(usize),
    Load,
    Store,
    FetchAdd,
    Exchange(i8),
    SwapUnderLock,
    /// Adds to the cell in two steps.
    AddUnderLock,
    Send,
    TryReceive,
    /// Puts one bit of the register into an ordinary atomic.
    Leak,
    AddAtomic,
    /// Waits until another thread has been at the lock, or nothing else can happen.
    Await,
    /// These skip the next instruction unless they hold.
    IfLess(i8),
    IfEqualsInput(usize),
}

type Program = Vec<Vec<Instruction>>;

/// What each thread has seen of the values.
type Behaviour = Vec<Vec<i8>>;

fn generate(seed: u64) -> Program {
    use Instruction::*;
    let mut rng = Rng::new(seed, Stream::Program);
    let (threads, length) = if seed.is_multiple_of(4) { (3, 2) } else { (2, 4) };
    let mut instruction = || {
        let (number, input) = (rng.below(7) as i8 - 3, rng.below(2));
        let local = [
            Add(number),
            Multiply(number * 37),
            MixInput(input),
            IfLess(number),
            IfEqualsInput(input),
        ];
        let shared = [Load, Store, FetchAdd, Exchange(number), SwapUnderLock, SwapUnderLock];
        rng.pick(&[&local[..], &shared, &[Send, TryReceive, Leak, AddAtomic, Await]].concat())
    };
    (0..threads).map(|_| (0..length).map(|_| instruction()).chain([IfLess(1)]).collect()).collect()
}

/// A program that shares only the cell and the lock, and whose branches come after its writes.
fn generate_transparent(seed: u64) -> Program {
    use Instruction::*;
    let mut rng = Rng::new(seed, Stream::Program);
    let mut part = |decides: bool| {
        let (number, input) = (rng.below(7) as i8 - 3, rng.below(2));
        let change = rng.pick(&[Add(number), Multiply(3), MixInput(input)]);
        match decides {
            true => [Load, rng.pick(&[IfLess(number), IfEqualsInput(input)]), Add(0)],
            false => [change, rng.pick(&[Store, FetchAdd, AddUnderLock]), Add(0)],
        }
    };
    (0..2).map(|_| [false, false, true, true].map(&mut part).concat()).collect()
}

fn execute(program: &Program, inputs: [Int<i8>; 2]) -> Behaviour {
    let (cell, atomic) = (Cell::new(inputs[1]), AtomicI8::new(0));
    let (locked, changed) = (Mutex::new((Int::new(2), false)), Condvar::new());
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let work = |code: &[Instruction], mut register: Int<i8>| {
        let (mut seen, mut code) = (Vec::new(), code.iter());
        while let Some(&instruction) = code.next() {
            let mut goes_on = None;
            match instruction {
                Instruction::Add(number) => register += number,
                Instruction::Multiply(number) => register *= number,
                Instruction::MixInput(index) => register = (register >> 1) ^ inputs[index],
                Instruction::Load => register = cell.load(),
                Instruction::Store => cell.store(register),
                Instruction::FetchAdd => register = cell.fetch_add(register),
                Instruction::Exchange(old) => {
                    goes_on = Some(cell.compare_exchange(old, register).is_ok())
                }
                Instruction::SwapUnderLock => {
                    (register, _) =
                        std::mem::replace(&mut *locked.lock().unwrap(), (register, true));
                    changed.notify_all();
                }
                Instruction::AddUnderLock => {
                    let _guard = locked.lock().unwrap();
                    cell.store(cell.load() + register);
                }
                Instruction::Send => sender.send(register - 1).unwrap(),
                Instruction::TryReceive => {
                    register = receiver.lock().unwrap().try_recv().unwrap_or(register);
                }
                Instruction::Leak => atomic.store((register & 2).get(), SeqCst),
                Instruction::AddAtomic => {
                    seen.push(atomic.load(SeqCst));
                    register += seen[seen.len() - 1];
                }
                Instruction::Await => {
                    let (guard, long) = (locked.lock().unwrap(), std::time::Duration::from_secs(9));
                    register = changed.wait_timeout_while(guard, long, |it| !it.1).unwrap().0.0;
                }
                Instruction::IfLess(number) => goes_on = Some(register < number),
                Instruction::IfEqualsInput(index) => goes_on = Some(register == inputs[index]),
            }
            seen.extend(goes_on.map(i8::from));
            if goes_on == Some(false) {
                code.next();
            }
        }
        seen
    };
    thread::scope(|scope| {
        let start = |(index, code): (usize, _)| scope.spawn(move || work(code, inputs[index % 2]));
        let threads: Vec<_> = program.iter().map(Vec::as_slice).enumerate().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn symbolic_inputs() -> [Int<i8>; 2] {
    ["x", "y"].map(|name| symbolic::input(name, INPUTS))
}

fn finite_inputs() -> [Int<i8>; 2] {
    ["x", "y"].map(|name| Int::new(racefuzz::input(name, INPUTS)))
}

/// What `program` does in all runs of a search, which `verifies` or is only exhaustive.
fn behaviours(
    config: &Config,
    verifies: bool,
    program: &Program,
    inputs: fn() -> [Int<i8>; 2],
) -> BTreeSet<Behaviour> {
    let all = Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let (copy, seen) = (program.clone(), Arc::clone(&all));
    let body = move || {
        let behaviour = execute(&copy, inputs());
        seen.lock().unwrap().insert(behaviour);
    };
    let config = config.clone().strategy(Strategy::Exhaustive);
    let report = if verifies { config.try_verify(body) } else { config.run(body) };
    assert!(report.passed() && report.is_complete(), "{program:?}\n{report}");
    std::mem::take(&mut all.lock().unwrap())
}

fn programs() -> u64 {
    std::env::var("RACEFUZZ_TEST_PROGRAMS").map_or(PROGRAMS, |it| it.parse().unwrap())
}

#[test]
fn the_classes_of_inputs_show_exactly_what_all_inputs_do() {
    let Some(config) = config() else { return };
    let programs = programs();
    let mut total = 0;
    for seed in 0..programs {
        let (program, config) = (generate(seed), config.clone());
        let config = config.preemptions((seed % 3 == 1).then_some(1));
        let expected = behaviours(&config, false, &program, finite_inputs);
        assert_eq!(
            behaviours(&config, false, &program, symbolic_inputs),
            expected,
            "{seed}: {program:?}"
        );
        total += expected.len() as u64;

        // As a verdict, with the paper's questions: one behaviour is a bug, or else all others are.
        let bug = expected.iter().nth(seed as usize % expected.len()).cloned();
        let is_correct = seed % 6 == 0;
        let report = config.try_verify(move || {
            let behaviour = execute(&program, symbolic_inputs());
            assert!(if is_correct {
                expected.contains(&behaviour)
            } else {
                Some(behaviour) != bug
            });
        });
        let verdict = if is_correct { Verdict::Verified } else { Verdict::Insufficient };
        assert_eq!(report.verdict(), Some(verdict), "{seed}: {report}");
    }
    assert!(total > 5 * programs, "{total} behaviours are too few to tell anything");
}

/// Where the constraints see all that threads share, and no branch leads to a write, the paper's
/// prefixes must lead to every path. The exhaustive search gets no pre-emption to help them with.
#[test]
fn the_constraints_lead_to_every_path_through_cells_and_locks() {
    let Some(config) = config() else { return };
    let mut owed_to_them = 0;
    for seed in 0..programs() / 2 {
        let program = generate_transparent(seed);
        let expected = behaviours(&config, false, &program, finite_inputs);
        let config = config.clone().preemptions(0);
        let found = behaviours(&config, true, &program, symbolic_inputs);
        assert_eq!(found, expected, "{seed}: {program:?}");
        let mut otherwise = behaviours(&config, false, &program, finite_inputs);
        otherwise.extend(behaviours(&config.preemptions(None), false, &program, Default::default));
        owed_to_them += expected.difference(&otherwise).count();
    }
    assert!(owed_to_them >= 10, "only {owed_to_them} paths need both an input and a pre-emption");
}
