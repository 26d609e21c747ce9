//! Resuming whichever fiber the engine names, until the run ends.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use racefuzz::engine::ThreadId;
use racefuzz::run::{End, Machine, Next, Scope, WaitsFor};
use rustc_hash::FxHasher;

use crate::fast_path::HOT;
use crate::fiber::{Context, Fiber};
use crate::state::{Interruption, Mode, Runtime, with};
use crate::step::BUDGET;
use crate::{kernel, stub, sys};

pub struct Scheduler {
    /// The writable segments of the program and its libraries.
    statics: Vec<Range<usize>>,
    has_wrfsbase: bool,
    thread_pointer: usize,
}

impl Scheduler {
    pub fn new(statics: Vec<Range<usize>>) -> Self {
        Self { statics, has_wrfsbase: sys::has_wrfsbase(), thread_pointer: 0 }
    }

    /// Runs fibers until one interrupts, or none is left to run.
    pub fn drive(&mut self) -> Interruption {
        loop {
            let mut context = match with(|runtime| self.prepare_next(runtime)) {
                Ok(context) => context,
                Err(end) => return Interruption::End(end),
            };
            context.resume();
            Mode::Outside.enter();
            let interruption = with(|runtime| {
                runtime.now.contexts[runtime.current.index()] = Some(context);
                runtime.now.interruption.take()
            });
            if let Some(interruption) = interruption {
                return interruption;
            }
        }
    }

    #[inline]
    fn prepare_next(&mut self, runtime: &mut Runtime) -> Result<Context, End> {
        let now = &mut runtime.now;
        let mut memory = Memory {
            fibers: &now.fibers,
            statics: &self.statics,
            heap: runtime.heap.used(),
            has_mappings: runtime.process.mapped > 0,
            resumptions: runtime.resumptions,
        };
        match now.run.next(&mut memory) {
            Next::Run(thread) => Ok(self.switch_to(runtime, thread)),
            Next::Exited => Err(runtime.exit_status()),
            Next::Stuck(end) => Err(runtime.explain(end)),
        }
    }

    fn switch_to(&mut self, runtime: &mut Runtime, thread: ThreadId) -> Context {
        runtime.current = thread;
        runtime.resumptions += 1;
        let (handle, is_harness) = (runtime.fiber().lease.handle, runtime.fiber().is_harness);
        HOT.budget.store(if is_harness { i64::MAX } else { BUDGET }, Relaxed);
        HOT.shared_writes.store(0, Relaxed);
        HOT.recording.store(!is_harness && runtime.now.run.is_recording(), Relaxed);
        stub::SCRUBBING.store(runtime.now.run.is_probing(), Relaxed);
        if std::mem::replace(&mut self.thread_pointer, handle) != handle {
            // SAFETY: the block is a sleeping donor's, and this library uses no thread-locals.
            unsafe { sys::set_thread_pointer(handle, self.has_wrfsbase) };
        }
        kernel::intercept();
        if is_harness { Mode::Harness } else { Mode::Program }.enter();
        runtime.now.contexts[thread.index()].take().expect("no fiber is running")
    }
}

impl Runtime {
    fn exit_status(&mut self) -> End {
        let Some((status @ 1.., at)) = self.now.exit else { return End::Passed };
        let mut panics = std::mem::take(&mut self.now.panics);
        for panic in &mut panics {
            panic.output_end = self.process.output.offset(panic.output_end);
        }
        End::Failed {
            status,
            exit: Some(at).filter(|(thread, _)| !self.now.fibers[thread.index()].is_harness),
            panics,
            verdict: String::from_utf8_lossy(self.process.verdict.kept()).into_owned(),
        }
    }

    /// What it means that no thread can run, given what the engine does not know.
    fn explain(&self, end: End) -> End {
        let (End::Deadlock(waiters) | End::Livelock(waiters)) = &end else { return end };
        if let Some(waiter) = waiters.iter().find(|waiter| waiter.waits_for == WaitsFor::Io) {
            let what = "waits for a file descriptor that no other thread makes ready; if the \
                        data is to come from outside the process, that is not controlled";
            return End::Uncontrolled { what: what.into(), at: waiter.at };
        }
        if self.now.has_endless_loop { End::Livelock(waiters.clone()) } else { end }
    }
}

/// The program's memory, while all its threads are stopped.
struct Memory<'a> {
    fibers: &'a [Fiber],
    statics: &'a [Range<usize>],
    heap: Range<usize>,
    has_mappings: bool,
    resumptions: u64,
}

impl Machine for Memory<'_> {
    fn fingerprint(&mut self, scope: Scope) -> u64 {
        let mut hasher = FxHasher::default();
        // SAFETY: each range is mapped, and no fiber is running.
        let mut add = |range: Range<usize>| hasher.write(unsafe { sys::bytes(range) });
        self.fibers.iter().map(Fiber::stack).for_each(&mut add);
        if scope == Scope::Everything {
            self.fibers.iter().map(|fiber| fiber.lease.thread_locals.clone()).for_each(&mut add);
            self.statics.iter().cloned().chain([self.heap.clone()]).for_each(add);
            if self.has_mappings {
                // What the program keeps there is unknown, so its state never counts as repeated.
                hasher.write_u64(self.resumptions);
            }
        }
        hasher.finish()
    }
}
