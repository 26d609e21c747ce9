//! How long to wait, on whichever clock the thread lives by.

use std::time::{Duration, Instant};

use racefuzz_core::engine::Nanos;

use crate::rt;

/// The end of a wait. It is of use only on the thread that made it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Deadline {
    /// For a request that does not wait at all.
    Now,
    Never,
    Real(Instant),
    Virtual(Nanos),
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        match rt::current() {
            Some(run) => Self::Virtual(run.deadline_after(timeout)),
            None => Instant::now().checked_add(timeout).map_or(Self::Never, Self::Real),
        }
    }

    pub fn at(instant: crate::time::Instant) -> Self {
        match rt::current() {
            Some(run) => Self::Virtual(run.deadline_at(instant.into())),
            None => Self::after(instant.saturating_duration_since(crate::time::Instant::now())),
        }
    }

    /// The deadline as a run takes it, for a wait that does block.
    pub fn in_run(self) -> Option<Nanos> {
        if let Self::Virtual(time) = self { Some(time) } else { None }
    }
}
