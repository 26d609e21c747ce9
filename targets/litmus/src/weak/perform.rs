// Running litmus programs on real atomics. The includer supplies `rt` and `language`.

use language::{LOCATIONS, Op, Outcome, Program};
use rt::sync::atomic::{AtomicU32, Ordering::Relaxed, fence};

/// Runs `program` once.
pub fn perform(program: &Program) -> Outcome {
    let memory = &LOCATIONS.map(|_| AtomicU32::new(0));
    let registers = rt::thread::scope(|scope| {
        let threads = program.threads.iter().map(|ops| scope.spawn(move || follow(ops, memory)));
        Vec::from_iter(threads).into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    Outcome { registers, memory: memory.each_ref().map(|location| location.load(Relaxed)) }
}

/// Gives the values that the operations have read.
fn follow(ops: &[Op], memory: &[AtomicU32]) -> Vec<u32> {
    let (mut ops, mut registers) = (ops.iter(), Vec::new());
    while let Some(&op) = ops.next() {
        match op {
            Op::Load { at, order } => registers.push(memory[at].load(order)),
            Op::Store { at, value, order } => memory[at].store(value, order),
            Op::Swap { at, value, order } => registers.push(memory[at].swap(value, order)),
            Op::Add { at, value, order } => registers.push(memory[at].fetch_add(value, order)),
            Op::Exchange { at, expected, value, order, failure } => {
                let result = memory[at].compare_exchange(expected, value, order, failure);
                registers.push(result.unwrap_or_else(|found| found));
            }
            Op::Fence(order) => fence(order),
            Op::If(value) if registers.last() == Some(&value) => {}
            Op::If(_) => _ = ops.next(),
        }
    }
    registers
}
