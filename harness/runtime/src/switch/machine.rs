//! What the core asks of the program when no thread runs: its memory, and the world outside it.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::Nanos;
use racefuzz_core::run::{Machine, Outside, Scope};
use rustc_hash::FxHasher;

use crate::fiber::Fiber;
use crate::hot::HOT;
use crate::memory::heap::Heap;
use crate::os::model::process::Process;
use crate::os::sys;
use crate::per_thread::PerThread;

/// The program's memory, while all its threads are stopped.
pub struct Memory<'a> {
    pub fibers: &'a mut PerThread<Fiber>,
    pub has_hookless_spins: bool,
    pub statics: &'a [Range<usize>],
    pub heap: &'a Heap,
    pub process: &'a mut Process,
}

impl Machine for Memory<'_> {
    fn fingerprint(&mut self, scope: Scope) -> u64 {
        let mut hasher = FxHasher::default();
        // SAFETY: each range is mapped, and no fiber is running.
        let mut add = |range: Range<usize>| hasher.write(unsafe { sys::bytes(range) });
        self.fibers.iter().map(|(_, fiber)| fiber.stack()).for_each(&mut add);
        if scope == Scope::Everything {
            self.fibers
                .iter()
                .map(|(_, fiber)| fiber.lease.thread_locals.clone())
                .for_each(&mut add);
            self.statics.iter().cloned().chain([self.heap.used()]).for_each(add);
            if self.process.mapped > 0 {
                // What the program keeps there is unknown, so its state never counts as repeated.
                hasher.write_u64(HOT.steps.load(Relaxed));
            }
        }
        hasher.finish()
    }

    fn await_outside(&mut self, gap: Option<Nanos>) -> Outside {
        if self.has_hookless_spins {
            let now = self.fingerprint(Scope::Everything);
            if let Some(thread) = self
                .fibers
                .iter_mut()
                .find_map(|(id, it)| it.hookless_spin.tries_under(now).then_some(id))
            {
                return Outside::Woke([thread].into_iter().collect());
            }
        }
        self.process.await_outside(gap)
    }

    fn next_timer(&self) -> Option<Nanos> {
        self.process.next_alarm()
    }
}
