//! Terms over machine integers. A value is a `u64` whose bits beyond its width are zero.

/// A term's place in its list. Operands always come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(pub u32);

impl TermId {
    /// Its place in tables of terms.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a value came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// In bits. A comparison has one.
    pub width: u8,
    /// What it is made of.
    pub form: Form,
}

/// The ways to make a [`Term`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// These bits.
    Constant(u64),
    /// The input whose name has this hash.
    Input(u32),
    /// A read of a shared cell, which found this. Under another schedule it might find another.
    Read(TermId),
    /// Two terms of one width, combined.
    Binary(Operator, TermId, TermId),
    /// A term cut or extended to another width.
    Resized {
        /// That term.
        from: TermId,
        /// Whether its top bit is what extends it.
        signed: bool,
    },
}

impl Form {
    /// The terms that it is made of.
    pub fn operands(self) -> impl Iterator<Item = TermId> {
        let operands = match self {
            Self::Constant(_) | Self::Input(_) => [None, None],
            Self::Read(from) | Self::Resized { from, .. } => [Some(from), None],
            Self::Binary(_, left, right) => [Some(left), Some(right)],
        };
        operands.into_iter().flatten()
    }
}

/// The operators of SMT-LIB's bit vectors, with the meaning that they have there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide { signed: bool },
    Remainder { signed: bool },
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight { signed: bool },
    Equal,
    Less { signed: bool },
}

impl Operator {
    /// The width of its result, given that of its operands.
    pub fn width(self, operands: u8) -> u8 {
        if matches!(self, Self::Equal | Self::Less { .. }) { 1 } else { operands }
    }

    /// Its result for operands of `width` bits.
    pub fn apply(self, left: u64, right: u64, width: u8) -> u64 {
        let both = |signed| (number(left, width, signed), number(right, width, signed));
        let distance = right.min(width.into());
        let result = match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide { signed } => match both(signed) {
                (..0, 0) => 1,
                (_, 0) => u64::MAX,
                (left, right) => (left / right) as u64,
            },
            Self::Remainder { signed } => match both(signed) {
                (_, 0) => left,
                (left, right) => (left % right) as u64,
            },
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::ShiftLeft => (u128::from(left) << distance) as u64,
            Self::ShiftRight { signed } => (both(signed).0 >> distance) as u64,
            Self::Equal => (left == right).into(),
            Self::Less { signed } => (both(signed).0 < both(signed).1).into(),
        };
        bits(result.into(), width)
    }
}

/// The number that `bits` of this width stand for.
pub fn number(bits: u64, width: u8, signed: bool) -> i128 {
    let spare = 128 - u32::from(width);
    if signed { i128::from(bits) << spare >> spare } else { bits.into() }
}

/// The lowest `width` bits of `number`.
pub fn bits(number: i128, width: u8) -> u64 {
    number as u64 & u64::MAX >> (64 - width)
}
