//! The descriptors of [`timers`].
//!
//! Each is a real `timerfd` that is never set to expire by itself, so that it polls, duplicates and
//! closes as one does. It is made ready when the virtual timer expires. Its interval is free to hold
//! that timer's id, which tells whose a descriptor is under whatever number the program has it.

use std::ffi::c_int;

use libc::itimerspec;

use super::call::pointer;
use super::folders::File;
use super::timers::{self, Expiry};
use super::{Call, time};
use crate::state::with;
use crate::sys::{self, error};

/// What is added to an id to give the seconds of an interval, which must never pass.
const NEVER: i64 = 1 << 32;

/// The real `timerfd` of one timer.
#[derive(Clone, Copy)]
pub struct Carrier {
    timer: c_int,
    /// The descriptor that it was last seen to have.
    descriptor: c_int,
}

/// The id of the timer of `descriptor`, or the error for one that has none.
fn timer_of(descriptor: c_int) -> Result<c_int, isize> {
    let mut setting = itimerspec { it_interval: time::spec(0), it_value: time::spec(0) };
    // SAFETY: the setting outlives the call.
    match unsafe {
        sys::syscall(libc::SYS_timerfd_gettime, [descriptor as usize, pointer(&mut setting)])
    } {
        0 => (setting.it_interval.tv_sec - NEVER).try_into().map_err(|_| error(libc::EINVAL)),
        failure => Err(failure),
    }
}

impl Carrier {
    /// Whether the program still has a descriptor for it.
    pub fn is_open(&mut self) -> bool {
        let is_its = |descriptor: &c_int| timer_of(*descriptor) == Ok(self.timer);
        let search = || File::descriptors().into_iter().find(is_its);
        let found = Some(self.descriptor).filter(is_its).or_else(search);
        found.inspect(|&descriptor| self.descriptor = descriptor).is_some()
    }

    /// Makes it ready to be read. False if it has been closed.
    pub fn make_ready(&mut self) -> bool {
        if !self.is_open() {
            return false;
        }
        self.set(1);
        // The kernel notices by an interrupt that the moment has passed.
        let mut ready = libc::pollfd { fd: self.descriptor, events: libc::POLLIN, revents: 0 };
        // SAFETY: the one entry outlives the call.
        while unsafe { sys::syscall(libc::SYS_poll, [pointer(&mut ready), 1, 1000]) } < 0 {}
        true
    }

    /// Sets it to expire `moment` nanoseconds after the machine started, or never if that is 0.
    fn set(self, moment: u64) {
        let it_interval = libc::timespec { tv_sec: NEVER + i64::from(self.timer), tv_nsec: 0 };
        let mut setting = itimerspec { it_interval, it_value: time::spec(moment) };
        let args =
            [self.descriptor as usize, libc::TFD_TIMER_ABSTIME as usize, pointer(&mut setting)];
        // SAFETY: the setting outlives the call.
        unsafe { sys::syscall(libc::SYS_timerfd_settime, args) };
    }
}

/// Serves `timerfd_create`.
pub fn create(call: &Call) -> isize {
    let result = call.perform();
    if let descriptor @ 0.. = result as c_int {
        with(|runtime| {
            let timers = &mut runtime.process.run.timers;
            // The number was free, so a timer that had it may be gone.
            timers.all.retain_mut(|timer| match &mut timer.expiry {
                Expiry::Descriptor(old) if old.descriptor == descriptor => old.is_open(),
                _ => true,
            });
            let timer =
                timers.add(call.int(0), |timer| Expiry::Descriptor(Carrier { timer, descriptor }));
            Carrier { timer, descriptor }.set(0);
        });
    }
    result
}

/// Serves `timerfd_settime`.
pub fn set(call: &Call) -> isize {
    if call.int(1) & !(libc::TFD_TIMER_ABSTIME | libc::TFD_TIMER_CANCEL_ON_SET) != 0 {
        return error(libc::EINVAL);
    }
    let set = |timer| {
        let result = timers::serve_set(call, timer);
        // Setting a timer discards its expirations.
        (result == 0).then(|| Carrier { timer, descriptor: call.int(0) }.set(0));
        result
    };
    timer_of(call.int(0)).map_or_else(|failure| failure, set)
}

/// Serves `timerfd_gettime`.
pub fn get(call: &Call) -> isize {
    timer_of(call.int(0)).map_or_else(|failure| failure, |timer| timers::serve_get(call, timer))
}

/// Puts the virtual count in place of the one that `call` has just read, if it has read a timer's.
pub fn amend_read(call: &Call) {
    let count = with(|runtime| {
        let timers = Some(&mut runtime.process.run.timers).filter(|it| !it.all.is_empty())?;
        Some(std::mem::take(&mut timers.get(timer_of(call.int(0)).ok()?)?.expirations))
    });
    let Some(count) = count else { return };
    let bytes = call.buffers().flat_map(|(buffer, _)| buffer);
    bytes.zip(count.to_ne_bytes()).for_each(|(out, byte)| *out = byte);
}
