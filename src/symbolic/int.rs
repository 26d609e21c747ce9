//! Integers that remember how they were computed.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::panic::Location;
use std::{fmt, ops};

use racefuzz_core::symbolic::{Operator, bits, number};

use super::word::Word;
use crate::rt::Caller;

/// The types that an [`Int`] can hold: the integers of up to 64 bits.
pub trait Integer: sealed::Bits + Copy + fmt::Debug + fmt::Display {}

pub(super) mod sealed {
    pub trait Bits {
        const WIDTH: u8;
        const SIGNED: bool;
        const LEAST: i128;
        const MOST: i128;

        fn to_number(self) -> i128;
        fn from_number(number: i128) -> Self;
    }
}

macro_rules! integers {
    ($($kind:ty),+) => {$(
        impl Integer for $kind {}

        impl sealed::Bits for $kind {
            const WIDTH: u8 = Self::BITS as u8;
            const SIGNED: bool = Self::MIN != 0;
            const LEAST: i128 = Self::MIN as i128;
            const MOST: i128 = Self::MAX as i128;

            fn to_number(self) -> i128 {
                self as i128
            }

            fn from_number(number: i128) -> Self {
                number as Self
            }
        }
    )+};
}

integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// An integer that may depend on [symbolic inputs](super::input).
///
/// It has the operators of `T`, with another `Int<T>` or a plain `T` on the right. As in
/// [`Wrapping`](std::num::Wrapping), arithmetic wraps and a shift's distance is taken modulo the
/// width. Division by zero panics. Each comparison is a branch, of which
/// [`verify`](crate::verify) takes both sides.
///
/// It is `Copy` and `Send`, and stays symbolic in any lock, channel or collection.
#[derive(Clone, Copy)]
pub struct Int<T> {
    pub(super) word: Word,
    kind: PhantomData<T>,
}

impl<T: Integer> Int<T> {
    /// An ordinary number.
    pub fn new(value: T) -> Self {
        Self::of(Word::plain(bits(value.to_number(), T::WIDTH)))
    }

    pub(super) fn of(word: Word) -> Self {
        Self { word, kind: PhantomData }
    }

    /// The value that it has in this run. Formatting it takes that too.
    ///
    /// What is done with the result cannot be followed, so `verify` tries each value that it can
    /// have. If there are more than the [unroll bound](crate::Config::unroll_bound), the verdict is
    /// inconclusive.
    #[track_caller]
    pub fn get(self) -> T {
        self.reveal(Some(Location::caller()))
    }

    fn reveal(self, at: Option<Caller>) -> T {
        T::from_number(number(self.word.reveal(T::WIDTH, at), T::WIDTH, T::SIGNED))
    }

    /// Converts it as `as` does.
    pub fn cast<U: Integer>(self) -> Int<U> {
        Int::of(self.word.resize((T::WIDTH, T::SIGNED), U::WIDTH))
    }

    fn combine(self, operator: Operator, other: Self) -> Self {
        Self::of(self.word.combine(operator, other.word, T::WIDTH))
    }

    #[track_caller]
    fn is_less(self, other: Self) -> bool {
        let less = Operator::Less { signed: T::SIGNED };
        self.word.compare(less, other.word, T::WIDTH, Location::caller())
    }

    #[track_caller]
    fn as_divisor(&self) -> Self {
        assert!(*self != T::from_number(0), "attempt to divide by zero");
        *self
    }

    fn as_distance(&self) -> Self {
        *self & T::from_number((T::WIDTH - 1).into())
    }

    fn as_is(&self) -> Self {
        *self
    }
}

impl<T: Integer> From<T> for Int<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Integer> Default for Int<T> {
    fn default() -> Self {
        Self::of(Word::plain(0))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident, $assign_name:ident $assign:ident: $operator:expr, $right:ident;)+) => {$(
        impl<T: Integer, Right: Into<Self>> ops::$name<Right> for Int<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, right: Right) -> Self {
                self.combine($operator, right.into().$right())
            }
        }

        impl<T: Integer, Right: Into<Self>> ops::$assign_name<Right> for Int<T> {
            #[track_caller]
            fn $assign(&mut self, right: Right) {
                *self = ops::$name::$method(*self, right);
            }
        }
    )+};
}

operators! {
    Add add, AddAssign add_assign: Operator::Add, as_is;
    Sub sub, SubAssign sub_assign: Operator::Subtract, as_is;
    Mul mul, MulAssign mul_assign: Operator::Multiply, as_is;
    Div div, DivAssign div_assign: Operator::Divide { signed: T::SIGNED }, as_divisor;
    Rem rem, RemAssign rem_assign: Operator::Remainder { signed: T::SIGNED }, as_divisor;
    BitAnd bitand, BitAndAssign bitand_assign: Operator::And, as_is;
    BitOr bitor, BitOrAssign bitor_assign: Operator::Or, as_is;
    BitXor bitxor, BitXorAssign bitxor_assign: Operator::Xor, as_is;
    Shl shl, ShlAssign shl_assign: Operator::ShiftLeft, as_distance;
    Shr shr, ShrAssign shr_assign: Operator::ShiftRight { signed: T::SIGNED }, as_distance;
}

impl<T: Integer> ops::Neg for Int<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::default() - self
    }
}

impl<T: Integer> ops::Not for Int<T> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ T::from_number(-1)
    }
}

impl<T: Integer> std::iter::Sum for Int<T> {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), ops::Add::add)
    }
}

impl<T: Integer, Right: Into<Self> + Copy> PartialEq<Right> for Int<T> {
    #[track_caller]
    fn eq(&self, right: &Right) -> bool {
        self.word.compare(Operator::Equal, (*right).into().word, T::WIDTH, Location::caller())
    }

    #[track_caller]
    #[expect(clippy::partialeq_ne_impl, reason = "the default would hide the caller")]
    fn ne(&self, right: &Right) -> bool {
        !self.eq(right)
    }
}

impl<T: Integer> Eq for Int<T> {}

/// Each operator asks no more than it must, since every answer splits the inputs.
impl<T: Integer, Right: Into<Self> + Copy> PartialOrd<Right> for Int<T> {
    #[track_caller]
    fn partial_cmp(&self, right: &Right) -> Option<Ordering> {
        Some(self.cmp(&(*right).into()))
    }

    #[track_caller]
    fn lt(&self, right: &Right) -> bool {
        self.is_less((*right).into())
    }

    #[track_caller]
    fn le(&self, right: &Right) -> bool {
        !self.gt(right)
    }

    #[track_caller]
    fn gt(&self, right: &Right) -> bool {
        (*right).into().is_less(*self)
    }

    #[track_caller]
    fn ge(&self, right: &Right) -> bool {
        !self.lt(right)
    }
}

impl<T: Integer> Ord for Int<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        if self.is_less(*other) {
            Ordering::Less
        } else if *self == *other {
            Ordering::Equal
        } else {
            Ordering::Greater
        }
    }

    #[track_caller]
    fn max(self, other: Self) -> Self {
        if other.is_less(self) { self } else { other }
    }

    #[track_caller]
    fn min(self, other: Self) -> Self {
        if other.is_less(self) { other } else { self }
    }
}

impl<T: Integer> fmt::Debug for Int<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.reveal(None), f)
    }
}

impl<T: Integer> fmt::Display for Int<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.reveal(None), f)
    }
}
