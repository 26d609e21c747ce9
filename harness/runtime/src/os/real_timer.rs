//! The descriptors of virtual timers.
//!
//! Each is a real `timerfd` that is never set to expire by itself, so that it polls, duplicates and
//! closes as one does. It is made ready when the virtual timer expires. The real interval is
//! unused, so it holds the virtual timer's id. That identifies the timer even after the program has
//! duplicated the descriptor.

use std::ffi::c_int;

use libc::itimerspec;

use super::clock::{self, SECOND};
use super::procfs;
use super::sys::{error, pointer};

/// What is added to an id to give the seconds of an interval, which must never pass.
const NEVER: i64 = 1 << 32;

/// The real `timerfd` of one timer.
#[derive(Clone, Copy)]
pub struct RealTimer {
    pub timer: c_int,
    /// The descriptor at which the timer was last found.
    pub descriptor: c_int,
}

/// The id of the timer of `descriptor`, or the error for one that has none.
pub fn timer_of(descriptor: c_int) -> Result<c_int, isize> {
    let mut setting = itimerspec { it_interval: clock::spec(0), it_value: clock::spec(0) };
    // SAFETY: the setting outlives the call.
    match unsafe { syscall!(SYS_timerfd_gettime, descriptor, &raw mut setting) } {
        0 => (setting.it_interval.tv_sec - NEVER).try_into().map_err(|_| error(libc::EINVAL)),
        failure => Err(failure),
    }
}

impl RealTimer {
    /// Whether the program still has a descriptor for this timer.
    pub fn is_open(&mut self) -> bool {
        let is_its = |descriptor: &c_int| timer_of(*descriptor) == Ok(self.timer);
        let search = || procfs::descriptors().into_iter().find(is_its);
        let found = Some(self.descriptor).filter(is_its).or_else(search);
        found.inspect(|&descriptor| self.descriptor = descriptor).is_some()
    }

    /// Makes the descriptor ready to be read. False if the program has closed it.
    pub fn make_ready(&mut self) -> bool {
        if !self.is_open() {
            return false;
        }
        self.set(1);
        // The kernel notices by an interrupt that the moment has passed.
        let mut ready = libc::pollfd { fd: self.descriptor, events: libc::POLLIN, revents: 0 };
        // SAFETY: the one entry outlives the call.
        while unsafe { syscall!(SYS_ppoll, &raw mut ready, 1, pointer(&mut clock::spec(SECOND))) }
            < 0
        {}
        true
    }

    /// Sets the real timer to expire `moment` nanoseconds after the machine started, or never if
    /// that is 0.
    pub fn set(self, moment: u64) {
        let it_interval = libc::timespec { tv_sec: NEVER + i64::from(self.timer), tv_nsec: 0 };
        let mut setting = itimerspec { it_interval, it_value: clock::spec(moment) };
        // SAFETY: the setting outlives the call.
        unsafe {
            syscall!(
                SYS_timerfd_settime,
                self.descriptor,
                libc::TFD_TIMER_ABSTIME,
                &raw mut setting
            )
        };
    }
}
