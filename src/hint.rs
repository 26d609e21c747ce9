//! [`std::hint`], with a spin loop that lets other threads of a run go first.

pub use std::hint::{
    assert_unchecked, black_box, cold_path, select_unpredictable, unreachable_unchecked,
};
use std::panic::Location;

use super::rt;

/// Says that the caller is busy waiting. In a run, another thread goes first if one can.
#[inline]
#[track_caller]
pub fn spin_loop() {
    match rt::current() {
        Some(run) => run.yield_now(Location::caller()),
        None => std::hint::spin_loop(),
    }
}
