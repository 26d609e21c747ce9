//! Recognising an actor that spins.
//!
//! An actor spins if it keeps coming back to one operation on one object with no net effect on
//! shared memory. That is a hint for fairness and for the passing of time, never a verdict: a
//! bounded loop that counts in a register looks the same.
//!
//! Two other parts build on what is kept here. The livelock detector takes spinning as its cue to
//! look for a proof, and DPOR bounds the iterations that come back to one [`Position`] with one
//! effect.

use std::ops::Range;

use super::op::{Op, Position};

/// Iterations before a loop counts as a spin. Short loops are common, and must run in every order.
const ITERATIONS: u32 = 3;

/// The longest iteration that is recognised, in steps.
const LONGEST_ITERATION: u32 = 128;

/// What one actor has done to shared memory, and whether it goes round to no effect.
#[derive(Debug, Default)]
pub(super) struct Spin {
    /// A hash of the actor's changes to atomics and locks, in which a change and its reversal
    /// cancel out.
    effect: u64,
    /// Its plain writes, whose values are not known.
    pub plain_writes: u64,
    cycle: Cycle,
}

impl Spin {
    pub fn is_spinning(&self) -> bool {
        self.cycle.is_long()
    }

    #[inline(always)]
    pub fn whole_effect(&self) -> u64 {
        self.effect.wrapping_add(self.plain_writes)
    }

    /// Notes that the actor added `delta` to the word at `address`.
    pub fn changed(&mut self, address: u64, delta: u64) {
        let weight = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16) | 1;
        self.effect = self.effect.wrapping_add(weight.wrapping_mul(delta));
    }

    /// Notes the actor's next step. True if it closes an iteration of a spin.
    #[inline(always)]
    pub fn step(&mut self, op: &Op) -> bool {
        self.cycle.step(op, self.whole_effect())
    }
}

/// The most work between the yields of a loop that counts as waiting.
const YIELD_LOOP: u64 = 32;

/// For how long the actors of a run have all done nothing but wait for each other, in work.
#[derive(Debug, Default)]
pub(crate) struct Idleness {
    /// The work since an actor that does not spin last ran.
    pub spinning: u64,
    /// The latest stretch of work in which yields have come close after each other.
    yields: Range<u64>,
}

impl Idleness {
    /// Notes a yield, after `work` in all.
    pub fn note_yield(&mut self, work: u64) {
        let is_close = work - self.yields.end < YIELD_LOOP;
        self.yields = if is_close { self.yields.start } else { work }..work;
    }

    /// The length of the latest wait. A loop that yields is waiting, whatever it counts meanwhile.
    pub fn longest(&self) -> u64 {
        self.spinning.max(self.yields.end - self.yields.start)
    }
}

/// Brent's cycle detection over one actor's steps.
#[derive(Debug, Default)]
struct Cycle {
    /// The step that an iteration must come back to, with the actor's effect as it was then.
    anchor: (Position, u64),
    /// Steps since the anchor was last seen. Past `window`, the anchor moves.
    away: u32,
    window: u32,
    iterations: u32,
}

impl Cycle {
    /// Whether there have been more in a row than a short loop would make.
    fn is_long(&self) -> bool {
        self.iterations >= ITERATIONS
    }

    /// Notes the actor's next step, and its `effect` so far. True if that closes one of many
    /// iterations.
    #[inline(always)]
    fn step(&mut self, op: &Op, effect: u64) -> bool {
        let mark = ((op.statement.site, op.address), effect);
        if mark == self.anchor {
            self.away = 0;
            self.iterations = self.iterations.saturating_add(1);
            return self.is_long();
        }
        self.away += 1;
        if self.away > self.window {
            // The window starts small again now and then, so that a tight loop entered late in an
            // actor's life is still seen soon.
            let restart = self.iterations > 0 || self.window >= LONGEST_ITERATION;
            self.window = if restart { 2 } else { (self.window * 2).max(2) };
            (self.anchor, self.away, self.iterations) = (mark, 0, 0);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::OpKind;
    use crate::symbols::Statement;

    fn at(address: u64) -> Op {
        Op { kind: OpKind::Unlock, statement: Statement::default(), address, size: 4 }
    }

    fn spins(iteration: impl Fn(&mut Spin)) -> bool {
        let mut spin = Spin::default();
        (0..10).for_each(|_| iteration(&mut spin));
        spin.is_spinning()
    }

    #[test]
    fn polling_under_a_lock_is_a_spin() {
        assert!(spins(|spin| {
            spin.step(&at(8));
            spin.changed(8, 1);
            spin.step(&at(16));
            spin.changed(8, 1u64.wrapping_neg());
        }));
    }

    #[test]
    fn counting_is_not() {
        assert!(!spins(|spin| {
            spin.step(&at(8));
            spin.changed(8, 1);
        }));
    }
}
