//! Binary relations on the events of one execution, as bit matrices.

use std::array;
use std::ops::{BitAnd, BitOr, Sub};

/// The most events that an execution can have.
const EVENTS: usize = Row::BITS as usize;

type Row = u16;

/// Bit `b` of row `a` says whether `a` is related to `b`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Relation([Row; EVENTS]);

impl Relation {
    pub fn identity() -> Self {
        Self(array::from_fn(|event| 1 << event))
    }

    /// The pairs of the first `count` events for which `holds` is true.
    pub fn from_fn(count: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        assert!(count <= EVENTS, "the program is too large for the oracle");
        let pairs = (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
        pairs.filter(|&(a, b)| holds(a, b)).fold(Self::default(), |all, (a, b)| all.with(a, b))
    }

    pub fn with(mut self, a: usize, b: usize) -> Self {
        self.0[a] |= 1 << b;
        self
    }

    /// The events that `a` is related to.
    pub fn successors(&self, a: usize) -> impl Iterator<Item = usize> + use<> {
        let mut row = self.0[a];
        std::iter::from_fn(move || {
            let next = (row != 0).then(|| row.trailing_zeros() as usize)?;
            row &= row - 1;
            Some(next)
        })
    }

    /// `self ; next`.
    pub fn then(self, next: Self) -> Self {
        let mut composed = Self::default();
        for a in 0..EVENTS {
            for b in self.successors(a) {
                composed.0[a] |= next.0[b];
            }
        }
        composed
    }

    /// `self⁻¹`.
    pub fn inverse(self) -> Self {
        let mut inverse = Self::default();
        for a in 0..EVENTS {
            for b in self.successors(a) {
                inverse.0[b] |= 1 << a;
            }
        }
        inverse
    }

    /// `self?`, the reflexive closure.
    pub fn optional(self) -> Self {
        self | Self::identity()
    }

    /// `self⁺`, the transitive closure.
    pub fn plus(mut self) -> Self {
        loop {
            let longer = self | self.then(self);
            if longer == self {
                return self;
            }
            self = longer;
        }
    }

    pub fn is_irreflexive(self) -> bool {
        self & Self::identity() == Self::default()
    }

    pub fn is_acyclic(self) -> bool {
        self.plus().is_irreflexive()
    }

    fn combine(mut self, other: Self, rows: impl Fn(Row, Row) -> Row) -> Self {
        for a in 0..EVENTS {
            self.0[a] = rows(self.0[a], other.0[a]);
        }
        self
    }
}

impl BitOr for Relation {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.combine(other, |own, other| own | other)
    }
}

impl BitAnd for Relation {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, |own, other| own & other)
    }
}

impl Sub for Relation {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |own, other| own & !other)
    }
}
