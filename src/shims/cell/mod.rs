//! Plain memory that a run can see. Two accesses to one cell make a data race if one of them writes
//! and nothing orders them.

mod plain;
mod shared;
mod unsafe_cell;

use std::panic::Location;

pub use self::plain::Cell;
pub use self::shared::Shared;
pub use self::unsafe_cell::{ConstPtr, MutPtr, UnsafeCell};
use crate::engine::OpKind;
use crate::shims::rt::{self, Object};
use crate::trace::Event;

/// What a run knows a cell by.
#[derive(Default)]
struct Identity(Object);

impl Identity {
    const fn new() -> Self {
        Self(Object::new())
    }

    /// Comes before each access.
    #[inline]
    #[track_caller]
    fn announce(&self, kind: OpKind) {
        if let Some(run) = rt::current() {
            run.access(run.op(kind, &self.0, Location::caller()));
        }
    }
}

impl Drop for Identity {
    #[inline]
    fn drop(&mut self) {
        if let Some(run) = rt::current() {
            let op = run.op(OpKind::Dispose, &self.0, Location::caller());
            let event = Event::quiet(run.thread(), op);
            run.with_run(|run| run.record_incidental(event));
        }
    }
}
