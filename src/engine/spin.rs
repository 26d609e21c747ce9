//! Recognising a thread that spins.
//!
//! A thread spins if it keeps coming back to one operation on one object with no net effect on
//! shared memory. That is a hint for fairness and for the passing of time, never a verdict: a
//! bounded loop that counts in a register looks the same.

use super::Op;
use crate::symbols::Site;

/// Laps before a loop counts as a spin. Short loops are common, and must run in every order.
const LAPS: u32 = 3;

/// The longest lap that is recognised, in steps.
const LONGEST_LAP: u32 = 128;

/// What one thread has done to shared memory, and whether it goes round to no effect.
#[derive(Debug, Default)]
pub(super) struct Spin {
    /// A hash of the thread's changes to atomics and locks, in which a change and its reversal
    /// cancel out.
    effect: u64,
    /// Its plain writes, whose values are not known.
    pub plain_writes: u64,
    laps: Laps,
}

impl Spin {
    pub fn is_spinning(&self) -> bool {
        self.laps.are_many()
    }

    #[inline(always)]
    pub fn whole_effect(&self) -> u64 {
        self.effect.wrapping_add(self.plain_writes)
    }

    /// Notes that the thread added `delta` to the word at `address`.
    pub fn changed(&mut self, address: u64, delta: u64) {
        let weight = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16) | 1;
        self.effect = self.effect.wrapping_add(weight.wrapping_mul(delta));
    }

    /// Notes the thread's next step. True if it closes a lap of a spin.
    #[inline(always)]
    pub fn step(&mut self, op: &Op) -> bool {
        self.laps.step(op, self.whole_effect())
    }
}

/// Brent's cycle detection over one thread's steps.
#[derive(Debug, Default)]
struct Laps {
    /// The step that a lap must come back to, with the thread's effect as it was then.
    anchor: (Site, u64, u64),
    /// Steps since the anchor was last seen. Past `window`, the anchor moves.
    away: u32,
    window: u32,
    laps: u32,
}

impl Laps {
    /// Whether there have been more in a row than a short loop would make.
    fn are_many(&self) -> bool {
        self.laps >= LAPS
    }

    /// Notes the thread's next step, and its `effect` so far. True if that closes one of many laps.
    #[inline(always)]
    fn step(&mut self, op: &Op, effect: u64) -> bool {
        let mark = (op.statement.site, op.address, effect);
        if mark == self.anchor {
            self.away = 0;
            self.laps = self.laps.saturating_add(1);
            return self.are_many();
        }
        self.away += 1;
        if self.away > self.window {
            // The window starts small again now and then, so that a tight loop entered late in a
            // thread's life is still seen soon.
            let restart = self.laps > 0 || self.window >= LONGEST_LAP;
            self.window = if restart { 2 } else { (self.window * 2).max(2) };
            (self.anchor, self.away, self.laps) = (mark, 0, 0);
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

    fn spins(lap: impl Fn(&mut Spin)) -> bool {
        let mut spin = Spin::default();
        (0..10).for_each(|_| lap(&mut spin));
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
