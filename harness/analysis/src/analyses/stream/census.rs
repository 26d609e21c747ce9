//! What a first look at a trace tells.

use std::ops::Range;

use super::Dense;
use crate::recording::{Event, Op, Thread};

#[derive(Clone, Copy, Default)]
struct Use {
    /// The latest user's number plus one, or 0.
    user: u16,
    is_shared: bool,
    is_written: bool,
}

/// Which variables can matter to another thread, when threads are active, and whether branches were recorded.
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
            if event.op.is_access() {
                let used = self.variables.at(event.object);
                used.is_shared |= (used.user != 0) & (used.user != event.thread + 1);
                used.user = event.thread + 1;
                used.is_written |= event.op.writes();
            } else if event.op == Op::Fork {
                self.lives.at(event.object).start = id;
            }
            if event.op != Op::Join {
                self.lives.at(event.thread).end = id + 1;
            }
            self.has_branches |= event.op == Op::Branch;
        }
        self.events += batch.len() as u32;
    }

    /// The threads that have yet to act after `events` events, but for those that have yet to be
    /// forked, which will know all that their parents do.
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
