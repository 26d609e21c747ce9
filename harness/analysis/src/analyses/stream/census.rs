//! A first pass over a trace, which lets the second skip most of it.

use std::ops::Range;

use racefuzz_core::engine::OpKind;

use crate::dense::Dense;
use crate::trace::{Event, Thread};

#[derive(Clone, Copy, Default)]
struct Use {
    /// The latest user's number plus one, or 0.
    user: u16,
    is_shared: bool,
    is_written: bool,
}

/// Which variables can matter to another thread, when each thread is active, and whether branches
/// were recorded.
#[derive(Default)]
pub struct Census {
    variables: Dense<Use>,
    /// For each thread, from its fork to the last event for which it needs its clock.
    lives: Dense<Range<u32>>,
    events: u32,
    pub has_branches: bool,
}

impl Census {
    pub fn feed(&mut self, batch: &[Event]) {
        for (id, event) in (self.events..).zip(batch) {
            if event.is_access() {
                let used = self.variables.at(event.object);
                used.is_shared |= (used.user != 0) & (used.user != event.thread + 1);
                used.user = event.thread + 1;
                used.is_written |= event.writes();
            } else if event.op == OpKind::Spawn {
                self.lives.at(event.object).start = id;
            }
            if event.op != OpKind::Join {
                self.lives.at(event.thread).end = id + 1;
            }
            self.has_branches |= event.op == OpKind::Branch;
        }
        self.events += batch.len() as u32;
    }

    /// The threads that still act after the first `events` events. A thread that has yet to be
    /// forked is left out, since it will know all that its parent does.
    pub fn active(&self, events: u32) -> impl Iterator<Item = Thread> {
        let lives = self.lives.iter().zip(0..);
        lives
            .filter(move |(life, _)| (life.start < events || life.start == 0) && events < life.end)
            .map(|(_, id)| id)
    }

    /// Whether several threads use `variable`, and one writes it.
    #[inline]
    pub fn is_contended(&self, variable: u32) -> bool {
        self.variables.get(variable).is_some_and(|used| used.is_shared & used.is_written)
    }
}
