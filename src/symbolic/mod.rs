//! Integers whose every value [`verify`](crate::verify) covers, with the help of the Z3 solver.
//!
//! An [`input`] passes through arithmetic, [cells](Cell), locks and channels as an [`Int`], and the
//! solver finds the values that take each comparison the other way. It does the same for
//! [`Strategy::Exhaustive`](crate::Strategy). Under any other search an input is a random number, and
//! `cargo racefuzz` does not solve for it.
//!
//! ```no_run
//! use racefuzz::symbolic::{self, Cell};
//! use racefuzz::thread;
//!
//! // This fails if the amount is 1,000,000 and the threads overlap.
//! racefuzz::verify(|| {
//!     let amount = symbolic::input::<u64>("amount", ..);
//!     let balance = Cell::new(0);
//!     let deposit = || match amount * 3 + 1 == 3_000_001 {
//!         true => balance.store(balance.load() + amount),
//!         false => _ = balance.fetch_add(amount),
//!     };
//!     thread::scope(|scope| {
//!         scope.spawn(deposit);
//!         scope.spawn(deposit);
//!     });
//!     assert!(balance.load() == amount * 2);
//! });
//! ```

mod cell;
mod int;
mod word;

use std::ops::{Bound, RangeBounds, RangeInclusive};

use racefuzz_core::choice::Domain;
use racefuzz_core::plan::Pinned;
use racefuzz_core::symbolic::{Variable, bits, number};

pub use self::cell::Cell;
pub use self::int::{Int, Integer};
use self::word::Word;
use super::annotations::front_end;

/// Any integer in `range`, which may be `..`. A finding names its value, and replays with it.
///
/// Within a run, calls with the same `name` give the same value. They must agree on its type and
/// range, in all runs. Outside a run, this gives the value that is nearest to zero.
///
/// # Panics
///
/// If `range` is empty.
#[track_caller]
pub fn input<T: Integer>(name: &str, range: impl RangeBounds<T>) -> Int<T> {
    let end = |bound: Bound<&T>, step, limit| match bound {
        Bound::Included(end) => end.to_number(),
        Bound::Excluded(end) => end.to_number() + step,
        Bound::Unbounded => limit,
    };
    let range = end(range.start_bound(), 1, T::LEAST)..=end(range.end_bound(), -1, T::MOST);
    Int::of(draw(name, (T::WIDTH, T::SIGNED), range))
}

#[track_caller]
fn draw(name: &str, (width, signed): (u8, bool), range: RangeInclusive<i128>) -> Word {
    assert!(!range.is_empty(), "the input {name:?} has no value");
    let (least, count) = (*range.start(), range.end() - range.start() + 1);
    let variable = Variable { name: name.into(), key: Pinned::new(name, 0).name, width, range };
    // A value that is in the range already, as the solver's are, stays what it is.
    let value = match front_end::input(name, Domain::Bits(width)) {
        None | Some(0) => variable.plainest(),
        Some(bits) => least + (number(bits, width, signed) - least).rem_euclid(count),
    };
    front_end::show_input(name, &value.to_string());
    Word::input(variable, bits(value, width))
}
