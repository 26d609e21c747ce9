//! The calls on a `timerfd`, whose descriptor is a [`RealTimer`].

use std::ffi::c_int;

use super::call::Call;
use super::timers;
use crate::os::model::timers::Expiry;
use crate::os::real_timer::{RealTimer, timer_of};
use crate::os::sys::error;
use crate::state::with;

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
            let timer = timers
                .add(call.int(0), |timer| Expiry::Descriptor(RealTimer { timer, descriptor }));
            RealTimer { timer, descriptor }.set(0);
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
        (result == 0).then(|| RealTimer { timer, descriptor: call.int(0) }.set(0));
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
