//! The vector clocks of all threads and locks.
//!
//! A time is one more than the index of an event. Clocks therefore need no ticking: a thread writes
//! its own entry when it shows its clock to others.

use racefuzz_core::vector_clock::VectorClock;

use crate::dense::Dense;
use crate::hold::Hold;
use crate::trace::Thread;

impl Dense<VectorClock> {
    /// Orders all that `from` has done up to `event` before what `to` does next.
    pub fn pass(&mut self, from: Thread, to: Thread, event: u32) {
        self.at(from).learn(from, event);
        let known = self.at(from).clone();
        self.at(to).join(&known);
    }
}

/// Clocks that travel from each release of a lock to the acquisitions that had to wait for it.
#[derive(Default)]
pub struct Carried {
    pub threads: Dense<VectorClock>,
    /// For each [`Hold`], what its releases have carried.
    pub locks: Dense<VectorClock>,
}

impl Carried {
    pub fn acquire(&mut self, thread: Thread, hold: Hold) {
        let own = self.threads.at(thread);
        hold.excluded().filter_map(|other| self.locks.get(other)).for_each(|known| own.join(known));
    }

    pub fn release(&mut self, thread: Thread, hold: Hold) {
        self.locks.at(hold).join(self.threads.at(thread));
    }
}
