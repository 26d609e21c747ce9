//! Switching to whichever fiber the engine names, until the run ends.

mod ending;
mod machine;

use std::sync::atomic::Ordering::Relaxed;

use racefuzz_core::engine::ActorId;
use racefuzz_core::run::Next;

use self::machine::Memory;
use crate::arch::ThreadPointer;
use crate::fiber::{Context, Fiber};
use crate::hot::HOT;
use crate::memory::slot::Lease;
use crate::mode::Mode;
use crate::os::interception;
use crate::state::{Interruption, Runtime, with};

/// How many hooks a thread may pass between two steps. It may be spinning on plain memory.
const BUDGET: i64 = 1024;

/// A fiber that will run `body` in the slot of `lease`.
pub fn new_fiber(lease: Lease, body: impl FnOnce() + 'static) -> (Fiber, Context) {
    Fiber::new(lease, |yielder| {
        with(|runtime| runtime.fiber().yielder = yielder);
        body();
    })
}

/// Runs fibers until one interrupts, or none is left to run.
pub fn drive(thread_pointer: &mut ThreadPointer) -> Interruption {
    loop {
        let mut context = match with(|runtime| runtime.switch(thread_pointer)) {
            Ok(context) => context,
            Err(interruption) => return *interruption,
        };
        context.resume();
        Mode::Outside.enter();
        with(|runtime| runtime.now.contexts[runtime.current] = Some(context));
    }
}

/// Stops the running fiber until the engine names it again, which may be at once.
#[inline(always)]
pub fn suspend() {
    if with(Runtime::continues) {
        return;
    }
    let yielder = with(|runtime| runtime.fiber().yielder);
    // SAFETY: the running fiber has set its yielder, which lives on its own stack.
    unsafe { &*yielder }.suspend(());
}

impl Runtime {
    /// Makes the next thread the current one, and gives its context.
    #[inline(always)]
    fn switch(&mut self, thread_pointer: &mut ThreadPointer) -> Result<Context, Box<Interruption>> {
        let Some(thread) = self.now.successor.take().or_else(|| self.decide()) else {
            return Err(self.now.interruption.take().expect("without a thread there is a reason"));
        };
        self.move_floors(thread);
        self.current = thread;
        let (handle, is_harness) = (self.fiber().lease.handle, self.fiber().is_harness);
        self.begin_step();
        // SAFETY: the block is that of a TLS host thread, which has ended, and this library uses no
        // thread-locals.
        unsafe { thread_pointer.set(handle) };
        if is_harness { Mode::Harness } else { Mode::Program }.enter();
        Ok(self.now.contexts[thread].take().expect("no fiber is running"))
    }

    /// Takes the next step's decision on the fiber that has just announced or blocked. True if
    /// that fiber goes on, which saves leaving and entering it.
    #[inline(never)]
    fn continues(&mut self) -> bool {
        // The livelock detector compares the fibers' stacks, so it must not run on one of them.
        if self.now.run.is_detecting_livelock() {
            return false;
        }
        let next = self.decide();
        if next == Some(self.current) {
            self.begin_step();
        } else {
            self.now.successor = next;
        }
        next == Some(self.current)
    }

    /// The thread that takes the next step. If there is none, the interruption says why.
    #[inline(always)]
    fn decide(&mut self) -> Option<ActorId> {
        if self.now.interruption.is_some() {
            return None;
        }
        let mut memory = Memory {
            fibers: &mut self.now.fibers,
            has_hookless_spins: self.now.hookless_spins > 0,
            statics: &self.statics,
            heap: &self.heap,
            process: &mut self.process,
        };
        let end = match self.now.run.next(&mut memory) {
            Next::Run(thread) => return Some(thread),
            Next::Exited => self.exit_status(),
            Next::Stuck(end) => self.diagnose(end),
        };
        self.now.interrupt(Interruption::End(end));
        None
    }

    #[inline(always)]
    fn begin_step(&mut self) {
        let is_harness = self.fiber().is_harness;
        self.follow_actor();
        HOT.steps.store(HOT.steps.load(Relaxed) + 1, Relaxed);
        HOT.budget.store(if is_harness { i64::MAX } else { BUDGET }, Relaxed);
        HOT.shared_writes.store(0, Relaxed);
        HOT.scrubbing.store(self.now.run.is_detecting_livelock(), Relaxed);
        interception::intercept();
    }
}
