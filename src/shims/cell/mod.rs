//! Plain memory that a run can see. Two accesses to one cell make a data race if one of them writes
//! and nothing orders them.

mod shared;
mod unsafe_cell;

use std::panic::Location;

pub use self::shared::Shared;
pub use self::unsafe_cell::{ConstPtr, MutPtr, UnsafeCell};
use crate::engine::OpKind;
use crate::shims::rt::{self, Object};

/// Comes before each access.
#[inline]
#[track_caller]
fn announce(kind: OpKind, cell: &Object) {
    if let Some(run) = rt::current() {
        run.access(run.op(kind, cell, Location::caller()));
    }
}
