//! Litmus programs, and their notation.
//!
//! `|` separates threads, and `;` their operations. An ordering that is left out is `rlx`, and all
//! locations begin as 0.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `R x acq`, `W x 1 rel`, `F sc` | A load, a store and a fence |
//! | `XCHG x 1 ar`, `ADD x 1` | `swap` and `fetch_add`; `ar` is `AcqRel` |
//! | `CAS x 0 1 sc acq` | A strong `compare_exchange` |
//! | `IF 1` | Skips the next operation unless the last value that the thread has read is 1 |
//!
//! A litmus test also names an outcome: `-> 1` after each read gives its value, and `=> x=1 y=2` at
//! the end gives final values.

use std::fmt;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

pub const LOCATIONS: [&str; 3] = ["x", "y", "z"];

const ORDERINGS: [(&str, Ordering); 5] =
    [("rlx", Relaxed), ("acq", Acquire), ("rel", Release), ("ar", AcqRel), ("sc", SeqCst)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Load { at: usize, order: Ordering },
    Store { at: usize, value: u32, order: Ordering },
    Swap { at: usize, value: u32, order: Ordering },
    Add { at: usize, value: u32, order: Ordering },
    Exchange { at: usize, expected: u32, value: u32, order: Ordering, failure: Ordering },
    Fence(Ordering),
    If(u32),
}

#[derive(Clone, Debug)]
pub struct Program {
    pub threads: Vec<Vec<Op>>,
}

/// What one execution of a program comes to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// The values that each thread has read, in program order.
    pub registers: Vec<Vec<u32>>,
    /// The final value of each location.
    pub memory: [u32; LOCATIONS.len()],
}

/// A program, and the outcome that is in question.
pub struct Litmus {
    pub program: Program,
    registers: Vec<Vec<u32>>,
    memory: Vec<(usize, u32)>,
}

impl Litmus {
    /// Panics if `text` is not in the notation.
    pub fn parse(text: &str) -> Self {
        let (threads, memory) = text.split_once("=>").unwrap_or((text, ""));
        let read = |op: &str| op.split_once("->").map(|(_, value)| number(value));
        let op = |op: &str| Op::parse(op.split_once("->").map_or(op, |(op, _)| op));
        let threads = threads.split('|').map(|thread| thread.split(';'));
        let memory = memory.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        Self {
            registers: threads.clone().map(|ops| ops.filter_map(read).collect()).collect(),
            program: Program { threads: threads.map(|ops| ops.map(op).collect()).collect() },
            memory: memory.map(|(name, value)| (location(name), number(value))).collect(),
        }
    }

    /// Whether `outcome` is the one in question.
    pub fn asks_for(&self, outcome: &Outcome) -> bool {
        outcome.registers == self.registers
            && self.memory.iter().all(|&(at, value)| outcome.memory[at] == value)
    }
}

fn number(word: &str) -> u32 {
    word.trim().parse().unwrap()
}

fn location(word: &str) -> usize {
    LOCATIONS.iter().position(|name| *name == word).unwrap()
}

impl Op {
    fn parse(text: &str) -> Self {
        let words: Vec<_> = text.split_whitespace().collect();
        let (at, value) = (|| location(words[1]), |index: usize| number(words[index]));
        let order = |index: usize| {
            let word = words.get(index).unwrap_or(&"rlx");
            ORDERINGS.iter().find(|(name, _)| name == word).unwrap().1
        };
        match words[0] {
            "R" => Self::Load { at: at(), order: order(2) },
            "W" => Self::Store { at: at(), value: value(2), order: order(3) },
            "XCHG" => Self::Swap { at: at(), value: value(2), order: order(3) },
            "ADD" => Self::Add { at: at(), value: value(2), order: order(3) },
            "CAS" => Self::Exchange {
                at: at(),
                expected: value(2),
                value: value(3),
                order: order(4),
                failure: order(5),
            },
            "F" => Self::Fence(order(1)),
            "IF" => Self::If(value(1)),
            _ => panic!("`{text}` is no operation"),
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |order| ORDERINGS.iter().find(|(_, it)| *it == order).unwrap().0;
        let mut write = |word, at: usize, value, order| {
            write!(f, "{word} {} {value} {}", LOCATIONS[at], name(order))
        };
        match *self {
            Self::Load { at, order } => write!(f, "R {} {}", LOCATIONS[at], name(order)),
            Self::Store { at, value, order } => write("W", at, value, order),
            Self::Swap { at, value, order } => write("XCHG", at, value, order),
            Self::Add { at, value, order } => write("ADD", at, value, order),
            Self::Exchange { at, expected, value, order, failure } => {
                let (order, failure) = (name(order), name(failure));
                write!(f, "CAS {} {expected} {value} {order} {failure}", LOCATIONS[at])
            }
            Self::Fence(order) => write!(f, "F {}", name(order)),
            Self::If(value) => write!(f, "IF {value}"),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thread = |ops: &Vec<Op>| Vec::from_iter(ops.iter().map(Op::to_string)).join("; ");
        f.write_str(&Vec::from_iter(self.threads.iter().map(thread)).join(" | "))
    }
}
