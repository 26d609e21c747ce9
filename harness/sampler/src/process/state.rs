//! The one global through which signal handlers, hooks and the pacer reach the sampler.

use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use super::journal::Journal;
use super::lock::Lock;
use super::program::Program;
use super::sampler::Sampler;
use super::signals;

static PROCESS: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());

/// A process whose sampler is switched on.
pub struct Process {
    pub program: Program,
    pub own: &'static Unforked,
}

/// What a forked child must not inherit. The kernel gives it zeroes here, however it was forked.
pub struct Unforked {
    pub has_begun: AtomicBool,
    pub sampler: Lock<Option<&'static mut Sampler>>,
}

impl Process {
    /// None while the sampler is off.
    pub fn get() -> Option<&'static Self> {
        // SAFETY: it is null, or points to a finished value that is never freed.
        unsafe { PROCESS.load(Ordering::Acquire).as_ref() }
    }

    /// Switches the sampler on.
    pub fn publish(&'static self) {
        PROCESS.store(ptr::from_ref(self).cast_mut(), Ordering::Release);
    }

    /// Lends the sampler, if it is at work. The program's signals must be blocked.
    pub fn with_sampler<T>(&self, work: impl FnOnce(&mut Sampler) -> T) -> Option<T> {
        self.own.sampler.with(|sampler| sampler.as_deref_mut().map(work))
    }

    /// Ends sampling for good, and takes every breakpoint out.
    pub fn stop(&'static self, reason: Option<&str>) {
        let had_begun = self.own.has_begun.swap(true, Ordering::Relaxed);
        let was_running = signals::blocked(|| {
            self.own.sampler.with(|sampler| {
                let was_running = sampler.take().map(Sampler::end).is_some();
                let image = &self.program.image;
                image.sites.iter().for_each(|site| image.restore(site));
                was_running
            })
        });
        if let Some(reason) = reason.filter(|_| was_running || !had_begun)
            && let Ok(mut journal) = Journal::new(&self.program)
        {
            journal.stop(reason);
        }
    }
}
