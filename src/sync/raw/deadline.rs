//! How long to wait, on whichever clock the thread lives by.

use std::time::{Duration, Instant};

use racefuzz_core::engine::{Nanos, OpKind};
use racefuzz_core::symbols::LockMode;

use crate::rt;

/// The end of a wait. It is of use only on the thread that made it.
#[derive(Clone, Copy)]
pub(crate) enum Deadline {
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
            Some(run) => Self::Virtual(run.deadline_at(instant)),
            None => Self::after(instant.saturating_duration_since(crate::time::Instant::now())),
        }
    }

    pub fn in_run(self) -> Option<Nanos> {
        if let Self::Virtual(time) = self { Some(time) } else { None }
    }
}

/// How long a request for a lock waits.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    None,
    Until(Deadline),
}

impl Patience {
    pub const ENDLESS: Self = Self::Until(Deadline::Never);

    pub(super) fn request(self, mode: LockMode) -> OpKind {
        match self {
            Self::Until(Deadline::Never) => OpKind::Lock(mode),
            _ => OpKind::TryLock(mode),
        }
    }
}
