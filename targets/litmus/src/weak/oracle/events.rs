//! The sets of events that a program may give, and the values that they carry.
//!
//! Whether a conditional is taken and whether an exchange succeeds is guessed first. The guess is
//! checked once it is known which store each read reads from.

use std::sync::atomic::Ordering::{self, Relaxed};

use super::super::language::{LOCATIONS, Op, Program};

#[derive(Clone)]
pub struct Event {
    /// `None` for the initial stores.
    pub thread: Option<usize>,
    /// `None` for a fence.
    pub location: Option<usize>,
    pub order: Ordering,
    pub reads: bool,
    pub writes: Option<Written>,
    /// Each value that the path has compared with the one read, and whether it took them as equal.
    pub guesses: Vec<(u32, bool)>,
}

#[derive(Clone, Copy)]
pub enum Written {
    Value(u32),
    /// The value that the event has read, and this much more.
    Sum(u32),
}

/// The events of each path through `program`. The initial stores come first, by location, and then
/// each thread's events in program order.
pub fn paths(program: &Program) -> Vec<Vec<Event>> {
    let initial = |at| Event::new(None, Some(at), Relaxed, false, Some(Written::Value(0)));
    let mut paths = vec![(0..LOCATIONS.len()).map(initial).collect()];
    for (thread, ops) in program.threads.iter().enumerate() {
        paths = paths.into_iter().flat_map(|events| extend(events, thread, ops)).collect();
    }
    paths
}

/// `events`, followed by those of each path through `ops`.
fn extend(mut events: Vec<Event>, thread: usize, ops: &[Op]) -> Vec<Vec<Event>> {
    let Some((&op, rest)) = ops.split_first() else { return vec![events] };
    let access =
        |at, order, reads, writes| Event::new(Some(thread), Some(at), order, reads, writes);
    let event = match op {
        Op::Load { at, order } => access(at, order, true, None),
        Op::Store { at, value, order } => access(at, order, false, Some(Written::Value(value))),
        Op::Swap { at, value, order } => access(at, order, true, Some(Written::Value(value))),
        Op::Add { at, value, order } => access(at, order, true, Some(Written::Sum(value))),
        Op::Fence(order) => Event::new(Some(thread), None, order, false, None),
        Op::Exchange { at, expected, value, order, failure } => {
            let cases = [(order, Some(Written::Value(value))), (failure, None)];
            let paths = cases.map(|(order, writes)| {
                let guesses = vec![(expected, writes.is_some())];
                let event = Event { guesses, ..access(at, order, true, writes) };
                extend([&events[..], &[event]].concat(), thread, rest)
            });
            return paths.concat();
        }
        Op::If(value) => {
            let skipped = rest.get(1..).unwrap_or_default();
            let read = events.iter().rposition(|event| event.reads && event.thread == Some(thread));
            let Some(read) = read else { return extend(events, thread, skipped) };
            let paths = [(true, rest), (false, skipped)].map(|(is_equal, rest)| {
                let mut events = events.clone();
                events[read].guesses.push((value, is_equal));
                extend(events, thread, rest)
            });
            return paths.concat();
        }
    };
    events.push(event);
    extend(events, thread, rest)
}

impl Event {
    fn new(
        thread: Option<usize>,
        location: Option<usize>,
        order: Ordering,
        reads: bool,
        writes: Option<Written>,
    ) -> Self {
        Self { thread, location, order, reads, writes, guesses: Vec::new() }
    }
}
