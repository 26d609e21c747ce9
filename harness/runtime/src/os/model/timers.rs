//! Timers, in virtual time.

use std::ffi::c_int;

use libc::clockid_t;
use racefuzz_core::engine::{ActorId, Nanos};

use crate::os::real_timer::RealTimer;

/// The id of the timer that `alarm` and `setitimer` share. Those of `timer_create` count from 0.
pub const ALARM: c_int = -1;

/// What a timer does when it expires.
#[derive(Clone, Copy)]
pub enum Expiry {
    /// The timer's descriptor becomes ready.
    Descriptor(RealTimer),
    /// The timer sends a signal with a value, to one thread or to the process.
    Signal(c_int, usize, Option<ActorId>),
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Timer {
    pub id: c_int,
    pub clock: clockid_t,
    pub expiry: Expiry,
    pub due: Option<Nanos>,
    pub interval: Nanos,
    /// For a descriptor, the expirations that have not been read. For a signal, the expirations
    /// that the latest signal stands for.
    pub expirations: u64,
}

#[derive(Default)]
pub struct Timers {
    pub all: Vec<Timer>,
    created: c_int,
}

impl Timers {
    /// Adds a timer that is not set, with what `expiry` gives for its id.
    pub fn add(&mut self, clock: clockid_t, expiry: impl FnOnce(c_int) -> Expiry) -> c_int {
        self.created += 1;
        self.all.push(Timer::new(self.created - 1, clock, expiry(self.created - 1)));
        self.created - 1
    }

    pub fn get(&mut self, id: c_int) -> Option<&mut Timer> {
        self.all.iter_mut().find(|timer| timer.id == id)
    }

    /// When the next timer expires, of those whose expiry `matters`.
    pub fn next(&self, matters: impl Fn(Expiry) -> bool) -> Option<Nanos> {
        self.all.iter().filter(|timer| matters(timer.expiry)).filter_map(|timer| timer.due).min()
    }
}

impl Timer {
    pub fn new(id: c_int, clock: clockid_t, expiry: Expiry) -> Self {
        Self { id, clock, expiry, due: None, interval: 0, expirations: 0 }
    }

    /// How often the timer has expired by `now`, since this was last asked.
    pub fn expire(&mut self, now: Nanos) -> u64 {
        let Some(due) = self.due.filter(|&due| due <= now) else { return 0 };
        let count = 1 + (now - due).checked_div(self.interval).unwrap_or(0);
        self.due =
            (self.interval > 0).then(|| due.saturating_add(count.saturating_mul(self.interval)));
        count
    }
}

/// The overruns of a signal that stands for so many `expirations`.
pub fn overrun(expirations: u64) -> c_int {
    expirations.saturating_sub(1).try_into().unwrap_or(c_int::MAX)
}
