//! How long a call may wait.

use libc::{clockid_t, timespec};
use racefuzz_core::engine::{Nanos, OpKind};
use racefuzz_core::symbols::LockMode;

use super::{BUSY, INVALID, TIMED_OUT};
use crate::hooks::object::Object;
use crate::step::block;
use crate::syscalls::time;

/// How long a call may wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timeout {
    /// The call does not wait at all.
    Zero,
    Until(Nanos),
    /// The given time is not valid. A mutex minds that only if it has to wait.
    Invalid,
    Never,
}

/// Whether glibc can time a wait by `clock`.
pub fn is_supported(clock: clockid_t) -> bool {
    matches!(clock, libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC)
}

impl Timeout {
    pub fn until(clock: clockid_t, time: &timespec) -> Self {
        let is_valid = is_supported(clock) && (0..1_000_000_000).contains(&time.tv_nsec);
        if is_valid { Self::Until(time::at(clock, time)) } else { Self::Invalid }
    }

    /// The deadline of a wait, or the error of a call that may not wait.
    pub fn deadline(self) -> Result<Option<Nanos>, usize> {
        match self {
            Self::Zero => Err(BUSY),
            Self::Invalid => Err(INVALID),
            Self::Until(deadline) => Ok(Some(deadline)),
            Self::Never => Ok(None),
        }
    }

    /// A request for a lock with this timeout.
    pub fn request(self, mode: LockMode) -> OpKind {
        if self == Self::Never { OpKind::Lock(mode) } else { OpKind::TryLock(mode) }
    }
}

impl Object {
    /// Waits, in a request of `kind`, for the lock's next release.
    pub fn await_release(self, kind: OpKind, timeout: Timeout) -> Result<(), usize> {
        let woken = block(self.place, self.op(kind), self.reason(), timeout.deadline()?);
        self.check_live(kind);
        if woken { Ok(()) } else { Err(TIMED_OUT) }
    }
}
