//! What an executor shares with the watchdog on another OS thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use racefuzz_core::plan::Plan;
use racefuzz_core::run::Outcome;
use racefuzz_core::symbols::Site;

/// The signs of life of an executor.
#[derive(Default)]
pub struct Heartbeat {
    /// A count of steps in the upper half, and the latest step's site in the lower. 0 between runs.
    beat: AtomicU64,
    /// Whether the watchdog has stopped waiting.
    pub is_abandoned: AtomicBool,
    /// The first failed run whose threads have not all been unwound. They may hold static locks or
    /// end the process, and then the campaign cannot report the run in the usual way.
    pub stranded: Mutex<Option<(Plan, Outcome)>>,
}

impl Heartbeat {
    #[inline]
    pub(super) fn beat(&self, steps: u64, site: Site) {
        self.beat.store(1 << 63 | steps << 32 | u64::from(site.0), Relaxed);
    }

    /// Says that no run is under way, so that no step is due.
    pub(super) fn pause(&self) {
        self.beat.store(0, Relaxed);
    }

    /// During a run, a number that each step changes, and where the latest step was.
    pub fn read(&self) -> Option<(u64, Site)> {
        let beat = self.beat.load(Relaxed);
        (beat != 0).then_some((beat, Site(beat as u32)))
    }
}
