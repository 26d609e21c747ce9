//! Atomicity violations: another thread's accesses between two that were meant to be one step.
//!
//! The patterns are the seven of Table I in Li, Yi and Huang, "VeriFix: Verifying Your Fix Towards
//! An Atomicity Violation", with the *local* accesses outside and the *remote* ones in brackets:
//!
//! | One variable | Two variables |
//! |---|---|
//! | `R[W]R`, `W[R]W`, `W[W]R`, `R[W]W` | `W[WW]W`, `W[RR]W`, `R[WW]R` |
//!
//! In all of them each local access conflicts with a remote one, and that is the rule of
//! [`Interleaving`]. The rule adds mixed patterns, and covers read-modify-writes and critical
//! sections, which count as writes. A lost wake-up is `R[WW]R`: check, set, notify, wait.

use smallvec::SmallVec;

const PATTERNS: [&str; 7] = ["R[W]R", "W[R]W", "W[W]R", "R[W]W", "W[WW]W", "W[RR]W", "R[WW]R"];

/// The paper's pattern for some accesses, if it has one. `writes` tells whether each of them
/// writes, in the order of the violation.
pub fn pattern(writes: impl Iterator<Item = bool> + Clone) -> Option<&'static str> {
    PATTERNS.into_iter().find(|pattern| {
        let accesses = pattern.bytes().filter(u8::is_ascii_alphabetic);
        accesses.map(|letter| letter == b'W').eq(writes.clone())
    })
}

/// Two accesses of one thread, and those of another that break their atomicity by coming between.
///
/// `E` names an access. Of two accesses by one thread, the earlier has the lesser name.
#[derive(Clone, Copy, Debug)]
pub struct Interleaving<E> {
    /// In their thread's order.
    pub local: [E; 2],
    /// The access that conflicts with each local one. It may be the same twice.
    pub remote: [E; 2],
}

impl<E: Copy + Ord> Interleaving<E> {
    /// The interleaving of these accesses, if it is a violation. `thread` tells whose an access is,
    /// and `conflict` whether two touch the same memory and one of them writes.
    pub fn new<T: Eq>(
        local: [E; 2],
        remote: [E; 2],
        thread: impl Fn(E) -> T,
        conflict: impl Fn(E, E) -> bool,
    ) -> Option<Self> {
        let intruder = thread(remote[0]);
        let is_violation = intruder == thread(remote[1])
            && intruder != thread(local[0])
            && conflict(local[0], remote[0])
            && conflict(local[1], remote[1]);
        is_violation.then_some(Self { local, remote })
    }

    /// The three or four accesses in the order of the violation.
    pub fn events(&self) -> SmallVec<[E; 4]> {
        let [a, b] = self.remote;
        let mut events = SmallVec::from([self.local[0], a.min(b), a.max(b), self.local[1]]);
        events.dedup();
        events
    }
}
